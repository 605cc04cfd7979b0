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
    return () -> entries.remove(entry);
  }

  /** A copy, in the order of adding. */
  List<T> all() {
    List<T> all = new ArrayList<>();
    for (Entry<T> entry : entries) {
      all.add(entry.callback);
    }
    return all;
  }

  /** Tells apart two registrations of one callback. */
  private static final class Entry<T> {
    final T callback;

    Entry(T callback) {
      this.callback = callback;
    }
  }
}
