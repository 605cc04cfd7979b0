package ramen.client;

import org.json.JSONObject;

/** Gives an open stream a newer token before its own expires. */
final class Renewal {
  private static final long LONGEST_LEAD_MILLIS = 120_000;
  private static final long SHORTEST_PAUSE_MILLIS = 1000;
  /** For a stream that outlives its token, as it seems to once the date has been set forward. */
  private static final long OVERDUE_PAUSE_MILLIS = 30_000;

  private final Gateway gateway;
  private final Events events;
  private final Runnable onRenewed;
  private final Alarm alarm;
  private Session session;
  /** Null unless a stream is being served. */
  private Connection connection;
  /** These three times are by the gateway's clock, since the device's may be wrong. */
  private long helloAtMillis;
  private long expiresAtMillis;
  private long dueAtMillis;
  private Stopwatch sinceHello;

  Renewal(Gateway gateway, Events events, Loop loop, Runnable onRenewed) {
    this.gateway = gateway;
    this.events = events;
    this.onRenewed = onRenewed;
    alarm = new Alarm(loop);
  }

  /** Serves a stream that has just been greeted, if its token expires. The session must have a token provider. */
  void start(Session running, Connection stream, JSONObject hello) {
    stop();
    if (hello.has("now_ms") && stream.token.expiresAtMillis() > 0) {
      session = running;
      connection = stream;
      helloAtMillis = hello.optLong("now_ms", 0);
      sinceHello = new Stopwatch();
      plan(stream.token);
    }
  }

  void stop() {
    alarm.cancel();
    connection = null;
  }

  /** Call it whenever the stream is heard, since the alarm runs late on a phone that sleeps between heartbeats. */
  void checkClock() {
    if (alarm.isSet() && nowMillis() >= dueAtMillis) {
      alarm.cancel();
      renew();
    }
  }

  private long nowMillis() {
    return helloAtMillis + sinceHello.elapsedMillis();
  }

  private void plan(Token token) {
    expiresAtMillis = token.expiresAtMillis();
    long left = expiresAtMillis - nowMillis();
    long lead = (long) (Math.min(left / 2, LONGEST_LEAD_MILLIS) * (0.8 + 0.2 * Math.random()));
    renewIn(left - lead);
  }

  private void retry() {
    long left = expiresAtMillis - nowMillis();
    renewIn(Math.max(left / 2, SHORTEST_PAUSE_MILLIS));
  }

  private void renewIn(long wantedMillis) {
    long millis = nowMillis() < expiresAtMillis ? wantedMillis : OVERDUE_PAUSE_MILLIS;
    dueAtMillis = nowMillis() + millis;
    alarm.set(millis, this::renew);
  }

  private void renew() {
    Connection stream = connection;
    session.askForToken((token, error) -> {
      if (stream != connection) {
        return;
      }
      if (error != null || token.expiresAtMillis() <= expiresAtMillis) {
        retry();
        return;
      }
      Reply<JSONObject> reply = (answer, failure) -> {
        if (stream == connection) {
          afterOffer(token, failure);
        }
      };
      if (stream.isOpenSocket()) {
        stream.ask("token", JSONObject.quote(token.text), reply);
      } else {
        gateway.send(session.progress, token, new Route("POST", "token", "expires_at"), reply);
      }
    });
  }

  private void afterOffer(Token token, RamenException error) {
    if (error == null) {
      session.adopt(token);
      plan(token);
      onRenewed.run();
      return;
    }
    if (error.isPermanent() && !error.is("not_connected")) {
      events.report(error);
    }
    retry();
  }
}
