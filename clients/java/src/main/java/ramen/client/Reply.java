package ramen.client;

/**
 * Takes an outcome, once and on the loop.
 *
 * @param <T> the result
 */
interface Reply<T> {
  /** The value counts only if the error is null. */
  void done(T value, RamenException error);
}
