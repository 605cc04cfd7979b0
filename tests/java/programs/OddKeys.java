package programs;

import java.io.File;
import java.io.IOException;
import java.util.List;
import ramen.client.FileStorage;
import ramen.client.Storage;

/** Writes, reads and removes keys that would make bad file names. */
public final class OddKeys {
  private OddKeys() {
  }

  public static void main(String[] args) throws IOException {
    File directory = new File(args[0]);
    Storage storage = new FileStorage(directory);
    List<String> keys = List.of("../outside", "", "a\0b", "long".repeat(500), "日本");
    boolean kept = true;
    for (String key : keys) {
      kept &= storage.get(key) == null;
      storage.set(key, "an earlier value");
      storage.set(key, key);
      kept &= key.equals(new FileStorage(directory).get(key));
    }
    System.out.println("kept: " + kept + "\nfiles: " + directory.list().length);
    for (String key : keys) {
      storage.remove(key);
      storage.remove(key);
    }
    System.out.println("files: " + directory.list().length);
  }
}
