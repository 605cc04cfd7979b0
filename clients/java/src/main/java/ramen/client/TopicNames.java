package ramen.client;

import java.text.Normalizer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The gateway's rules for comparing topics. */
final class TopicNames {
  static final String PRESENCE = "$presence/";

  private static final Pattern ROOM = Pattern.compile("((?:\\$presence/)?chat/)([^/]+)(.*)", Pattern.DOTALL);

  private TopicNames() {
  }

  /** The topic as the gateway will name it, which is with a chat room's name in NFC. */
  static String normal(String topic) {
    Matcher parts = ROOM.matcher(Objects.requireNonNull(topic, "topic"));
    if (!parts.matches()) {
      return topic;
    }
    return parts.group(1) + Normalizer.normalize(parts.group(2), Normalizer.Form.NFC) + parts.group(3);
  }

  /** Whether the topic is the parent or beneath it. */
  static boolean covers(String parent, String topic) {
    if ("*".equals(parent)) {
      return !topic.startsWith("$");
    }
    return topic.startsWith(parent) && (topic.length() == parent.length() || topic.charAt(parent.length()) == '/');
  }

  static boolean anyCovers(Collection<String> parents, String topic) {
    for (String parent : parents) {
      if (covers(parent, topic)) {
        return true;
      }
    }
    return false;
  }

  /** Those of the topics that the parent covers. */
  static List<String> beneath(String parent, Collection<String> topics) {
    List<String> covered = new ArrayList<>();
    for (String topic : topics) {
      if (covers(parent, topic)) {
        covered.add(topic);
      }
    }
    return covered;
  }
}
