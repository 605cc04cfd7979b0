package ramen.client;

import java.util.logging.Level;
import java.util.logging.Logger;

/** Where failures go that nobody else can be told of. Android sends this logger to logcat. */
final class Log {
  private static final Logger LOGGER = Logger.getLogger("ramen.client");

  private Log() {
  }

  static void warn(String message, Throwable cause) {
    LOGGER.log(Level.WARNING, message, cause);
  }

  /** Runs code whose failure must not stop the client. */
  static void guarded(Runnable code) {
    try {
      code.run();
    } catch (Throwable failure) {
      warn("a callback threw", failure);
    }
  }
}
