package programs;

import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import ramen.client.RamenClient;

/** Starts again from the first of two handlers, and ends at the message "end". It takes a URL and two tokens. */
public final class RestartInHandler {
  private RestartInHandler() {
  }

  public static void main(String[] args) throws Exception {
    BlockingQueue<Runnable> queue = new LinkedBlockingQueue<>();
    BlockingQueue<String> tokens = new LinkedBlockingQueue<>(List.of(args[1]));
    RamenClient client = RamenClient.builder(args[0]).tokenProvider(tokens::take).executor(queue::add).build();
    AtomicInteger calls = new AtomicInteger();
    AtomicBoolean ended = new AtomicBoolean();
    client.onMessage(message -> {
      System.out.println("first " + message.getJson());
      if (calls.incrementAndGet() == 1) {
        client.disconnect();
        client.connect();
      }
    });
    client.onMessage(message -> {
      System.out.println("second " + message.getJson());
      ended.set(message.getJson().equals("\"end\""));
    });
    client.connect();
    while (calls.get() == 0) {
      queue.take().run();
    }
    // Only now, so that the client learns of the handler's return before it learns who the user is.
    tokens.add(args[2]);
    while (!ended.get()) {
      queue.take().run();
    }
    client.close();
  }
}
