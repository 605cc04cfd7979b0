package ramen.client;

import org.json.JSONObject;

/** Keeps a session connected: picks the transport, and decides whether and when to try again. */
final class Connector implements Connection.Owner {
  private final Transport onlyTransport;
  private final Loop loop;
  private final Http http;
  private final Gateway gateway;
  private final Owner owner;
  private final SilenceLimit silence;
  private final FirstContact firstContact;
  private final Backoff backoff = new Backoff();
  private final AbandonedAttempts abandoned = new AbandonedAttempts();
  private final Alarm pause;
  /** Null while the client is closed. */
  private Session session;
  private Connection connection;
  /** Where the app last said that it was, even while the client was closed. */
  private boolean inBackground;
  /** Whether the latest attempt, with its fallback, was begun with a token that was not fetched for it. */
  private boolean tokenWasOld;
  /** Whether the latest connection stands in for a WebSocket that failed. */
  private boolean fallingBack;
  /** Set once SSE has worked where WebSocket did not. */
  private boolean webSocketBlocked;
  private volatile State state = State.CLOSED;
  private volatile Transport transport;

  Connector(Settings settings, Loop loop, Http http, Gateway gateway, Events events, Owner owner) {
    this.loop = loop;
    this.http = http;
    this.gateway = gateway;
    this.owner = owner;
    onlyTransport = settings.transport;
    silence = new SilenceLimit(settings.silenceMillis);
    firstContact = new FirstContact(settings.urlWithoutLogin(), events);
    pause = new Alarm(loop);
  }

  /** Any thread may call this. */
  State state() {
    return state;
  }

  /** Null unless the state is open. Any thread may call this. */
  Transport transport() {
    return transport;
  }

  /** The latest connection, which may have ended, or null. */
  Connection connection() {
    return connection;
  }

  /** The WebSocket that can carry frames for this progress's device now, or null. */
  Connection socketOf(Progress progress) {
    return transport == Transport.WEBSOCKET && connection.isOpenSocket() && session.progress == progress
        ? connection
        : null;
  }

  /** Connects again and again, until it is stopped or refused. */
  void run(Session running) {
    session = running;
    if (inBackground) {
      setState(State.PAUSED, null);
    } else {
      attempt();
    }
  }

  /** The cause is null if the app asked. */
  void stop(RamenException cause) {
    session = null;
    halt(State.CLOSED, cause);
  }

  void enterBackground() {
    inBackground = true;
    if (session != null) {
      halt(State.PAUSED, null);
    }
  }

  /** Catches up after a time in the background, in which timers may have stood still. */
  void enterForeground() {
    inBackground = false;
    if (session == null) {
      return;
    }
    if (state != State.PAUSED) {
      connection.endIfSilent();
    }
    backoff.reset();
    if (state == State.PAUSED || pause.isSet()) {
      attempt();
    }
  }

  /** Connects afresh at once. On another network the old socket is most likely dead, and WebSocket may work. */
  void networkChanged() {
    http.forgetConnections();
    fallingBack = false;
    webSocketBlocked = false;
    backoff.reset();
    if (connection != null && connection.isLive()) {
      connection.end(RamenException.temporary("woken", "the network changed"));
    } else if (pause.isSet()) {
      attempt();
    }
  }

  /** The handlers have caught up, so a connection that was ended for its backlog may be followed by the next. */
  void onDrained() {
    if (state == State.WAITING && !pause.isSet()) {
      attempt();
    }
  }

  @Override
  public void onHello(JSONObject hello) {
    firstContact.onHello();
    owner.onHello(session, hello);
    setState(State.OPEN, null);
  }

  @Override
  public void onFrame(Frame frame) {
    owner.onFrame(frame);
  }

  @Override
  public void onEnd(Connection ended, RamenException cause) {
    abandoned.note(ended, cause);
    if (fallingBack && ended.isProven()) {
      webSocketBlocked = true;
    }
    if (cause.is("silence")) {
      http.forgetConnections();
    }
    if (session != null && state != State.PAUSED) {
      goOnAfter(ended, cause);
    }
  }

