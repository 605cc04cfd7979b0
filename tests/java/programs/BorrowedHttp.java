package programs;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.Response;
import ramen.client.RamenClient;
import ramen.client.State;
import ramen.client.Transport;

/** Runs more streams than OkHttp allows for one host, on a client whose timeouts no stream could survive. */
public final class BorrowedHttp {
  private BorrowedHttp() {
  }

  public static void main(String[] args) throws Exception {
    AtomicBoolean intercepted = new AtomicBoolean();
    OkHttpClient http = new OkHttpClient.Builder()
        .readTimeout(1, TimeUnit.MILLISECONDS)
        .callTimeout(1, TimeUnit.MILLISECONDS)
        .addInterceptor(chain -> {
          intercepted.set(true);
          return chain.proceed(chain.request());
        })
        .build();
    List<RamenClient> clients = new ArrayList<>();
    for (int i = 0; i < 8; i++) {
      RamenClient client = RamenClient.builder(args[0])
          .transport(Transport.valueOf(args[1])).token(args[2]).device("device " + i).httpClient(http).build();
      client.connect();
      client.subscribe("news").get();
      clients.add(client);
    }
    System.out.println("open streams: " + clients.stream().filter(each -> each.getState() == State.OPEN).count());
    System.out.println("intercepted: " + intercepted);
    clients.forEach(RamenClient::close);

    OkHttpClient patient = http.newBuilder().readTimeout(0, TimeUnit.SECONDS).callTimeout(0, TimeUnit.SECONDS).build();
    Request health = new Request.Builder().url(args[0] + "/healthz").build();
    ExecutorService threads = http.dispatcher().executorService();
    try (Response response = threads.submit(() -> patient.newCall(health).execute()).get()) {
      System.out.println("the app's own call: " + response.code());
    }
    threads.shutdown();
  }
}
