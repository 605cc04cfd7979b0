package ramen.client;

import java.util.concurrent.Future;

/** At most one task that is due later on the loop. */
final class Alarm {
  private final Loop loop;
  private Future<?> due;

  Alarm(Loop loop) {
    this.loop = loop;
  }

  /** Replaces the task that was due. */
  void set(long delayMillis, Runnable task) {
    cancel();
    due = loop.schedule(delayMillis, () -> {
      due = null;
      task.run();
    });
  }

  void cancel() {
    if (due != null) {
      due.cancel(false);
      due = null;
    }
  }

  boolean isSet() {
    return due != null;
  }
}
