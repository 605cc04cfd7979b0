package ramen.client;

import org.jetbrains.annotations.NotNull;

/** Says that a message was taken back, perhaps one that the app was never given. */
public final class Withdrawal {
  private final Frame frame;

  Withdrawal(Frame frame) {
    this.frame = frame;
  }

  /** The withdrawal's own number on this device. */
  public long getSeq() {
    return frame.seq;
  }

  /** The id of the message to stop showing. */
  public @NotNull String getMessageId() {
    return frame.text("message_id");
  }

  @Override
  public @NotNull String toString() {
    return "Withdrawal(seq=" + getSeq() + ", messageId=" + getMessageId() + ")";
  }
}
