package ramen.client;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import org.json.JSONArray;
import org.json.JSONException;

/** The ids that were handled lately, each with its topic, by which repeats are dropped. */
final class RecentIds {
  /** Twice a default mailbox, all of which may come again after a crash. */
  private static final int REMEMBERED = 8192;

  /** From id to topic, oldest first. The topic is empty if there was none. */
  private final Map<String, String> topics = new LinkedHashMap<>();
  /** The same ids, for reading from the newest. */
  private final Deque<String> order = new ArrayDeque<>();

  boolean has(String id) {
    return topics.containsKey(id);
  }

  boolean hasAny(Filter filter) {
    for (String id : order) {
      String topic = topics.get(id);
      if (!topic.isEmpty() && filter.picks(id, topic)) {
        return true;
      }
    }
    return false;
  }

  void add(String id, String topic) {
    if (topics.put(id, topic == null ? "" : topic) == null) {
      order.add(id);
    }
    if (order.size() > REMEMBERED) {
      topics.remove(order.remove());
    }
  }

  /** Forgets the messages of topics that the filter picks, and answers whether there were any. */
  boolean forget(Filter filter) {
    boolean any = false;
    for (Iterator<String> ids = order.iterator(); ids.hasNext();) {
      String id = ids.next();
      String topic = topics.get(id);
      if (!topic.isEmpty() && filter.picks(id, topic)) {
        ids.remove();
        topics.remove(id);
        any = true;
      }
    }
    return any;
  }

  /** The newest ones as a JSON array, oldest first, in which each id is followed by its topic. */
  String encodeNewest(int count) {
    Deque<String> pairs = new ArrayDeque<>();
    for (Iterator<String> ids = order.descendingIterator(); ids.hasNext() && pairs.size() < 2 * count;) {
      String id = ids.next();
      pairs.addFirst(topics.get(id));
      pairs.addFirst(id);
    }
    return Json.array(pairs);
  }

  /** Adds what {@link #encodeNewest} gave, and answers how many ids that is. */
  int restore(JSONArray pairs) throws JSONException {
    for (int i = 0; i < pairs.length(); i += 2) {
      add(pairs.getString(i), pairs.getString(i + 1));
    }
    return pairs.length() / 2;
  }

  /** Picks messages. */
  interface Filter {
    boolean picks(String id, String topic);
  }
}
