package ramen.client;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jetbrains.annotations.NotNull;
import org.jetbrains.annotations.Nullable;

/** A message for this device. Its payload is either JSON or bytes. */
public final class Message {
  private static final Pattern UUID_V7 = Pattern.compile("([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f-]{21}");

  private final Frame frame;

  Message(Frame frame) {
    this.frame = frame;
  }

  /** Its identity, which is the same each time that it is sent. */
  public @NotNull String getId() {
    return frame.id;
  }

  /** Its number on this device, or 0 if it is volatile. */
  public long getSeq() {
    return frame.seq;
  }

  /** The publisher's label, if it gave one. */
  public @Nullable String getType() {
    return frame.text("type");
  }

  /** Its topic, or null if it was sent to the user. */
  public @Nullable String getTopic() {
    return frame.topic;
  }

  /** The user who published it, or null if a backend did. */
  public @Nullable String getFrom() {
    return frame.text("from");
  }

  /** The payload's JSON text, exactly as the gateway has it, or null if the payload is bytes. */
  public @Nullable String getJson() {
    return frame.json;
  }

  /** A copy of the payload's bytes, or null if the payload is JSON. */
  public byte @Nullable [] getBytes() {
    return frame.bytes == null ? null : frame.bytes.toByteArray();
  }

  /** Whether it is sent only once, and is not acknowledged. */
  public boolean isVolatile() {
    return frame.seq == 0;
  }

  /** When it was published, in Unix milliseconds by the gateway's clock, or 0 if its id holds no time. */
  public long getPublishedAtMillis() {
    Matcher parts = UUID_V7.matcher(frame.id);
    return parts.matches() ? Long.parseLong(parts.group(1) + parts.group(2), 16) : 0;
  }

  @Override
  public @NotNull String toString() {
    return "Message(id=" + getId() + ", seq=" + getSeq() + ", topic=" + getTopic() + ", type=" + getType() + ")";
  }
}
