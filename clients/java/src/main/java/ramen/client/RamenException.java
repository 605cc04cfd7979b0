package ramen.client;

import org.jetbrains.annotations.NotNull;
import org.jetbrains.annotations.Nullable;

/** Any failure that the client reports: the gateway's, the network's or the app's own. */
public final class RamenException extends Exception {
  private static final long serialVersionUID = 1L;

  private final String code;
  private final int status;
  private final String topic;
  private final boolean permanent;
  private final long retryMillis;

  private RamenException(
      String code, String message, Throwable cause, int status, String topic, boolean permanent, long retryMillis) {
    super(message, cause);
    this.code = code;
    this.status = status;
    this.topic = topic;
    this.permanent = permanent;
    this.retryMillis = retryMillis;
  }

  static RamenException temporary(String code, String message) {
    return temporary(code, message, null);
  }

  static RamenException temporary(String code, String message, Throwable cause) {
    return new RamenException(code, message, cause, 0, null, false, 0);
  }

  static RamenException permanent(String code, String message) {
    return new RamenException(code, message, null, 0, null, true, 0);
  }

  /** What a server said. The status is 0 for a frame. */
  static RamenException answered(String code, String message, int status, boolean permanent, long retryMillis) {
    return new RamenException(code, message, null, status, null, permanent, retryMillis);
  }

  static RamenException network(Throwable cause) {
    return temporary("network", "the connection to the gateway failed", cause);
  }

  static RamenException closed() {
    return permanent("closed", "the client was closed");
  }

  static RamenException userChanged() {
    return permanent("user_changed", "the token is another user's; connect again to serve that user");
  }

  /** The same failure, as one that concerns a topic. */
  RamenException about(String subject) {
    return new RamenException(code, getMessage(), getCause(), status, subject, permanent, retryMillis);
  }

  /** The same failure under another name, with this one as its cause. */
  RamenException explainedAs(String newCode, String message) {
    return new RamenException(newCode, message, this, status, topic, permanent, retryMillis);
  }

  boolean is(String someCode) {
    return code.equals(someCode);
  }

  /** The least pause that the server asked for before another try. */
  long retryMillis() {
    return retryMillis;
  }

  /** The gateway's error code or reason for ending a stream, or one of the client's own. */
  public @NotNull String getCode() {
    return code;
  }

  /** The HTTP status, or 0 if there was none. */
  public int getStatus() {
    return status;
  }

  /** The topic that it concerns, if it concerns one. */
  public @Nullable String getTopic() {
    return topic;
  }

  /** Whether trying again would be of no use. */
  public boolean isPermanent() {
    return permanent;
  }

  @Override
  public @NotNull String toString() {
    return "RamenException(" + code + "): " + getMessage();
  }
}
