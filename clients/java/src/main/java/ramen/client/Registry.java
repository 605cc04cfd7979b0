package ramen.client;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * The app's handlers or listeners of one kind. Any thread may use it.
 *
 * @param <T> the kind
 */
final class Registry<T> {
  private final List<Entry<T>> entries = new CopyOnWriteArrayList<>();

  Registration add(T callback) {
    Entry<T> entry = new Entry<>(Objects.requireNonNull(callback, "callback"));
    entries.add(entry);
    return () -> {
      entry.removed = true;
      entries.remove(entry);
    };
  }

  boolean isEmpty() {
    return entries.isEmpty();
  }

  /** A copy, in the order of adding. */
  List<Entry<T>> all() {
    return new ArrayList<>(entries);
  }

  /** Makes a call of each that is still there when its turn comes, whatever the others throw. */
  void callEach(Listener<T> call) {
    for (Entry<T> entry : entries) {
      if (!entry.removed) {
        Log.guarded(() -> call.accept(entry.callback));
      }
    }
  }

  /**
   * One registration of a callback.
   *
   * @param <T> the kind
   */
  static final class Entry<T> {
    final T callback;
    volatile boolean removed;

    Entry(T callback) {
      this.callback = callback;
    }
  }
}
