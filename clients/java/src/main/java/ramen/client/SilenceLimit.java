package ramen.client;

/**
 * How long a link may be silent. A WebSocket shows nothing of a message until it is whole, so a slow one looks dead.
 * Each that is given up therefore doubles the next one's time, until frames come steadily again.
 */
final class SilenceLimit {
  private static final long DEFAULT_MILLIS = 7000;
  private static final long HEARTBEAT_MARGIN_MILLIS = 3000;

  private final boolean fixed;
  private long usualMillis;
  private long socketFactor = 1;
  private Stopwatch steady = new Stopwatch();

  /** With 0, the limit follows the gateway's heartbeat. */
  SilenceLimit(long optionMillis) {
    fixed = optionMillis > 0;
    usualMillis = fixed ? optionMillis : DEFAULT_MILLIS;
  }

  long millis(boolean openSocket) {
    return openSocket ? socketFactor * usualMillis : usualMillis;
  }

  void opened() {
    steady = new Stopwatch();
  }

  void heartbeatIs(long millis) {
    if (!fixed) {
      usualMillis = Math.max(DEFAULT_MILLIS, millis + HEARTBEAT_MARGIN_MILLIS);
    }
  }

  void heardAfter(long silentMillis) {
    if (silentMillis >= usualMillis) {
      steady = new Stopwatch();
    } else if (steady.awakeMillis() >= usualMillis) {
      socketFactor = 1;
    }
  }

  void socketGivenUp() {
    socketFactor *= 2;
  }
}
