package programs;

import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import okhttp3.OkHttpClient;
import ramen.client.RamenClient;
import ramen.client.RamenException;
import ramen.client.Transport;

/** Connects and publishes through an interceptor that throws at first. It takes a URL and a transport. */
public final class ThrowingInterceptor {
  private ThrowingInterceptor() {
  }

  public static void main(String[] args) throws Exception {
    AtomicBoolean broken = new AtomicBoolean(true);
    OkHttpClient http = new OkHttpClient.Builder().addInterceptor(chain -> {
      if (broken.get() && chain.request().method().equals("GET")) {
        throw new IllegalStateException("not signed in");
      } else if (broken.get()) {
        throw new NoClassDefFoundError("a library");
      }
      return chain.proceed(chain.request());
    }).build();
    RamenClient client =
        RamenClient.builder(args[0]).user("alice").transport(Transport.valueOf(args[1])).httpClient(http).build();
    try {
      client.subscribe("news").get();
    } catch (ExecutionException failure) {
      System.out.println(describe((RamenException) failure.getCause()));
    }
    client.onError(error -> {
      System.out.println(describe(error));
      broken.set(false);
    });
    client.connect();
    Wait.untilOpen(client);
    client.close();
  }

  private static String describe(RamenException error) {
    Throwable root = error;
    while (root.getCause() != null) {
      root = root.getCause();
    }
    return error.getCode() + ": " + root.getMessage();
  }
}
