package ramen.client;

import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** The one thread that a client's state belongs to. The other classes run on it, unless they say otherwise. */
final class Loop {
  private final ScheduledThreadPoolExecutor executor =
      new ScheduledThreadPoolExecutor(1, task -> Threads.create("ramen-client", false, task));
  private volatile Thread busyThread;

  Loop() {
    executor.setRemoveOnCancelPolicy(true);
    executor.setKeepAliveTime(Threads.IDLE_MILLIS, TimeUnit.MILLISECONDS);
    keepAlive(false);
  }

  /** Runs the task after those posted before it. Any thread may call this. */
  void post(Runnable task) {
    schedule(0, task);
  }

  Future<?> schedule(long delayMillis, Runnable task) {
    return executor.schedule(() -> {
      busyThread = Thread.currentThread();
      Log.guarded(task);
    }, delayMillis, TimeUnit.MILLISECONDS);
  }

  /** Sets whether the thread stays while it has nothing to do, and so keeps a JVM from exiting. */
  void keepAlive(boolean alive) {
    executor.allowCoreThreadTimeOut(!alive);
  }

  boolean isCurrent() {
    return Thread.currentThread() == busyThread;
  }
}
