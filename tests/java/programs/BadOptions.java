package programs;

import java.util.List;
import ramen.client.RamenClient;

/** Prints why each of some options is refused. */
public final class BadOptions {
  private BadOptions() {
  }

  public static void main(String[] args) {
    RamenClient.Builder builder = RamenClient.builder("http://localhost");
    List<Runnable> mistakes = List.of(
        () -> RamenClient.builder("ws://localhost"),
        builder::build,
        () -> builder.token("secret\r\nX-Other: header"),
        () -> builder.silenceMillis(0),
        () -> builder.ackIntervalMillis(-1));
    for (Runnable mistake : mistakes) {
      try {
        mistake.run();
      } catch (IllegalArgumentException | IllegalStateException refusal) {
        System.out.println(refusal.getMessage());
      }
    }
  }
}
