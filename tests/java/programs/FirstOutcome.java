package programs;

import java.io.File;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import ramen.client.FileStorage;
import ramen.client.RamenClient;
import ramen.client.State;
import ramen.client.Transport;

/** Prints how its first attempt ends, and any error of a topic. It takes a URL, a transport, a folder and a topic. */
public final class FirstOutcome {
  private FirstOutcome() {
  }

  public static void main(String[] args) throws Exception {
    RamenClient.Builder builder = RamenClient.builder(args[0]).user("alice");
    if (!args[1].equals("any")) {
      builder.transport(Transport.valueOf(args[1]));
    }
    if (args.length > 3) {
      builder.topics(URLDecoder.decode(args[3], StandardCharsets.UTF_8));
    }
    RamenClient client = builder.storage(new FileStorage(new File(args[2]))).build();
    CompletableFuture<String> outcome = new CompletableFuture<>();
    client.onError(error -> {
      if (error.getTopic() != null) {
        System.out.println(error);
      }
    });
    client.onState((state, cause) -> {
      if (state == State.OPEN) {
        outcome.complete("OPEN " + client.getTransport() + " " + encode(client.getTopics()));
      } else if (state != State.CONNECTING && cause != null) {
        outcome.complete(state + " " + cause.getCode() + ": " + cause.getCause());
      }
    });
    client.connect();
    System.out.println(outcome.join());
    if (client.getState() == State.CLOSED) {
      // A change of topic saves the progress, even after a refusal.
      client.unsubscribe("other").get();
    }
    client.close();
  }

  /** Keeps the output the same in any locale. */
  private static List<String> encode(List<String> topics) {
    List<String> encoded = new ArrayList<>();
    topics.forEach(topic -> encoded.add(URLEncoder.encode(topic, StandardCharsets.UTF_8)));
    return encoded;
  }
}
