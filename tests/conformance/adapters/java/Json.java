import java.io.File;
import java.util.Base64;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.json.JSONArray;
import org.json.JSONObject;
import ramen.client.FileStorage;
import ramen.client.Message;
import ramen.client.Publication;
import ramen.client.RamenClient;
import ramen.client.RamenException;
import ramen.client.State;
import ramen.client.Transport;

/** Translates between the suite's JSON and the client's types. */
final class Json {
  private Json() {
  }

  /** A builder with all the options but the token function. */
  static RamenClient.Builder toBuilder(JSONObject options) {
    RamenClient.Builder builder = RamenClient.builder(options.optString("url"));
    ifPresent(options, "user", String.class, builder::user);
    ifPresent(options, "token", String.class, builder::token);
    ifPresent(options, "device", String.class, builder::device);
    ifPresent(options, "app", String.class, builder::app);
    ifPresent(options, "ephemeral", Boolean.class, builder::ephemeral);
    ifPresent(options, "replay", String.class, builder::replay);
    ifPresent(options, "silenceMs", Number.class, millis -> builder.silenceMillis(millis.longValue()));
    ifPresent(options, "ackIntervalMs", Number.class, millis -> builder.ackIntervalMillis(millis.longValue()));
    ifPresent(options, "storage", String.class, path -> builder.storage(new FileStorage(new File(path))));
    ifPresent(options, "transport", String.class,
        name -> builder.transport("ws".equals(name) ? Transport.WEBSOCKET : Transport.SSE));
    ifPresent(options, "context", JSONObject.class, context ->
        builder.context(context.optString("platform"), context.optString("version"), context.optString("locale")));
    ifPresent(options, "topics", JSONArray.class, topics ->
        builder.topics(IntStream.range(0, topics.length()).mapToObj(topics::optString).toArray(String[]::new)));
    return builder;
  }

  static Publication toPublication(JSONObject message) {
    String topic = message.optString("topic");
    Publication publication = message.has("base64")
        ? Publication.bytes(topic, Base64.getDecoder().decode(message.optString("base64")))
        : Publication.json(topic, message.optString("json"));
    publication = message.has("type") ? publication.type(message.optString("type")) : publication;
    publication = message.has("ttl") ? publication.ttlSeconds(message.optInt("ttl")) : publication;
    publication = message.has("dedup") ? publication.dedup(message.optString("dedup")) : publication;
    String key = message.optString("idempotency_key", null);
    return (key == null ? publication : publication.idempotencyKey(key))
        .retain(message.optBoolean("retain"))
        .volatileMessage(message.optBoolean("volatile"))
        .lowPriority("low".equals(message.optString("priority")));
  }

  static Line of(Message message) {
    return new Line()
        .put("id", message.getId())
        .put("seq", message.getSeq() == 0 ? null : message.getSeq())
        .put("type", message.getType())
        .put("topic", message.getTopic())
        .put("from", message.getFrom())
        .put("volatile", message.isVolatile() ? true : null)
        .put("json", message.getJson())
        .put("base64", message.getJson() == null ? Base64.getEncoder().encodeToString(message.getBytes()) : null)
        .put("publishedAt", message.getPublishedAtMillis());
  }

  static Line of(Throwable thrown) {
    Line json = new Line().put("message", thrown.getMessage());
    if (!(thrown instanceof RamenException)) {
      return json.put("code", thrown instanceof IllegalArgumentException ? "invalid_argument" : thrown.toString());
    }
    RamenException error = (RamenException) thrown;
    return json
        .put("code", error.getCode())
        .put("status", error.getStatus() == 0 ? null : error.getStatus())
        .put("topic", error.getTopic());
  }

  static String of(State state) {
    return state.name().toLowerCase(Locale.ROOT);
  }

  static Line statusOf(RamenClient client) {
    Transport transport = client.getTransport();
    Line json = new Line()
        .put("state", of(client.getState()))
        .put("device", client.getDevice())
        .put("topics", client.getTopics())
        .put("granted", client.getGranted());
    return transport == null ? json : json.put("transport", transport == Transport.SSE ? "sse" : "ws");
  }

  private static <T> void ifPresent(JSONObject object, String name, Class<T> type, Consumer<T> use) {
    if (object.has(name)) {
      use.accept(type.cast(object.opt(name)));
    }
  }
}
