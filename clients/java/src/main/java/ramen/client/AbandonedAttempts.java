package ramen.client;

import java.util.ArrayDeque;
import java.util.Deque;

/** The requests for a stream that the client gave up. Each may yet reach the gateway, and replace a later stream. */
final class AbandonedAttempts {
  private static final long LIFE_MILLIS = 120_000;

  private final Deque<Stopwatch> ages = new ArrayDeque<>();

  /** Notes a connection that has ended, if it is one of them. */
  void note(Connection ended, RamenException cause) {
    if (ended.awaitsHello() && (cause.is("silence") || cause.is("woken") || cause.is("closed"))) {
      dropOld();
      ages.add(new Stopwatch());
    }
  }

  /** Uses one up, and answers whether there was one. */
  boolean take() {
    dropOld();
    if (ages.isEmpty()) {
      return false;
    }
    ages.remove();
    return true;
  }

  private void dropOld() {
    while (!ages.isEmpty() && ages.peek().elapsedMillis() > LIFE_MILLIS) {
      ages.remove();
    }
  }
}
