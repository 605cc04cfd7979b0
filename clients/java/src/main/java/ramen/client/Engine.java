package ramen.client;

import org.json.JSONObject;

/** Wires a client's parts together, and passes on what one tells to those that it concerns. */
final class Engine implements Connector.Owner, Sessions.Owner {
  final Loop loop = new Loop();
  final Events events;
  final Sessions sessions;
  final Connector connector;
  final Inbox inbox;
  final Holdings holdings;
  final Subscriptions subscriptions;
  final Presence presence;
  final Publisher publisher;

  private final boolean renews;
  private final Http http;
  private final Acknowledger acknowledger;
  private final Renewal renewal;
  private final SignOut signOut;

  Engine(Settings settings) {
    renews = settings.tokenProvider != null;
    events = new Events(settings.executor == null ? Threads.forCallbacks() : settings.executor, this::onRejected);
    http = new Http(settings.httpClient, loop);
    Gateway gateway = new Gateway(settings, http);
    sessions = new Sessions(settings, loop, events, this);
    connector = new Connector(settings, loop, http, gateway, events, this);
    acknowledger = new Acknowledger(sessions, connector, gateway, loop, settings.ackIntervalMillis);
    LastDelivery lastDelivery = new LastDelivery(loop);
    inbox = new Inbox(sessions, connector, acknowledger, lastDelivery, events, loop);
    holdings = new Holdings(settings.replay, events);
    // A stream that is being opened names the topics too, and could undo a change that it overlapped.
    JobQueue changes = new JobQueue(sessions, connector, loop, true, 0);
    subscriptions = new Subscriptions(changes, connector, gateway, acknowledger, inbox, holdings, this::catchUp);
    presence = new Presence(loop, sessions, connector, gateway, subscriptions, holdings, events);
    publisher = new Publisher(settings.user, sessions, connector, gateway, loop);
    renewal = new Renewal(gateway, events, loop, this::onRenewed);
    signOut = new SignOut(sessions, acknowledger, gateway, lastDelivery);
  }

  void connect() {
    if (sessions.running() == null) {
      loop.keepAlive(true);
      connector.run(sessions.begin());
    }
  }

  void disconnect(Reply<Void> reply) {
    Session session = sessions.running();
    stop(null);
    Runnable done = () -> {
      http.forgetConnections();
      reply.done(null, null);
    };
    if (session == null) {
      done.run();
    } else {
      acknowledger.confirm(session, (none, error) -> done.run());
    }
  }

  void signOut(Reply<Void> reply) {
    inbox.onSignOut();
    stop(null);
    onAnotherMailbox();
    signOut.run(reply);
  }

  void networkChanged() {
    connector.networkChanged();
    wakeJobs();
  }

  void enterBackground() {
    Session session = sessions.running();
    dropPending();
    connector.enterBackground();
    if (session != null) {
      acknowledger.send(session);
    }
  }

  void enterForeground() {
    connector.enterForeground();
    renewal.checkClock();
    wakeJobs();
  }

  @Override
  public void onState(State state, RamenException cause) {
    events.announce(state, cause);
    if (state == State.OPEN) {
      presence.catchUp();
    } else {
      renewal.stop();
    }
    wakeJobs();
  }

  @Override
  public void onNewConnection() {
    dropPending();
  }

  @Override
  public void onRequest(Progress progress, Route route) {
    holdings.addTo(route, progress);
  }

  @Override
  public void onHello(Session session, JSONObject hello) {
    // The number may stay: under a new epoch the gateway has voided every number up to it, and owes a gap.
    session.progress.epoch = hello.optString("epoch");
    TopicRequest request = holdings.onHello(session.progress, new Topics(hello));
    session.progress.save();
    subscriptions.complete(request);
    presence.startOver(true);
    if (renews) {
      renewal.start(session, connector.connection(), hello);
    }
  }

  @Override
  public void onFrame(Frame frame) {
    renewal.checkClock();
    if (frame.is("topics")) {
      holdings.update(sessions.progress(), new Topics(frame.fields));
      catchUp();
    } else if (frame.is("gap") || frame.is("withdrawn") || frame.is("message") && !presence.take(frame)) {
      inbox.add(frame);
    }
  }

  @Override
  public void onRefused(RamenException cause) {
    stop(cause);
  }

  @Override
  public void onUserChanged(RamenException error) {
    stop(error);
  }

  @Override
  public void onAnotherMailbox() {
    presence.clear();
    holdings.clear();
  }

  /** Follows a change of the device's topics. */
  private void catchUp() {
    presence.catchUp();
  }

  private void onRenewed() {
    presence.startOver(false);
    subscriptions.restore();
  }

  /** Nothing can be handled, so nothing more may be taken. Any thread may call this. */
  private void onRejected(Throwable refusal) {
    inbox.postStop(() -> {
      if (sessions.running() != null) {
        Log.warn("the executor refused a task, so the client has closed", refusal);
        stop(null);
      }
    });
  }

  /** The cause is null if the app asked. */
  private void stop(RamenException cause) {
    final boolean wasRunning = sessions.running() != null;
    subscriptions.changes.close();
    presence.reads.close();
    publisher.close();
    sessions.close();
    if (wasRunning) {
      dropPending();
      connector.stop(cause);
      loop.keepAlive(false);
      if (cause != null) {
        events.report(cause);
      }
    }
  }

  /** Forgets the deliveries and the ack that were waiting on a connection that is over. */
  private void dropPending() {
    inbox.clear();
    acknowledger.cancel();
  }

  private void wakeJobs() {
    subscriptions.changes.wake();
    presence.reads.wake();
    publisher.stored.wake();
  }
}
