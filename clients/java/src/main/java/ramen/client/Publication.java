package ramen.client;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import okio.ByteString;
import org.jetbrains.annotations.NotNull;
import org.json.JSONObject;

/** A message to publish. It cannot be changed: each method gives a new one. */
public final class Publication {
  /** The JSON text of each field. */
  private final Map<String, String> fields;

  private Publication(Map<String, String> fields) {
    this.fields = fields;
  }

  /**
   * A message whose payload is JSON, which is sent as it is written.
   *
   * @throws IllegalArgumentException unless the text is exactly one JSON value
   */
  public static @NotNull Publication json(@NotNull String topic, @NotNull String json) {
    JsonSyntax.check(Objects.requireNonNull(json, "json"));
    return to(topic).with("data", json);
  }

  /** A message whose payload is a copy of these bytes. */
  public static @NotNull Publication bytes(@NotNull String topic, byte @NotNull [] bytes) {
    return to(topic).with("data_base64", '"' + ByteString.of(bytes).base64() + '"');
  }

  /** Gives it a label of the app's own. */
  public @NotNull Publication type(@NotNull String type) {
    return withText("type", type);
  }

  /** Sets how long it is offered. */
  public @NotNull Publication ttlSeconds(long seconds) {
    return with("ttl", String.valueOf(seconds));
  }

  /** Has it replace a pending or retained message with the same key. */
  public @NotNull Publication dedup(@NotNull String key) {
    return withText("dedup", key);
  }

  /** Sets whether it is kept for later subscribers. */
  public @NotNull Publication retain(boolean retain) {
    return with("retain", retain ? "true" : null);
  }

  /** Sets whether it goes only to who is connected, and at most once. */
  public @NotNull Publication volatileMessage(boolean isVolatile) {
    return with("volatile", isVolatile ? "true" : null);
  }

  /** Sets whether it gives way to messages of the usual priority. */
  public @NotNull Publication lowPriority(boolean low) {
    return with("priority", low ? "\"low\"" : null);
  }

  /** Makes it safe for the app to publish again, as after a restart. The client's own retries are safe without it. */
  public @NotNull Publication idempotencyKey(@NotNull String key) {
    return withText("idempotency_key", key);
  }

  boolean isVolatile() {
    return fields.containsKey("volatile");
  }

  /** The message as the gateway takes it. A stored one that has no idempotency key gets a new one at each call. */
  String encode() {
    if (!isVolatile() && !fields.containsKey("idempotency_key")) {
      return idempotencyKey(UUID.randomUUID().toString()).encode();
    }
    return Json.object(fields);
  }

  private static Publication to(String topic) {
    return new Publication(Collections.emptyMap()).withText("topic", topic);
  }

  private Publication withText(String name, String text) {
    return with(name, JSONObject.quote(Objects.requireNonNull(text, name)));
  }

  private Publication with(String name, String json) {
    Map<String, String> changed = new LinkedHashMap<>(fields);
    if (json == null) {
      changed.remove(name);
    } else {
      changed.put(name, json);
    }
    return new Publication(changed);
  }
}
