package ramen.client;

import java.util.ArrayDeque;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.Executor;

/** One listener to a topic's presence. Any thread may use it. */
final class Watcher {
  /** A listener that is this many lists behind skips the oldest, which the later ones make needless. */
  private static final int MOST_WAITING = 16;

  private final Listener<List<String>> listener;
  private final Queue<List<String>> waiting = new ArrayDeque<>();
  private volatile boolean stopped;

  Watcher(Listener<List<String>> listener) {
    this.listener = Objects.requireNonNull(listener, "listener");
  }

  void tell(List<String> users, Executor executor) {
    synchronized (waiting) {
      waiting.add(users);
      if (waiting.size() > MOST_WAITING) {
        waiting.remove();
        return;
      }
    }
    executor.execute(this::tellNext);
  }

  void stop() {
    stopped = true;
  }

  private void tellNext() {
    List<String> users;
    synchronized (waiting) {
      users = waiting.remove();
    }
    if (!stopped) {
      listener.accept(users);
    }
  }
}
