package programs;

import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ExecutionException;
import ramen.client.RamenClient;
import ramen.client.RamenException;
import ramen.client.State;

/** Signs out from its first message's handler, once its stream has ended. It takes a URL and two tokens. */
public final class SignOutInHandler {
  private SignOutInHandler() {
  }

  public static void main(String[] args) {
    Queue<String> tokens = new ArrayDeque<>(List.of(args[1], args[2]));
    RamenClient client = RamenClient.builder(args[0]).tokenProvider(tokens::remove).build();
    client.onMessage(message -> {
      System.out.println("handling");
      Wait.until(() -> client.getState() == State.CLOSED);
      try {
        client.signOut().get();
        System.out.println("signed out");
      } catch (ExecutionException failure) {
        System.out.println("HTTP " + ((RamenException) failure.getCause()).getStatus());
      }
    });
    client.connect();
  }
}
