package ramen.client;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.Executor;

/** Runs tasks on the app's executor in order and one at a time, even if that is a pool. Any thread may use it. */
final class Lane implements Executor {
  private final Queue<Runnable> tasks = new ArrayDeque<>();
  private final Executor executor;
  private final Listener<Throwable> onRejected;
  private boolean busy;

  /** If the executor refuses a task, the listener is told, and the tasks wait until it takes a later one. */
  Lane(Executor executor, Listener<Throwable> onRejected) {
    this.executor = executor;
    this.onRejected = onRejected;
  }

  @Override
  public void execute(Runnable task) {
    synchronized (tasks) {
      tasks.add(task);
      if (busy) {
        return;
      }
      busy = true;
    }
    try {
      executor.execute(this::drain);
    } catch (Throwable refusal) {
      synchronized (tasks) {
        busy = false;
      }
      onRejected.accept(refusal);
    }
  }

  private void drain() {
    for (Runnable task = next(); task != null; task = next()) {
      Log.guarded(task);
    }
  }

  private Runnable next() {
    synchronized (tasks) {
      busy = !tasks.isEmpty();
      return tasks.poll();
    }
  }
}
