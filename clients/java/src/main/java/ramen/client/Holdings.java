package ramen.client;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;

/** Knows what the device holds, has each connection bring that into line with the app's topics, and tells the app. */
final class Holdings {
  private final Events events;
  /** The topics of the calls of subscribe() that have not ended, once for each call. */
  private final List<String> awaited = new ArrayList<>();
  /** The option, until the first hello. */
  private String replay;
  /** The latest connection's. */
  private TopicRequest request;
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

  boolean isExpected(String topic) {
    return awaited.contains(topic);
  }

  /** Adds the changes of topic to the request for a stream. */
  void addTo(Route route, Progress progress) {
    AppTopics topics = progress.topics;
    List<String> dropped = new ArrayList<>(topics.dropped);
    dropped.removeAll(awaited);
    request = new TopicRequest(route, topics, dropped, replay);
    String from = replay;
    if (from != null) {
      progress.forget((id, topic) -> isReplayed(id, from));
    }
  }

  /** Comes before the stream's messages. Answers with what is left to do of the connection's request. */
  TopicRequest onHello(Progress progress, Topics now) {
    AppTopics topics = progress.topics;
    replay = null;
    strikeOffDone(topics, now);
    for (String topic : topics.wanted) {
      if (!now.covers(topic) && !request.leftToAdd.contains(topic)) {
        reportForbidden(progress, topic);
      }
    }
    update(progress, now);
    return request;
  }

  void update(Progress progress, Topics now) {
    for (Iterator<String> each = progress.topics.forbidden.iterator(); each.hasNext();) {
      if (now.covers(each.next())) {
        each.remove();
      }
    }
    progress.topics.noteHeld(now);
    set(now);
  }

  /** For when the client no longer serves that device. */
  void clear() {
    set(Topics.NONE);
  }

  void reportForbidden(Progress progress, String topic) {
    String message = "neither the token nor a grant covers the topic " + topic;
    reportRefused(progress, topic, RamenException.permanent("topic_forbidden", message));
  }

  /** Tells the app, unless it has been told since the topic was last held. */
  void reportRefused(Progress progress, String topic, RamenException refusal) {
    if (progress.topics.forbidden.add(topic)) {
      events.report(refusal.about(topic));
    }
  }

  /** Whether a replay from "start" or from an id brings this message again. Ids sort by their time. */
  static boolean isReplayed(String id, String from) {
    return "start".equals(from) || id.compareTo(from) > 0;
  }

  /** Strikes off the changes that the connection has made, and those that the device turns out not to need. */
  private void strikeOffDone(AppTopics topics, Topics now) {
    topics.dropped.removeAll(request.dropping);
    for (String topic : new ArrayList<>(request.leftToDrop)) {
      if (TopicNames.beneath(topic, now.getTopics()).isEmpty()) {
        request.leftToDrop.remove(topic);
        topics.dropped.remove(topic);
      }
    }
    for (String topic : new ArrayList<>(topics.wanted)) {
      if (now.covers(topic)) {
        request.leftToAdd.remove(topic);
      }
      if (!request.leftToAdd.contains(topic)) {
        topics.untried.remove(topic);
      }
    }
  }

  private void set(Topics now) {
    if (!now.equals(held)) {
      held = now;
      events.announce(now);
    }
  }
}
