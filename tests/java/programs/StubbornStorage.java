package programs;

import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import ramen.client.RamenClient;
import ramen.client.RamenException;
import ramen.client.Storage;

/** Signs out twice, with a storage that cannot erase the first time. It waits for its input in between. */
public final class StubbornStorage {
  private StubbornStorage() {
  }

  public static void main(String[] args) throws Exception {
    Map<String, String> records = new ConcurrentHashMap<>();
    AtomicBoolean broken = new AtomicBoolean(true);
    RamenClient client = RamenClient.builder(args[0]).user("alice").storage(new Storage() {
      @Override
      public String get(String key) {
        return records.get(key);
      }

      @Override
      public void set(String key, String value) {
        records.put(key, value);
      }

      @Override
      public void remove(String key) throws IOException {
        if (broken.get()) {
          throw new IOException("read only");
        }
        records.remove(key);
      }
    }).build();
    client.connect();
    Wait.untilOpen(client);
    try {
      client.signOut().get();
    } catch (ExecutionException failure) {
      System.out.println(((RamenException) failure.getCause()).getCode());
    }
    System.out.println("left: " + records.keySet());
    System.in.read();
    broken.set(false);
    client.signOut().get();
    System.out.println("left: " + records.keySet());
  }
}
