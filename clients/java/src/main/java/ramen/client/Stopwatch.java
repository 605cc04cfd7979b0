package ramen.client;

import java.util.concurrent.TimeUnit;

/** The time since it was made. */
final class Stopwatch {
  private final long startNanos = System.nanoTime();
  private final long startMillis = System.currentTimeMillis();

  /** By the clock of timers, which nobody can set, but which stands still while a phone is in deep sleep. */
  long awakeMillis() {
    return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos);
  }

  /** With any sleep. It is too much if the date has been set forward, so use it where early is safe and late is not. */
  long elapsedMillis() {
    return Math.max(awakeMillis(), System.currentTimeMillis() - startMillis);
  }
}
