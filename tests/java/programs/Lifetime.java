package programs;

import ramen.client.RamenClient;
import ramen.client.Transport;

/** Leaves main with a client connected, and closes that at its first message. */
public final class Lifetime {
  private Lifetime() {
  }

  public static void main(String[] args) throws InterruptedException {
    RamenClient client = RamenClient.builder(args[0]).user("alice").transport(Transport.valueOf(args[1])).build();
    client.onMessage(message -> {
      client.close();
      System.out.println("closed");
    });
    client.connect();
    Wait.untilOpen(client);
    Wait.until(() -> Thread.getAllStackTraces().keySet().stream().noneMatch(Lifetime::isForCallbacks));
    System.out.println("idle");
  }

  private static boolean isForCallbacks(Thread thread) {
    return thread.getName().equals("ramen-callbacks");
  }
}
