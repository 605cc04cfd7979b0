package ramen.client;

import org.jetbrains.annotations.NotNull;

/**
 * The app's code for news that needs no ack.
 *
 * @param <T> what it is told
 */
public interface Listener<T> {
  /** Takes the news. What it throws is logged. */
  void accept(@NotNull T value);
}
