package ramen.client;

/** Tells the gateway how far the app has got. An ack covers every number up to its own, so one serves many messages. */
final class Acknowledger {
  private static final long WEBSOCKET_DELAY_MILLIS = 20;
  private static final int EVERY_MESSAGES = 256;

  private final Sessions sessions;
  private final Connector connector;
  private final Gateway gateway;
  private final long intervalMillis;
  private final Backoff backoff = new Backoff();
  private final Alarm due;
  private int unacknowledged;

  Acknowledger(Sessions sessions, Connector connector, Gateway gateway, Loop loop, long intervalMillis) {
    this.sessions = sessions;
    this.connector = connector;
    this.gateway = gateway;
    this.intervalMillis = intervalMillis;
    due = new Alarm(loop);
  }

  /** Counts one more delivery as handled, and sees that an ack follows in time. */
  void schedule(Session session, boolean atOnce) {
    boolean noStreamIsComing = connector.state() == State.CLOSED || connector.state() == State.PAUSED;
    if (atOnce || noStreamIsComing || ++unacknowledged >= EVERY_MESSAGES) {
      send(session);
    } else if (!due.isSet()) {
      boolean cheap = connector.transport() == Transport.WEBSOCKET;
      due.set(cheap ? WEBSOCKET_DELAY_MILLIS : intervalMillis, () -> send(session));
    }
  }

  /** Drops the ack that is due. The next one, or the next connection, covers its messages. */
  void cancel() {
    due.cancel();
    unacknowledged = 0;
  }

  /** Acknowledges all that was handled, on the WebSocket if one is open. */
  void send(Session session) {
    cancel();
    Progress progress = session.progress;
    if (progress == null || progress.isErased()) {
      return;
    }
    Connection socket = connector.socketOf(progress);
    if (socket == null || !socket.sendAck(progress.seq)) {
      confirm(session, (none, error) -> { });
    }
  }

  /** Acknowledges by a request. It fails only if another try could help. The session may be closed. */
  void confirm(Session session, Reply<Void> reply) {
    Progress progress = session.progress;
    if (progress == null || progress.seq == progress.confirmedSeq) {
      reply.done(null, null);
      return;
    }
    long seq = progress.seq;
    Route route = new Route("POST", "ack", "pending").with("seq", seq).with("epoch", progress.epoch);
    gateway.request(session, route, (answer, error) -> {
      if (error == null) {
        progress.confirmedSeq = seq;
        backoff.reset();
      } else if (!error.isPermanent() && session == sessions.running() && connector.transport() == Transport.SSE) {
        // Connecting acknowledges too, so only a stream that stays open needs another try.
        due.set(backoff.pauseAfter(error), () -> send(session));
      }
      reply.done(null, error == null || error.isPermanent() ? null : error);
    });
  }
}
