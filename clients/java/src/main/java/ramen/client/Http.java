package ramen.client;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.concurrent.TimeUnit;
import okhttp3.Authenticator;
import okhttp3.Call;
import okhttp3.ConnectionPool;
import okhttp3.Dispatcher;
import okhttp3.Interceptor;
import okhttp3.MediaType;
import okhttp3.OkHttpClient;
import okhttp3.Protocol;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;
import okio.BufferedSink;
import org.json.JSONObject;

/** Makes requests through OkHttp, with limits and connections of the client's own. */
final class Http {
  private static final long TIMEOUT_MILLIS = 10_000;
  /** A large body gets the time that it takes at this pace, too. */
  private static final int SLOWEST_BYTES_PER_MILLI = 4;

  private final Loop loop;
  private OkHttpClient client;

  /** Takes proxies, TLS and interceptors from the app's client, if it gave one, and leaves that as it is. */
  Http(OkHttpClient apps, Loop loop) {
    this.loop = loop;
    OkHttpClient.Builder builder = apps == null ? new OkHttpClient.Builder() : apps.newBuilder();
    builder.interceptors().add(0, Http::failOnlyWithIo);
    client = builder
        // A stream would hold one of the few places in the app's dispatcher for as long as it lasts.
        .dispatcher(new Dispatcher(Threads.BLOCKING))
        .connectionPool(newPool())
        // On HTTP/2 a request would share a dead stream's socket, and an idle connection would keep a JVM alive.
        .protocols(Collections.singletonList(Protocol.HTTP_1_1))
        .cache(null)
        .authenticator(Authenticator.NONE)
        .callTimeout(0, TimeUnit.SECONDS)
        .readTimeout(0, TimeUnit.SECONDS)
        .writeTimeout(0, TimeUnit.SECONDS)
        .pingInterval(0, TimeUnit.SECONDS)
        .build();
  }

  OkHttpClient client() {
    return client;
  }

  /** Leaves the present connections to the calls that have them. After a silence they are most likely all dead. */
  void forgetConnections() {
    ConnectionPool old = client.connectionPool();
    client = client.newBuilder().connectionPool(newPool()).build();
    Threads.BLOCKING.execute(old::evictAll);
  }

  /** Makes a request once, apart from OkHttp's own retry on a pooled connection that turns out to be closed. */
  void send(Route route, Request.Builder request, Reply<JSONObject> reply) {
    byte[] body = route.body.getBytes(StandardCharsets.UTF_8);
    request.method(route.method, "GET".equals(route.method) ? null : new JsonBody(body));
    OkHttpClient sender = route.repeatable ? client : client.newBuilder().retryOnConnectionFailure(false).build();
    Call call = sender.newCall(request.build());
    Alarm timeout = new Alarm(loop);
    Reply<JSONObject> settle = (answer, error) -> {
      if (timeout.isSet()) {
        timeout.cancel();
        reply.done(answer, error);
      }
    };
    timeout.setTimeout(timeoutMillis(body.length), () -> {
      call.cancel();
      forgetConnections();
      reply.done(null, RamenException.temporary("network", "the gateway did not answer in time"));
    });
    Threads.BLOCKING.execute(() -> execute(call, route.field, settle));
  }

  static long timeoutMillis(int bodyBytes) {
    return TIMEOUT_MILLIS + bodyBytes / SLOWEST_BYTES_PER_MILLI;
  }

  /** OkHttp fails a WebSocket for an IOException alone, and leaves whatever else the app's code throws uncaught. */
  private static Response failOnlyWithIo(Interceptor.Chain chain) throws IOException {
    try {
      return chain.proceed(chain.request());
    } catch (IOException failure) {
      throw failure;
    } catch (Throwable failure) {
      throw new IOException(failure);
    }
  }

  /** An idle connection is kept long enough to carry the next ack. */
  private static ConnectionPool newPool() {
    return new ConnectionPool(2, 45, TimeUnit.SECONDS);
  }

  private void execute(Call call, String field, Reply<JSONObject> reply) {
    try (Response response = call.execute()) {
      JSONObject answer = response.isSuccessful() ? Answers.body(response, Frame.MOST_BYTES) : new JSONObject();
      RamenException error = answer.has(field) ? null : Answers.error(response);
      loop.post(() -> reply.done(answer, error));
    } catch (Throwable failure) {
      loop.post(() -> reply.done(null, RamenException.network(failure)));
    }
  }

  /** OkHttp 3 and 4 have no factory for this in common that neither deprecates. */
  private static final class JsonBody extends RequestBody {
    private final byte[] bytes;

    JsonBody(byte[] bytes) {
      this.bytes = bytes;
    }

    @Override
    public MediaType contentType() {
      return MediaType.parse("application/json");
    }

    @Override
    public long contentLength() {
      return bytes.length;
    }

    @Override
    public void writeTo(BufferedSink sink) throws IOException {
      sink.write(bytes);
    }
  }
}