  private void goOnAfter(Connection ended, RamenException cause) {
    if (cause.getStatus() == 401 || cause.is("token_expired")) {
      session.expire(ended.token);
    }
    // A token that was fetched for the very attempt that it failed is not asked for again: that would loop.
    if (cause.is("woken") || cause.getStatus() == 401 && tokenWasOld) {
      attempt();
    } else if (onlyTransport == null && isBlockedSocket(ended, cause)) {
      setState(State.CONNECTING, cause);
      open(Transport.SSE, true);
    } else if (cause.isPermanent() && !isStrippedUpgrade(cause)) {
      afterRefusal(ended, cause);
    } else {
      retryLater(ended, cause);
    }
  }

  private void afterRefusal(Connection ended, RamenException cause) {
    if (cause.is("replaced") && abandoned.take()) {
      retryLater(ended, RamenException.temporary("network", "an earlier attempt reached the gateway late", cause));
    } else {
      owner.onRefused(firstContact.explain(cause));
    }
  }

  private void retryLater(Connection ended, RamenException cause) {
    firstContact.onFailure(cause);
    if (ended.isProven()) {
      backoff.reset();
    }
    if (!cause.is("backlog")) {
      pause.set(backoff.pauseAfter(cause), this::attempt);
    }
    setState(State.WAITING, cause);
  }

  /** Whether something on the way may be against WebSockets, so that SSE is worth a try. */
  private static boolean isBlockedSocket(Connection ended, RamenException cause) {
    if (ended.transport != Transport.WEBSOCKET) {
      return false;
    }
    if (cause.is("silence")) {
      return !ended.isProven();
    }
    return !ended.hasOpened() && (cause.is("network") || cause.is(Answers.FOREIGN) || isStrippedUpgrade(cause));
  }

  /** Whether the handshake reached the gateway without its headers, which is a proxy's doing. */
  private static boolean isStrippedUpgrade(RamenException cause) {
    return cause.is("websocket_required") || cause.is("invalid_handshake");
  }

  private void attempt() {
    pause.cancel();
    tokenWasOld = session.isRenewable();
    Transport best = webSocketBlocked ? Transport.SSE : Transport.WEBSOCKET;
    open(onlyTransport == null ? best : onlyTransport, false);
  }

  private void open(Transport kind, boolean asFallback) {
    Connection next = new Connection(kind, loop, silence, this);
    connection = next;
    fallingBack = asFallback;
    owner.onNewConnection();
    setState(State.CONNECTING, null);
    // In a turn of its own, so that the calls which the app made along with connect() are known by then.
    session.credentials((token, error) -> loop.post(() -> {
      if (error != null) {
        next.end(error);
      } else if (next.isLive()) {
        Route route = gateway.stream(kind, session.progress);
        owner.onRequest(session.progress, route);
        next.token = token;
        next.start(http.client(), gateway.prepare(session.progress, token, route));
      }
    }));
  }

  private void halt(State next, RamenException cause) {
    pause.cancel();
    backoff.reset();
    setState(next, cause);
    if (connection != null) {
      connection.end(RamenException.closed());
    }
  }

  private void setState(State next, RamenException cause) {
    if (next != state) {
      transport = next == State.OPEN ? connection.transport : null;
      state = next;
      owner.onState(next, cause);
    }
  }

  /** What a connector tells. */
  interface Owner {
    void onState(State state, RamenException cause);

    /** Comes before anything else about that connection. */
    void onNewConnection();

    /** May add to the request for a stream. */
    void onRequest(Progress progress, Route route);

    /** Comes just before the state is open. */
    void onHello(Session session, JSONObject hello);

    void onFrame(Frame frame);

    /** Trying again is of no use, so the session must be closed. */
    void onRefused(RamenException cause);
  }
}
