package programs;

import java.util.List;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import ramen.client.Pending;
import ramen.client.RamenClient;
import ramen.client.State;

/** Has its executor refuse one task, and connects again. It takes a URL, and "handler" or "watcher". */
public final class RefusedOnce {
  private RefusedOnce() {
  }

  public static void main(String[] args) throws Exception {
    BlockingQueue<Runnable> queue = new LinkedBlockingQueue<>();
    AtomicBoolean refuse = new AtomicBoolean();
    RamenClient client = RamenClient.builder(args[0]).user("alice").topics("room").executor(task -> {
      if (refuse.getAndSet(false)) {
        throw new RejectedExecutionException();
      }
      queue.add(task);
    }).build();
    BlockingQueue<Object> told = new LinkedBlockingQueue<>();
    if (args[1].equals("handler")) {
      client.onMessage(message -> {
        told.add(message.getJson());
        if (told.size() == 1) {
          refuse.set(true);
          client.networkChanged();
          connectAgain(client);
          // As a pool would, while this handler runs.
          Pending<?> subscribed = client.subscribe("other");
          runUntil(queue, subscribed::isDone);
          told.add("returned");
        }
      });
      client.connect();
      runUntil(queue, () -> told.contains("1"));
    } else {
      AtomicBoolean listed = new AtomicBoolean();
      client.watchPresence("room", users -> listed.set(!users.isEmpty()));
      client.connect();
      runUntil(queue, listed::get);
      refuse.set(true);
      client.watchPresence("room", told::add);
      connectAgain(client);
      runUntil(queue, () -> !told.isEmpty());
    }
    System.out.println(told.peek() instanceof List ? told.peek() : told);
    client.close();
  }

  private static void connectAgain(RamenClient client) throws InterruptedException {
    Wait.until(() -> client.getState() == State.CLOSED);
    client.connect();
  }

  private static void runUntil(Queue<Runnable> queue, BooleanSupplier condition) throws InterruptedException {
    Wait.until(() -> {
      for (Runnable task = queue.poll(); task != null; task = queue.poll()) {
        task.run();
      }
      return condition.getAsBoolean();
    });
  }
}
