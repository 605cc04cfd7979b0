package ramen.client;

import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** At most one task that is due later on the loop. */
final class Alarm {
  private final Loop loop;
  private Future<?> due;
  private int cancels;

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

  /** Like {@link #set}, for a call's timeout. It keeps a JVM from exiting only for the start of the wait. */
  void setTimeout(long delayMillis, Runnable task) {
    long held = Math.min(delayMillis, Threads.LINGER_MILLIS);
    set(held, () -> {
      int before = cancels;
      due = Threads.TIMER.schedule(() -> loop.post(() -> {
        if (cancels == before) {
          due = null;
          task.run();
        }
      }), delayMillis - held, TimeUnit.MILLISECONDS);
    });
  }

  void cancel() {
    cancels++;
    if (due != null) {
      due.cancel(false);
      due = null;
    }
  }

  boolean isSet() {
    return due != null;
  }
}
