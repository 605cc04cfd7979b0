package programs;

import ramen.client.Publication;
import ramen.client.RamenClient;

/** Handles a message, and closes at the end of its input, with an ack and a publication unanswered. */
public final class CloseOnDeadLink {
  private CloseOnDeadLink() {
  }

  public static void main(String[] args) throws Exception {
    RamenClient client = RamenClient.builder(args[0]).user("alice").build();
    client.onMessage(message -> System.out.println("handled"));
    client.connect();
    System.in.read();
    client.publish(Publication.json("news", "1"));
    client.close();
    long closedAt = System.nanoTime();
    Runtime.getRuntime().addShutdownHook(
        new Thread(() -> System.out.println((System.nanoTime() - closedAt) / 1_000_000)));
  }
}
