package ramen.client;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.Set;
import org.json.JSONObject;

/** Publishes the app's messages: stored ones in order and exactly once, volatile ones at once and at most once. */
final class Publisher {
  private static final int MOST_WAITING = 1024;
  /** Less than the 5 minutes for which the gateway remembers an idempotency key. */
  private static final long LIFE_MILLIS = 4 * 60_000;
  /** A frame over 64 KiB would end the stream. */
  private static final int MOST_FRAME_BYTES = 60_000;

  final JobQueue stored;

  private final String user;
  private final Sessions sessions;
  private final Connector connector;
  private final Gateway gateway;
  private final Loop loop;
  private final Set<Job<String>> volatiles = new LinkedHashSet<>();

  Publisher(String user, Sessions sessions, Connector connector, Gateway gateway, Loop loop) {
    this.user = user;
    this.sessions = sessions;
    this.connector = connector;
    this.gateway = gateway;
    this.loop = loop;
    stored = new JobQueue(sessions, connector, loop, false, LIFE_MILLIS);
  }

  void publish(Publication publication, Reply<String> reply) {
    boolean isVolatile = publication.isVolatile();
    if ((isVolatile ? volatiles.size() : stored.size()) >= MOST_WAITING) {
      reply.done(null, RamenException.temporary("too_many_pending", MOST_WAITING + " messages are waiting to go"));
      return;
    }
    String json = publication.encode();
    Job.Attempt<String> attempt = (session, outcome) -> send(session, json, !isVolatile,
        (answer, error) -> outcome.done(error == null ? answer.optString("id") : null, error));
    if (!isVolatile) {
      stored.add(attempt, reply);
      return;
    }
    Job<String> job = new Job<>(sessions, loop, attempt, reply);
    volatiles.add(job);
    job.tryOnce((id, error) -> {
      volatiles.remove(job);
      job.end(id, error);
    });
  }

  /** Fails all that have not been answered. */
  void close() {
    stored.close();
    for (Job<String> job : new ArrayList<>(volatiles)) {
      job.end(null, RamenException.closed());
    }
    volatiles.clear();
  }

  private void send(Session session, String json, boolean repeatable, Reply<JSONObject> reply) {
    Connection socket = connector.socketOf(session.progress);
    if (socket != null && json.getBytes(StandardCharsets.UTF_8).length < MOST_FRAME_BYTES) {
      socket.ask("publish", json, reply);
      return;
    }
    Route route = new Route("POST", "publish", "id").with("as", user);
    route.ofDevice = false;
    route.body = json;
    route.repeatable = repeatable;
    gateway.request(session, route, reply);
  }
}
