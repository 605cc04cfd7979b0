package ramen.client;

import org.jetbrains.annotations.NotNull;

/** Says that a message may have been missed, so the app should fetch its state afresh. */
public final class Gap {
  private final long seq;
  private final String reason;

  Gap(long seq, String reason) {
    this.seq = seq;
    this.reason = reason;
  }

  /** Its number on this device. */
  public long getSeq() {
    return seq;
  }

  /** One of {@code overflow}, {@code expired} and {@code reset}. */
  public @NotNull String getReason() {
    return reason;
  }

  @Override
  public @NotNull String toString() {
    return "Gap(seq=" + seq + ", reason=" + reason + ")";
  }
}
