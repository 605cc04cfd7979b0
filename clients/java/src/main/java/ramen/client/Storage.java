package ramen.client;

import java.io.IOException;
import org.jetbrains.annotations.NotNull;
import org.jetbrains.annotations.Nullable;

/**
 * Keeps a client's progress across restarts. A client calls it from its own thread, one call at a time, and does
 * nothing else meanwhile.
 */
public interface Storage {
  /** Gives the key's value, or null if it has none. */
  @Nullable String get(@NotNull String key) throws IOException;

  /** Replaces the key's value, wholly or not at all. Once this returns, the value must survive the process. */
  void set(@NotNull String key, @NotNull String value) throws IOException;

  /** Removes the key, if it is there. */
  void remove(@NotNull String key) throws IOException;
}
