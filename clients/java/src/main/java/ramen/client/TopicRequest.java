package ramen.client;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** The changes of topic that one connection asks for: those that fit in its URL, and those that are left for later. */
final class TopicRequest {
  /** Half of what gateways and proxies commonly allow a request's head. */
  private static final int MOST_BYTES = 4000;

  /** Null unless the connection asks for one. */
  final String replay;
  /** Those that the URL unsubscribes from. */
  final List<String> dropping = new ArrayList<>();
  final Set<String> leftToAdd = new LinkedHashSet<>();
  final Set<String> leftToDrop = new LinkedHashSet<>();

  private int room = MOST_BYTES;

  /** Adds as many as fit to the route. */
  TopicRequest(Route route, AppTopics topics, Collection<String> dropped, String replay) {
    this.replay = replay;
    // Until the dropped ones have gone, a new one could take the device over the gateway's limit on subscriptions.
    boolean newOnesWait =
        !dropped.isEmpty() && bytesOf("subscribe", topics.wanted) + bytesOf("unsubscribe", dropped) > MOST_BYTES;
    Set<String> kept = addExchanges(route, topics, dropped);
    for (String topic : topics.wanted) {
      if (kept.contains(topic)) {
        continue;
      }
      if (newOnesWait && !topics.wasHeld(topic) || !add(route, "subscribe", topic)) {
        leftToAdd.add(topic);
      }
    }
    for (String topic : dropped) {
      // One whose exchange did not fit stays until a later connection.
      if (!topics.overlapsWanted(topic)) {
        (add(route, "unsubscribe", topic) ? dropping : leftToDrop).add(topic);
      }
    }
    route.with("replay", replay);
  }

  boolean isComplete() {
    return leftToAdd.isEmpty() && leftToDrop.isEmpty();
  }

  /**
   * Adds each dropped topic that wanted ones overlap, with those, and gives the wanted ones. They go first, since
   * no later request can make both changes at once.
   */
  private Set<String> addExchanges(Route route, AppTopics topics, Collection<String> dropped) {
    Set<String> kept = new LinkedHashSet<>();
    for (String old : dropped) {
      List<String> overlapping = topics.wantedOverlapping(old);
      int bytes = bytesOf("unsubscribe", Collections.singletonList(old)) + bytesOf("subscribe", overlapping);
      if (overlapping.isEmpty() || bytes > room) {
        continue;
      }
      add(route, "unsubscribe", old);
      dropping.add(old);
      for (String topic : overlapping) {
        add(route, "subscribe", topic);
        kept.add(topic);
      }
    }
    return kept;
  }

  private boolean add(Route route, String name, String topic) {
    int bytes = bytesOf(name, Collections.singletonList(topic));
    if (bytes > room) {
      return false;
    }
    room -= bytes;
    route.with(name, topic);
    return true;
  }

  private static int bytesOf(String name, Collection<String> topics) {
    int bytes = 0;
    for (String topic : topics) {
      bytes += ("&" + name + "=").length() + encodedLength(topic);
    }
    return bytes;
  }

  private static int encodedLength(String topic) {
    int length = 0;
    for (byte each : topic.getBytes(StandardCharsets.UTF_8)) {
      boolean isLetter = each >= 'a' && each <= 'z' || each >= 'A' && each <= 'Z';
      length += isLetter || "0123456789-._*".indexOf(each) >= 0 ? 1 : 3;
    }
    return length;
  }
}
