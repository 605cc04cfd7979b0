package programs;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import ramen.client.Pending;
import ramen.client.RamenClient;

/** Waits for a subscription from inside a handler. */
public final class WaitingHandler {
  private WaitingHandler() {
  }

  public static void main(String[] args) {
    RamenClient.Builder builder = RamenClient.builder(args[0]).user("alice");
    run(builder.device("usual").build());
    run(builder.device("direct").executor(Runnable::run).build());
  }

  private static void run(RamenClient client) {
    CompletableFuture<Object> outcome = new CompletableFuture<>();
    client.onMessage(message -> {
      try {
        CompletableFuture<List<String>> told = new CompletableFuture<>();
        Pending<List<String>> pending = client.subscribe("news");
        pending.whenDone(Runnable::run, (topics, error) -> told.complete(topics));
        pending.get();
        outcome.complete(told.get());
      } catch (IllegalStateException refusal) {
        outcome.complete(refusal.getClass().getSimpleName());
      }
    });
    client.connect();
    System.out.println(client.getDevice() + ": " + outcome.join());
    client.close();
  }
}
