package programs;

import java.io.IOException;
import ramen.client.RamenClient;

/** Signs out from a handler, which throws once that is done. */
public final class LateThrow {
  private LateThrow() {
  }

  public static void main(String[] args) throws Exception {
    RamenClient client = RamenClient.builder(args[0]).user("alice").build();
    client.onError(error -> System.out.println(error.getCode()));
    client.onMessage(message -> {
      client.signOut().get();
      throw new IOException("the database is closed");
    });
    client.connect();
  }
}
