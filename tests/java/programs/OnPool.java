package programs;

import java.util.Set;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import ramen.client.RamenClient;
import ramen.client.Storage;

/** Handles messages on a pool, and notes which of the app's callbacks run there. */
public final class OnPool implements Storage {
  private final Set<String> onPool = new ConcurrentSkipListSet<>();

  public static void main(String[] args) throws InterruptedException {
    new OnPool().run(args[0], args[1], Integer.parseInt(args[2]));
  }

  private void run(String url, String token, int count) throws InterruptedException {
    ExecutorService pool = Executors.newFixedThreadPool(8, task -> new Thread(task, "pool"));
    RamenClient client = RamenClient.builder(url).executor(pool).storage(this).tokenProvider(() -> {
      note("token");
      return token;
    }).build();
    AtomicInteger running = new AtomicInteger();
    AtomicInteger mostAtOnce = new AtomicInteger();
    AtomicInteger handled = new AtomicInteger();
    AtomicBoolean inOrder = new AtomicBoolean(true);
    client.onState((state, cause) -> note("state"));
    client.onMessage(message -> {
      note("handler");
      mostAtOnce.accumulateAndGet(running.incrementAndGet(), Math::max);
      Thread.sleep(1);
      inOrder.compareAndSet(true, message.getJson().equals(handled.toString()));
      running.decrementAndGet();
      handled.incrementAndGet();
    });
    client.connect();
    Wait.until(() -> handled.get() == count);
    client.disconnect().whenDone((value, error) -> {
      note("whenDone");
      System.out.println("in order: " + inOrder + "\nmost at once: " + mostAtOnce + "\non the pool: " + onPool);
      pool.shutdown();
    });
  }

  private void note(String what) {
    if (Thread.currentThread().getName().equals("pool")) {
      onPool.add(what);
    }
  }

  @Override
  public String get(String key) {
    note("storage");
    return null;
  }

  @Override
  public void set(String key, String value) {
    note("storage");
  }

  @Override
  public void remove(String key) {
    note("storage");
  }
}
