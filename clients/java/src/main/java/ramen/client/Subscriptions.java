package ramen.client;

import java.util.Collections;
import java.util.List;

/** Changes the device's topics by requests, one change at a time and in the order asked. */
final class Subscriptions {
  final JobQueue changes;

  private final Connector connector;
  private final Gateway gateway;
  private final Acknowledger acknowledger;
  private final Inbox inbox;
  private final Holdings holdings;
  private final Runnable onChange;

  Subscriptions(JobQueue changes, Connector connector, Gateway gateway, Acknowledger acknowledger, Inbox inbox,
      Holdings holdings, Runnable onChange) {
    this.changes = changes;
    this.connector = connector;
    this.gateway = gateway;
    this.acknowledger = acknowledger;
    this.inbox = inbox;
    this.holdings = holdings;
    this.onChange = onChange;
  }

  /** The replay may be null. */
  void subscribe(String topic, String replay, Reply<List<String>> reply) {
    holdings.expect(topic);
    changes.add(new Subscribe(topic, replay), (Topics now, RamenException error) -> {
      holdings.stopExpecting(topic);
      answer(topic, now, error, reply);
    });
  }

  void unsubscribe(String topic, Reply<List<String>> reply) {
    changes.add(
        (Session session, Reply<Topics> outcome) -> remove(session, topic, outcome),
        (now, error) -> answer(topic, now, error, reply));
  }

  /** Subscribes to a presence topic for its watchers, which does not make it one of the app's topics. */
  void watch(String topic, Reply<Topics> reply) {
    changes.add((session, outcome) -> {
      AppTopics topics = session.progress.topics;
      change(session, route("PUT", topic), now -> {
        topics.dropped.remove(topic);
        topics.watched.add(topic);
      }, outcome);
    }, reply);
  }

  /** Undoes {@link #watch}: now if the client is running, and otherwise when it next connects. */
  void unwatch(Progress progress, String topic) {
    AppTopics topics = progress.topics;
    if (!topics.watched.remove(topic) || topics.overlapsWanted(topic)) {
      return;
    }
    topics.dropped.add(topic);
    if (connector.state() != State.CLOSED) {
      changes.add((Session session, Reply<Topics> outcome) -> {
        if (session.progress == progress && topics.dropped.contains(topic) && !topics.overlapsWanted(topic)) {
          remove(session, topic, outcome);
        } else {
          outcome.done(null, null);
        }
      }, (now, error) -> { });
    }
  }

  /** Makes the changes that the new stream's URL had no room for. Deliveries wait, so that a gap comes after them. */
  void complete(TopicRequest request) {
    if (request.isComplete()) {
      return;
    }
    LeftOverTopics rest = new LeftOverTopics(request, this, holdings, connector);
    inbox.hold();
    changes.add(rest, (now, error) -> {
      if (rest.isCurrent() && (error == null || !error.is("closed"))) {
        inbox.release();
      }
    });
  }

  /** After a renewal, whose token may cover more or less: asks again for each of the app's topics that is missing. */
  void restore() {
    changes.add(
        (Session session, Reply<Topics> outcome) -> change(session, route("GET", null), now -> {
          for (String topic : session.progress.topics.wanted) {
            if (!now.covers(topic)) {
              restore(session.progress, topic);
            }
          }
        }, outcome),
        (now, error) -> { });
  }

  private void restore(Progress progress, String topic) {
    Subscribe subscribe = new Subscribe(topic, null);
    Job.Attempt<Topics> attempt = (session, outcome) -> {
      if (progress.topics.wanted.contains(topic)) {
        subscribe.make(session, outcome);
      } else {
        outcome.done(null, null);
      }
    };
    changes.add(attempt, (now, error) -> {
      if (error != null && error.is("topic_forbidden")) {
        holdings.reportForbidden(progress, topic);
      }
    });
  }

  private void remove(Session session, String topic, Reply<Topics> outcome) {
    change(session, route("DELETE", topic), now -> session.progress.topics.remove(topic), outcome);
  }

  /** Makes the request, and on success has the same change noted in the app's topics. */
  void change(Session session, Route route, Listener<Topics> note, Reply<Topics> outcome) {
    Connection before = connector.connection();
    gateway.request(session, route, (answer, error) -> {
      if (error != null) {
        outcome.done(null, error);
        return;
      }
      Topics now = new Topics(answer);
      note.accept(now);
      boolean overlapped = before != connector.connection();
      if (!overlapped && !session.progress.isErased()) {
        holdings.update(session.progress, now);
      }
      session.progress.save();
      if (overlapped) {
        // The new connection named the topics as they were, and may have undone this.
        outcome.done(null, RamenException.temporary("network", "a new connection overlapped the change"));
        return;
      }
      outcome.done(now, null);
      onChange.run();
    });
  }

  /** Goes on to the next request of an attempt, unless this one has failed or the client has closed. */
  private static <T> Reply<T> then(Session session, Reply<Topics> outcome, Runnable next) {
    return (value, error) -> {
      if (error != null || session.isClosed()) {
        outcome.done(null, error == null ? RamenException.closed() : error);
      } else {
        next.run();
      }
    };
  }

  static Route route(String method, String topic) {
    return new Route(method, "subscriptions", "topics").with("topic", topic);
  }

  private static void answer(String topic, Topics now, RamenException error, Reply<List<String>> reply) {
    if (error == null) {
      reply.done(now.getTopics(), null);
    } else {
      reply.done(null, error.about(topic));
    }
  }

  /** The attempts at one subscription. */
  private final class Subscribe implements Job.Attempt<Topics> {
    private final String topic;
    private final String replay;
    /** Ids are forgotten only once, since an attempt whose answer was lost may have brought its messages. */
    private boolean prepared;

    Subscribe(String topic, String replay) {
      this.topic = topic;
      this.replay = replay;
    }

    @Override
    public void make(Session session, Reply<Topics> outcome) {
      if (prepared) {
        put(session, outcome);
      } else if (replay == null && session.progress.hasHandledAny((id, of) -> TopicNames.covers(topic, of))) {
        // A backend may have changed the device's topics, of which no stream tells.
        change(session, route("GET", null), now -> { }, then(session, outcome, () -> prepare(session, outcome)));
      } else {
        prepare(session, outcome);
      }
    }

    /** Sees that the retained messages that it brings are not taken for repeats. */
    private void prepare(Session session, Reply<Topics> outcome) {
      Progress progress = session.progress;
      RecentIds.Filter picks = replay == null
          ? progress.topics.gainedBy(Collections.singletonList(topic))
          : (id, of) -> TopicNames.covers(topic, of) && Holdings.isReplayed(id, replay);
      Runnable forgetAndPut = () -> {
        if (replay == null) {
          progress.forget(picks);
        } else {
          inbox.expectAgain(progress, picks);
        }
        prepared = true;
        put(session, outcome);
      };
      if (progress.hasHandledAny(picks)) {
        // Adding a topic leaves out what is still in the mailbox.
        acknowledger.confirm(session, then(session, outcome, forgetAndPut));
      } else {
        forgetAndPut.run();
      }
    }

    private void put(Session session, Reply<Topics> outcome) {
      AppTopics topics = session.progress.topics;
      change(session, route("PUT", topic).with("replay", replay), now -> topics.add(topic, now), outcome);
    }
  }
}
