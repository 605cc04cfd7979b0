package ramen.client;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;

/** Knows what the device holds, has each connection bring that into line with the app's topics, and tells the app. */
final class Holdings {
  private final Events events;
  /** The topics of the calls of subscribe() that have not ended, once for each call. */
  private final List<String> awaited = new ArrayList<>();
  /** The option, until the first hello. */
  private String replay;
  /** What the latest connection asked to be rid of. */
  private List<String> dropping = Collections.emptyList();
  private volatile Topics held = Topics.NONE;

  Holdings(String replay, Events events) {
    this.replay = replay;
    this.events = events;
  }

  /** Any thread may call this. */
  Topics held() {
    return held;
  }

  /** Keeps a connection from dropping a topic that the app is about to want. */
  void expect(String topic) {
    awaited.add(topic);
  }

  void stopExpecting(String topic) {
    awaited.remove(topic);
  }

  /** Adds the changes of topic to the request for a stream. */
  void addTo(Route route, Progress progress) {
    AppTopics topics = progress.topics;
    dropping = new ArrayList<>(topics.dropped);
    dropping.removeAll(awaited);
    for (String topic : dropping) {
      route.with("unsubscribe", topic);
    }
    for (String topic : topics.wanted) {
      route.with("subscribe", topic);
    }
    String from = replay;
    if (from != null) {
      route.with("replay", from);
      progress.forget((id, topic) -> isReplayed(id, from));
    }
  }

  /** Comes before the stream's messages. */
  void onHello(Progress progress, Topics now) {
    AppTopics topics = progress.topics;
    replay = null;
    topics.untried.clear();
    topics.dropped.removeAll(dropping);
    Set<String> before = new HashSet<>(topics.established);
    topics.established.clear();
    for (String topic : topics.wanted) {
      if (now.covers(topic)) {
        topics.established.add(topic);
      } else {
        reportForbidden(progress, topic);
      }
    }
    // A topic that is new to the device brings its retained messages, which the app is to get even if it has before.
    if (!before.containsAll(topics.established)) {
      progress.forget((id, topic) -> TopicNames.anyCovers(topics.established, topic)
          && !TopicNames.anyCovers(before, topic) && !TopicNames.anyCovers(now.getGranted(), topic));
    }
    update(progress, now);
  }

  void update(Progress progress, Topics now) {
    for (Iterator<String> each = progress.topics.forbidden.iterator(); each.hasNext();) {
      if (now.covers(each.next())) {
        each.remove();
      }
    }
    set(now);
  }

  /** For when the client no longer serves that device. */
  void clear() {
    set(Topics.NONE);
  }

  /** Tells the app, unless it has been told since the topic was last held. */
  void reportForbidden(Progress progress, String topic) {
    progress.topics.established.remove(topic);
    if (progress.topics.forbidden.add(topic)) {
      String message = "neither the token nor a grant covers the topic " + topic;
      events.report(RamenException.permanent("topic_forbidden", message).about(topic));
    }
  }

  /** Whether a replay from "start" or from an id brings this message again. Ids sort by their time. */
  static boolean isReplayed(String id, String from) {
    return "start".equals(from) || id.compareTo(from) > 0;
  }

  private void set(Topics now) {
    if (!now.equals(held)) {
      held = now;
      events.announce(now);
    }
  }
}
