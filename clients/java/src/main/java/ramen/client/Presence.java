package ramen.client;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.json.JSONObject;

/** Reads who is on a topic, and keeps the rosters of watched topics up to date. */
final class Presence {
  final JobQueue reads;

  private final Loop loop;
  private final Sessions sessions;
  private final Connector connector;
  private final Gateway gateway;
  private final Subscriptions subscriptions;
  private final Holdings holdings;
  private final Events events;
  /** By the topic of their events. */
  private final Map<String, Roster> rosters = new LinkedHashMap<>();

  Presence(Loop loop, Sessions sessions, Connector connector, Gateway gateway, Subscriptions subscriptions,
      Holdings holdings, Events events) {
    this.loop = loop;
    this.sessions = sessions;
    this.connector = connector;
    this.gateway = gateway;
    this.subscriptions = subscriptions;
    this.holdings = holdings;
    this.events = events;
    reads = new JobQueue(sessions, connector, loop, false, 0);
  }

  void list(String topic, Reply<List<String>> reply) {
    reads.add(
        (Session session, Reply<List<String>> outcome) -> readPages(session, topic, new ArrayList<>(), outcome),
        (users, error) -> reply.done(users, error == null ? null : error.about(topic)));
  }

  void watch(String topic, Watcher watcher) {
    Roster roster = rosters.get(TopicNames.PRESENCE + topic);
    if (roster == null) {
      roster = new Roster(topic, events.lane, loop);
      rosters.put(roster.eventsTopic, roster);
    }
    roster.add(watcher);
    catchUp(roster);
  }

  void unwatch(String topic, Watcher watcher) {
    Roster roster = rosters.get(TopicNames.PRESENCE + topic);
    if (roster != null && roster.watchers.remove(watcher) && roster.watchers.isEmpty()) {
      rosters.remove(roster.eventsTopic);
      release(roster);
    }
  }

  /** Forgets the lists, when the client goes on to another user. The watches stay, as handlers do. */
  void clear() {
    for (Roster roster : rosters.values()) {
      roster.forget();
    }
  }

  /** For a new stream, which has missed changes, or a new token, which may be allowed more. */
  void startOver(boolean changesWereMissed) {
    for (Roster roster : rosters.values()) {
      roster.stale |= changesWereMissed;
      roster.refused = false;
    }
  }

  /** Starts whatever a roster lacks. Call it when a stream opens, and when the device's topics change. */
  void catchUp() {
    for (Roster roster : new ArrayList<>(rosters.values())) {
      catchUp(roster);
    }
  }

  private void catchUp(Roster roster) {
    if (roster.busy || roster.refused || !isWatched(roster) || connector.state() != State.OPEN) {
      return;
    }
    if (!holdings.held().covers(roster.eventsTopic)) {
      roster.busy = true;
      roster.stale = true;
      subscriptions.watch(roster.eventsTopic, (now, error) -> {
        if (!rosters.containsKey(roster.eventsTopic)) {
          release(roster);
        }
        afterStep(roster, error);
      });
    } else if (roster.stale) {
      roster.busy = true;
      read(roster);
    }
  }

  /** Answers whether the message is there only for watchers, even ones that have just stopped. */
  boolean take(Frame message) {
    if (message.topic == null || !message.topic.startsWith(TopicNames.PRESENCE)) {
      return false;
    }
    Roster roster = rosters.get(message.topic);
    if (roster == null) {
      return !holdings.held().covers(message.topic) || sessions.progress().topics.isOnlyWatched(message.topic);
    }
    JSONObject change = Json.parseOrEmpty(String.valueOf(message.json));
    String user = Json.text(change, "user");
    if ("presence.stale".equals(message.text("type"))) {
      roster.stale = true;
      catchUp(roster);
    } else if (user != null) {
      roster.change(user, change.optBoolean("online"));
    }
    return true;
  }

  private void read(Roster roster) {
    Job.Attempt<List<String>> attempt = (session, outcome) -> {
      roster.beginRead();
      readPages(session, roster.topic, new ArrayList<>(), outcome);
    };
    reads.add(attempt, (users, error) -> {
      roster.endRead(error == null ? users : null);
      roster.reported &= error != null;
      afterStep(roster, error);
    });
  }

  private void afterStep(Roster roster, RamenException error) {
    roster.busy = false;
    if (error == null) {
      catchUp(roster);
      return;
    }
    roster.refused = true;
    if (!error.is("closed") && !roster.reported && isWatched(roster)) {
      roster.reported = true;
      events.report(error.about(roster.topic));
    }
  }

  private boolean isWatched(Roster roster) {
    return rosters.get(roster.eventsTopic) == roster;
  }

  private void release(Roster roster) {
    if (sessions.progress() != null) {
      subscriptions.unwatch(sessions.progress(), roster.eventsTopic);
    }
  }

  private void readPages(Session session, String topic, List<String> users, Reply<List<String>> outcome) {
    Route route = new Route("GET", "presence", "users")
        .with("topic", topic)
        .with("after", users.isEmpty() ? null : users.get(users.size() - 1));
    route.ofDevice = false;
    gateway.request(session, route, (page, error) -> {
      if (error != null) {
        outcome.done(null, error);
      } else if (users.addAll(Json.strings(page, "users")) && page.optBoolean("more")) {
        readPages(session, topic, users, outcome);
      } else {
        outcome.done(Collections.unmodifiableList(users), null);
      }
    });
  }
}
