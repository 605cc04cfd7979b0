package ramen.client;

import java.io.IOException;
import java.util.Map;
import org.json.JSONException;
import org.json.JSONObject;

/** The app's storage, if it gave one. A failure is reported once, and the client goes on without that read or write. */
final class Records {
  private final Storage storage;
  private final Events events;
  private boolean reported;

  Records(Storage storage, Events events) {
    this.storage = storage;
    this.events = events;
  }

  boolean areKept() {
    return storage != null;
  }

  /** Gives a record to the reader, if there is one. Answers false if it could not be read or understood. */
  boolean read(String key, Reader reader) {
    return use("read", () -> {
      String text = storage.get(key);
      if (text != null) {
        reader.read(new JSONObject(text));
      }
    }) == null;
  }

  /** Answers whether it was written. */
  boolean write(String key, Map<String, String> fields) {
    return use("saved", () -> storage.set(key, Json.object(fields))) == null;
  }

  /** Answers why it could not be removed, or null. */
  RamenException remove(String key) {
    return use("erased", () -> storage.remove(key));
  }

  private RamenException use(String verb, Access access) {
    try {
      if (areKept()) {
        access.run();
      }
      return null;
    } catch (Throwable failure) {
      RamenException error = RamenException.temporary("storage_failed", "the progress could not be " + verb, failure);
      if (!reported) {
        reported = true;
        events.report(error);
      }
      return error;
    }
  }

  /** Takes a record apart, and throws if it is not whole. */
  interface Reader {
    void read(JSONObject record) throws JSONException;
  }

  private interface Access {
    void run() throws IOException, JSONException;
  }
}
