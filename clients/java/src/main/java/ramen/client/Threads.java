package ramen.client;

import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** The client's threads. None needs shutting down: each ends soon after its work does. */
final class Threads {
  /** How long an idle thread that can hold up the JVM's exit lives. */
  static final long IDLE_MILLIS = 200;
  /** How long an unanswered call of a closed client is waited for, by close() and by a JVM that would exit. */
  static final long LINGER_MILLIS = 2000;
  /** For calls that block, which are OkHttp's and a token provider's. These threads never hold up an exit. */
  static final ExecutorService BLOCKING = Executors.newCachedThreadPool(task -> create("ramen-io", true, task));
  /** For waits that must not hold up an exit. */
  static final ScheduledThreadPoolExecutor TIMER = newTimer();

  private Threads() {
  }

  /** Nothing that the task throws goes uncaught, which on Android would end the app. */
  static Thread create(String name, boolean daemon, Runnable task) {
    Thread thread = new Thread(() -> Log.guarded(task), name);
    thread.setDaemon(daemon);
    return thread;
  }

  /** The executor for an app that gives none. */
  static Executor forCallbacks() {
    ThreadPoolExecutor executor = new ThreadPoolExecutor(1, 1, IDLE_MILLIS, TimeUnit.MILLISECONDS,
        new LinkedBlockingQueue<>(), task -> create("ramen-callbacks", false, task));
    executor.allowCoreThreadTimeOut(true);
    return executor;
  }

  private static ScheduledThreadPoolExecutor newTimer() {
    ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(1, task -> create("ramen-timer", true, task));
    timer.setRemoveOnCancelPolicy(true);
    timer.setKeepAliveTime(10, TimeUnit.SECONDS);
    timer.allowCoreThreadTimeOut(true);
    return timer;
  }
}
