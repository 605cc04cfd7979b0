package programs;

import java.util.concurrent.atomic.AtomicInteger;
import ramen.client.RamenClient;
import ramen.client.State;

/** Holds its first message until the client has dropped the stream. */
public final class HeavyBacklog {
  private HeavyBacklog() {
  }

  public static void main(String[] args) throws InterruptedException {
    RamenClient client = RamenClient.builder(args[0]).user("alice").build();
    AtomicInteger handled = new AtomicInteger();
    client.onMessage(message -> {
      Wait.until(() -> handled.get() > 0 || client.getState() == State.WAITING);
      handled.incrementAndGet();
    });
    client.connect();
    Wait.until(() -> handled.get() >= Integer.parseInt(args[1]));
    client.close();
    System.out.println("handled " + handled);
  }
}
