package ramen.client;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.json.JSONObject;

/** The subscriptions that are the app's own doing, as against a backend's, which the client leaves alone. */
final class AppTopics {
  /** Each connection subscribes to these. */
  final Set<String> wanted = new LinkedHashSet<>();
  /** The presence topics that were subscribed to for watchers. */
  final Set<String> watched = new LinkedHashSet<>();
  /** No longer wanted or watched, though the device may still hold them. Each connection unsubscribes from these. */
  final Set<String> dropped = new LinkedHashSet<>();
  /** Wanted, and reported as not allowed. */
  final Set<String> forbidden = new HashSet<>();
  /** The device's subscriptions and grants. Until the gateway has answered, those of its own that the last run held. */
  final Set<String> lastHeld = new HashSet<>();
  /** Those of the option that the gateway has yet to see. A malformed one, if stored, would fail a run without it. */
  final Set<String> untried = new HashSet<>();

  /** Whether the option says what is wanted, whatever an earlier run wanted. */
  private final boolean stated;

  AppTopics(List<String> option) {
    stated = option != null;
    if (stated) {
      wanted.addAll(option);
      untried.addAll(option);
    }
  }

  void restore(JSONObject record) {
    List<String> earlier = Json.strings(record, "topics");
    dropped.addAll(Json.strings(record, "dropped"));
    lastHeld.addAll(Json.strings(record, "held"));
    (stated ? dropped : wanted).addAll(earlier);
    dropped.removeAll(wanted);
    untried.removeAll(earlier);
  }

  /** Watchers end with the process, so to the next run their topics are dropped ones. */
  void encode(Map<String, String> record) {
    Set<String> unwanted = new LinkedHashSet<>(dropped);
    unwanted.addAll(watched);
    Set<String> tried = new LinkedHashSet<>(wanted);
    tried.removeAll(untried);
    record.put("topics", Json.array(tried));
    // A backend's topics are left out, since it may take them away before the next run.
    List<String> held = new ArrayList<>();
    for (Set<String> set : Arrays.asList(wanted, dropped)) {
      for (String topic : set) {
        if (wasHeld(topic)) {
          held.add(topic);
        }
      }
    }
    record.put("held", Json.array(held));
    record.put("dropped", Json.array(unwanted));
  }

  void noteHeld(Topics held) {
    lastHeld.clear();
    lastHeld.addAll(held.getTopics());
    lastHeld.addAll(held.getGranted());
  }

  /** Every save asks this of each of the app's topics, which are nearly all held by name. */
  boolean wasHeld(String topic) {
    return lastHeld.contains(topic) || TopicNames.anyCovers(lastHeld, topic);
  }

  /** The messages that adding these topics brings, if they are retained. */
  RecentIds.Filter gainedBy(Collection<String> added) {
    List<String> parents = new ArrayList<>();
    for (String topic : added) {
      if (!"*".equals(topic) && !wasHeld(topic)) {
        parents.add(topic);
      }
    }
    return (id, topic) -> TopicNames.anyCovers(parents, topic) && !wasHeld(topic);
  }

  /** Notes a subscription that the gateway has taken. */
  void add(String topic, Topics held) {
    dropped.remove(topic);
    forbidden.remove(topic);
    untried.remove(topic);
    // A grant delivers it already, and once the grant has gone the token may not cover it.
    if (!TopicNames.anyCovers(held.getGranted(), topic) && !isImplied(topic)) {
      wanted.add(topic);
    }
  }

  /** Notes that the device has let go of a topic and those beneath it. */
  void remove(String topic) {
    for (Set<String> set : Arrays.asList(wanted, watched, dropped, forbidden)) {
      set.removeAll(TopicNames.beneath(topic, set));
    }
  }

  /** Whether the device holds this topic for nothing but a watcher, present or past. */
  boolean isOnlyWatched(String topic) {
    return !TopicNames.anyCovers(wanted, topic)
        && (TopicNames.anyCovers(watched, topic) || TopicNames.anyCovers(dropped, topic));
  }

  /** The wanted topics above and beneath this one, which could miss messages if it were dropped alone. */
  List<String> wantedOverlapping(String topic) {
    List<String> overlapping = new ArrayList<>();
    for (String each : wanted) {
      if (TopicNames.covers(topic, each) || TopicNames.covers(each, topic)) {
        overlapping.add(each);
      }
    }
    return overlapping;
  }

  boolean overlapsWanted(String topic) {
    return !wantedOverlapping(topic).isEmpty();
  }

  /** Whether a wider one stands for it, so that naming it would only lengthen each connection's URL. */
  private boolean isImplied(String topic) {
    for (String wider : wanted) {
      if (!wider.equals(topic) && !forbidden.contains(wider) && TopicNames.covers(wider, topic)) {
        return true;
      }
    }
    return false;
  }
}
