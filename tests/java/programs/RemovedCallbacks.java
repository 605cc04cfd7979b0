package programs;

import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import ramen.client.RamenClient;
import ramen.client.Registration;

/** Removes a listener from the one before it, and a handler whose call is queued. It may add another handler. */
public final class RemovedCallbacks {
  private RemovedCallbacks() {
  }

  public static void main(String[] args) throws Exception {
    BlockingQueue<Runnable> queue = new LinkedBlockingQueue<>();
    RamenClient client = RamenClient.builder(args[0]).user("alice").executor(queue::add).build();
    AtomicReference<Registration> listener = new AtomicReference<>();
    client.onState((state, cause) -> listener.get().remove());
    listener.set(client.onState((state, cause) -> System.out.println("the removed listener")));
    AtomicBoolean handled = new AtomicBoolean();
    Registration handler = client.onMessage(message -> {
      System.out.println("old " + message.getJson());
      handled.set(true);
    });
    client.connect();
    while (!handled.get()) {
      queue.take().run();
    }
    // The first task hands the handler's call to the executor, and the second is that call.
    queue.take().run();
    Runnable call = queue.take();
    if (args[1].equals("replace")) {
      client.onMessage(message -> System.out.println("new " + message.getJson()));
    } else if (args[1].equals("disconnect")) {
      client.disconnect();
    }
    handler.remove();
    call.run();
    System.out.println("ran");
    System.in.read();
    client.close();
  }
}
