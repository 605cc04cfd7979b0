package ramen.client;

import org.jetbrains.annotations.NotNull;

/** Gets a JWT for whoever is signed in, usually from the app's backend. */
public interface TokenProvider {
  /**
   * Gives a new token. It runs on a thread of its own and may block; the thread is interrupted once the answer is no
   * longer wanted.
   */
  @NotNull String getToken() throws Exception;
}
