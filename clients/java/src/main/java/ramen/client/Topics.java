package ramen.client;

import java.util.List;
import java.util.Objects;
import org.jetbrains.annotations.NotNull;
import org.jetbrains.annotations.Nullable;
import org.json.JSONObject;

/** What a device holds, as the gateway has it. The lists are sorted, and cannot be changed. */
public final class Topics {
  static final Topics NONE = new Topics(new JSONObject());

  private final List<String> topics;
  private final List<String> granted;

  Topics(JSONObject fields) {
    topics = Json.strings(fields, "topics");
    granted = Json.strings(fields, "granted");
  }

  /** The device's own subscriptions. */
  public @NotNull List<@NotNull String> getTopics() {
    return topics;
  }

  /** The topics that a backend has granted to the user. */
  public @NotNull List<@NotNull String> getGranted() {
    return granted;
  }

  boolean covers(String topic) {
    return TopicNames.anyCovers(topics, topic) || TopicNames.anyCovers(granted, topic);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Topics
        && topics.equals(((Topics) other).topics)
        && granted.equals(((Topics) other).granted);
  }

  @Override
  public int hashCode() {
    return Objects.hash(topics, granted);
  }

  @Override
  public @NotNull String toString() {
    return "Topics(topics=" + topics + ", granted=" + granted + ")";
  }
}
