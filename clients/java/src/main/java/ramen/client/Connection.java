package ramen.client;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Semaphore;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import org.json.JSONObject;

/** One attempt at a stream, over either transport. It ends once, and passes on nothing after that. */
final class Connection {
  /** How far the link's thread may run ahead of the loop, which a slow storage can hold up. */
  private static final int FRAMES_AHEAD = 64;

  final Transport transport;
  /** What it was opened with, or null while it waits for that. */
  Token token;

  private final Loop loop;
  private final SilenceLimit silence;
  private final Owner owner;
  private final Alarm watchdog;
  private final Map<Long, Reply<JSONObject>> questions = new LinkedHashMap<>();
  private long lastRef;
  private Link link;
  private Stopwatch quiet;
  private boolean live = true;
  private boolean opened;
  private boolean greeted;
  private boolean proven;

  Connection(Transport transport, Loop loop, SilenceLimit silence, Owner owner) {
    this.transport = transport;
    this.loop = loop;
    this.silence = silence;
    this.owner = owner;
    watchdog = new Alarm(loop);
  }

  /** Silence counts from here, not from the wait for a token. */
  void start(OkHttpClient client, Request.Builder request) {
    hear();
    LinkSink sink = new ToLoop();
    link = transport == Transport.SSE
        ? EventStreamLink.open(client, request, sink)
        : WebSocketLink.open(client, request, sink);
  }

  boolean isLive() {
    return live;
  }

  /** Whether its request was answered with a stream. */
  boolean hasOpened() {
    return opened;
  }

  /** Whether its request was started, and no hello came. */
  boolean awaitsHello() {
    return link != null && !greeted;
  }

  /** Whether a heartbeat or a message came. A stream that only says hello and bye proves nothing. */
  boolean isProven() {
    return proven;
  }

  boolean isOpenSocket() {
    return live && opened && transport == Transport.WEBSOCKET;
  }

  /** Answers whether it could carry the ack. */
  boolean sendAck(long seq) {
    return isOpenSocket() && link.send("{\"ack\":" + seq + "}");
  }

  /** Sends a command on an open WebSocket, and gives the gateway's answer to it. */
  void ask(String command, String json, Reply<JSONObject> reply) {
    long ref = ++lastRef;
    Alarm timeout = new Alarm(loop);
    questions.put(ref, (answer, error) -> {
      timeout.cancel();
      reply.done(answer, error);
    });
    timeout.set(Http.timeoutMillis(json.length()),
        () -> answer(ref, null, RamenException.temporary("network", "the gateway did not answer in time")));
    link.send("{\"" + command + "\":" + json + ",\"ref\":" + ref + "}");
  }

  void end(RamenException cause) {
    if (!live) {
      return;
    }
    live = false;
    watchdog.cancel();
    if (link != null) {
      link.cancel();
    }
    owner.onEnd(this, cause);
    for (long ref : new ArrayList<>(questions.keySet())) {
      answer(ref, null, RamenException.network(cause));
    }
  }

  /** Looks for silence by the date too, for when timers may have stood still. */
  void endIfSilent() {
    if (live && quiet != null && quiet.elapsedMillis() >= silence.millis(isOpenSocket())) {
      endAsSilent();
    }
  }

  private void endAsSilent() {
    long millis = silence.millis(isOpenSocket());
    if (isOpenSocket()) {
      silence.socketGivenUp();
    }
    end(RamenException.temporary("silence", "nothing was heard for " + millis + " ms"));
  }

  private void hear() {
    if (opened) {
      silence.heardAfter(quiet.awakeMillis());
    }
    quiet = new Stopwatch();
    watchdog.set(silence.millis(isOpenSocket()), this::endAsSilent);
  }

  private void receive(Frame frame) {
    if (frame.is("hello")) {
      silence.heartbeatIs(frame.fields.optLong("heartbeat_ms", 0));
    }
    hear();
    if (frame.is("bye")) {
      String reason = frame.fields.optString("reason");
      end(RamenException.answered(reason, "the gateway ended the connection: " + reason, 0,
          !frame.fields.optBoolean("reconnect"), frame.fields.optLong("retry_ms", 0)));
    } else if (frame.is("hello")) {
      greeted = true;
      owner.onHello(frame.fields);
    } else if (frame.fields.has("ref")) {
      answer(frame.fields.optLong("ref", 0), frame.fields, frame.is("error") ? refusal(frame.fields) : null);
    } else {
      proven = true;
      owner.onFrame(frame);
    }
  }

  private void answer(long ref, JSONObject answer, RamenException error) {
    Reply<JSONObject> reply = questions.remove(ref);
    if (reply != null) {
      reply.done(answer, error);
    }
  }

  private static RamenException refusal(JSONObject error) {
    return RamenException.answered(
        error.optString("code"), error.optString("message"), 0, !error.has("retry_ms"), error.optLong("retry_ms", 0));
  }

  /** What a connection tells. */
  interface Owner {
    void onHello(JSONObject hello);

    /** Takes a heartbeat, a delivery or a change of topics. */
    void onFrame(Frame frame);

    void onEnd(Connection connection, RamenException cause);
  }

  /** Carries what the link tells over to the loop. */
  private final class ToLoop implements LinkSink {
    private final Semaphore room = new Semaphore(FRAMES_AHEAD);

    @Override
    public void onOpen() {
      whileLive(() -> {
        opened = true;
        quiet = new Stopwatch();
        silence.opened();
        hear();
      });
    }

    @Override
    public void onBytes() {
      whileLive(Connection.this::hear);
    }

    @Override
    public void onFrame(Frame frame) {
      whileLive(() -> receive(frame));
    }

    @Override
    public void onEnd(RamenException cause) {
      loop.post(() -> end(cause));
    }

    private void whileLive(Runnable task) {
      room.acquireUninterruptibly();
      loop.post(() -> {
        room.release();
        if (live) {
          task.run();
        }
      });
    }
  }
}
