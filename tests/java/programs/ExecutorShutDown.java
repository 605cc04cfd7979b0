package programs;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import ramen.client.RamenClient;

/** Shuts its executor down at the first message, and never closes the client. */
public final class ExecutorShutDown {
  private ExecutorShutDown() {
  }

  public static void main(String[] args) {
    ExecutorService executor = Executors.newSingleThreadExecutor();
    RamenClient client = RamenClient.builder(args[0]).user("alice").executor(executor).build();
    client.onMessage(message -> {
      System.out.println("handled " + message.getJson());
      executor.shutdown();
    });
    client.connect();
  }
}
