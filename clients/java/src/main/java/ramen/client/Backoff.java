package ramen.client;

/** Pauses that double, each cut short at random so that clients which failed together do not return together. */
final class Backoff {
  private static final long FIRST_MILLIS = 1000;
  private static final long LONGEST_MILLIS = 20_000;

  private long ceilingMillis = FIRST_MILLIS;

  /** The pause after this failure, on top of what the server asked for. */
  long pauseAfter(RamenException failure) {
    long pause = (long) (ceilingMillis * (0.1 + 0.9 * Math.random()));
    ceilingMillis = Math.min(2 * ceilingMillis, LONGEST_MILLIS);
    return failure.retryMillis() + pause;
  }

  void reset() {
    ceilingMillis = FIRST_MILLIS;
  }
}
