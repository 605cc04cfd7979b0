package programs;

import java.util.function.BooleanSupplier;
import ramen.client.RamenClient;
import ramen.client.State;

final class Wait {
  private Wait() {
  }

  /** The test that started the program has the deadline. */
  static void until(BooleanSupplier condition) throws InterruptedException {
    while (!condition.getAsBoolean()) {
      Thread.sleep(5);
    }
  }

  static void untilOpen(RamenClient client) throws InterruptedException {
    until(() -> client.getState() == State.OPEN);
  }
}
