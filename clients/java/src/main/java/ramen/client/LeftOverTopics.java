package ramen.client;

import java.util.Set;

/** Makes the changes of topic that did not fit in a connection's URL. Each attempt goes on from the last. */
final class LeftOverTopics implements Job.Attempt<Topics> {
  private final TopicRequest request;
  private final Subscriptions subscriptions;
  private final Holdings holdings;
  private final Connector connector;
  private final Connection connection;

  LeftOverTopics(TopicRequest request, Subscriptions subscriptions, Holdings holdings, Connector connector) {
    this.request = request;
    this.subscriptions = subscriptions;
    this.holdings = holdings;
    this.connector = connector;
    connection = connector.connection();
  }

  /** Whether no later connection has taken over the work. */
  boolean isCurrent() {
    return connection == connector.connection();
  }

  @Override
  public void make(Session session, Reply<Topics> outcome) {
    boolean goesOn = isCurrent() && connector.state() != State.CLOSED;
    if (!goesOn || !dropNext(session, outcome) && !addNext(session, outcome)) {
      outcome.done(null, null);
    }
  }

  /** Answers whether it made a request. */
  private boolean dropNext(Session session, Reply<Topics> outcome) {
    AppTopics topics = session.progress.topics;
    while (!request.leftToDrop.isEmpty()) {
      String topic = request.leftToDrop.iterator().next();
      // The app's topics may have changed since the connection began.
      if (topics.dropped.contains(topic) && !holdings.isExpected(topic) && !topics.overlapsWanted(topic)) {
        subscriptions.change(session, Subscriptions.route("DELETE", topic), now -> topics.dropped.remove(topic),
            thenNext(request.leftToDrop, topic, session, outcome));
        return true;
      }
      request.leftToDrop.remove(topic);
    }
    return false;
  }

  /** Answers whether it made a request. */
  private boolean addNext(Session session, Reply<Topics> outcome) {
    AppTopics topics = session.progress.topics;
    while (!request.leftToAdd.isEmpty()) {
      String topic = request.leftToAdd.iterator().next();
      if (topics.wanted.contains(topic) && !holdings.held().covers(topic)) {
        subscriptions.change(session, Subscriptions.route("PUT", topic).with("replay", request.replay),
            now -> topics.add(topic, now), thenNext(request.leftToAdd, topic, session, outcome));
        return true;
      }
      request.leftToAdd.remove(topic);
    }
    return false;
  }

  private Reply<Topics> thenNext(Set<String> left, String topic, Session session, Reply<Topics> outcome) {
    return (now, error) -> {
      if (error != null && !refusesOnlyTheTopic(error)) {
        outcome.done(null, error);
        return;
      }
      if (error != null && left == request.leftToAdd) {
        holdings.reportRefused(session.progress, topic, error);
      }
      left.remove(topic);
      make(session, outcome);
    };
  }

  private static boolean refusesOnlyTheTopic(RamenException error) {
    return error.isPermanent() && error.getStatus() != 0 && error.getStatus() != 401;
  }
}
