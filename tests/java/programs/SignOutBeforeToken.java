package programs;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import ramen.client.RamenClient;

/** Serves one user, and signs out while the next one's token is awaited. It takes a URL and two tokens. */
public final class SignOutBeforeToken {
  private SignOutBeforeToken() {
  }

  public static void main(String[] args) throws Exception {
    AtomicInteger calls = new AtomicInteger();
    RamenClient client = RamenClient.builder(args[0]).tokenProvider(() -> {
      int call = calls.incrementAndGet();
      if (call == 2) {
        new CountDownLatch(1).await();
      }
      return call == 1 ? args[1] : args[2];
    }).build();
    client.connect();
    Wait.untilOpen(client);
    client.disconnect().get();
    client.connect();
    Wait.until(() -> calls.get() == 2);
    client.signOut().get();
  }
}
