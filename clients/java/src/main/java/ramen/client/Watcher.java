package ramen.client;

import java.util.List;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;

/** One listener to a topic's presence. Any thread may use it. */
final class Watcher {
  private final Listener<List<String>> listener;
  /** The list that waits for the executor. A newer one replaces it, so a slow listener costs no memory. */
  private final AtomicReference<List<String>> untold = new AtomicReference<>();
  private volatile boolean stopped;

  Watcher(Listener<List<String>> listener) {
    this.listener = Objects.requireNonNull(listener, "listener");
  }

  void tell(List<String> users, Executor executor) {
    if (untold.getAndSet(users) == null) {
      executor.execute(() -> {
        List<String> latest = untold.getAndSet(null);
        if (!stopped) {
          listener.accept(latest);
        }
      });
    }
  }

  void stop() {
    stopped = true;
  }
}
