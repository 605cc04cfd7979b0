package programs;

import java.io.File;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import ramen.client.FileStorage;
import ramen.client.RamenClient;

/** Prints its topics at a message, and its errors over two streams. It takes a URL, a token, a folder, topics. */
public final class ManyTopics {
  private ManyTopics() {
  }

  public static void main(String[] args) throws Exception {
    RamenClient client = RamenClient.builder(args[0]).token(args[1]).storage(new FileStorage(new File(args[2])))
        .topics(Arrays.copyOfRange(args, 3, args.length)).build();
    client.onError(error -> System.out.println(error.getCode() + " " + error.getTopic()));
    BlockingQueue<List<String>> held = new LinkedBlockingQueue<>();
    client.onMessage(message -> held.add(client.getTopics()));
    client.connect();
    System.out.println(held.take());
    client.disconnect().get();
    client.connect();
    Wait.untilOpen(client);
    client.subscribe(args[3]).get();
    client.close();
  }
}
