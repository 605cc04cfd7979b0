package programs;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import ramen.client.RamenClient;

/** Runs the client's callbacks on main, as an Android app may, and stops it with the second message in that queue. */
public final class QueuedMessage {
  private QueuedMessage() {
  }

  public static void main(String[] args) throws Exception {
    BlockingQueue<Runnable> queue = new LinkedBlockingQueue<>();
    RamenClient client = RamenClient.builder(args[0]).user("alice").executor(queue::add).build();
    List<String> handled = new ArrayList<>();
    client.onMessage(message -> {
      handled.add(message.getJson());
      System.out.println("handled " + message.getJson());
    });
    client.connect();
    while (handled.isEmpty()) {
      queue.take().run();
    }
    // The first task hands the handler's call to the executor, and the second is that call.
    queue.take().run();
    Runnable call = queue.take();
    RamenClient.class.getMethod(args[1]).invoke(client);
    call.run();
    System.out.println("stopped");

    client.connect();
    client.enterForeground();
    while (handled.size() < 2) {
      queue.take().run();
    }
    client.close();
  }
}
