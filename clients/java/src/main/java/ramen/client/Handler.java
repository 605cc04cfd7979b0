package ramen.client;

import org.jetbrains.annotations.NotNull;

/**
 * The app's code for a message, a gap or a withdrawal.
 *
 * @param <T> what it handles
 */
public interface Handler<T> {
  /** Does the whole work before it returns, since the ack follows. If it throws, the value comes again. */
  void handle(@NotNull T value) throws Exception;
}
