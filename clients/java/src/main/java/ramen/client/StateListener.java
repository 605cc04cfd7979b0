package ramen.client;

import org.jetbrains.annotations.NotNull;
import org.jetbrains.annotations.Nullable;

/** The app's code for changes of state. */
public interface StateListener {
  /** Takes the new state, and the error that ended the connection if one did. What it throws is logged. */
  void accept(@NotNull State state, @Nullable RamenException cause);
}
