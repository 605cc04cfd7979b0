package ramen.client;

import java.util.ArrayDeque;
import java.util.Iterator;
import java.util.Queue;

/** The deliveries that wait for the handlers, bounded in number and in size. */
final class Backlog {
  private static final int MOST_DELIVERIES = 8192;
  private static final long MOST_WEIGHT = 32 << 20;
  /** Volatile messages are dropped past this many, as the gateway drops them for a client that does not keep up. */
  private static final int MOST_FOR_VOLATILE = 1024;

  private final Queue<Frame> frames = new ArrayDeque<>();
  private long weight;

  /** A withdrawal waits its turn, but removes its message at once, so that no handler is given that. */
  void add(Frame frame) {
    if (frame.seq == 0 && (frames.size() >= MOST_FOR_VOLATILE || weight >= MOST_WEIGHT / 2)) {
      return;
    }
    if (frame.is("withdrawn")) {
      remove(frame.text("message_id"));
    }
    frames.add(frame);
    weight += frame.weight();
  }

  /** Null if there is none. */
  Frame next() {
    Frame frame = frames.poll();
    if (frame != null) {
      weight -= frame.weight();
    }
    return frame;
  }

  /** Whether the rest had better stay in the mailbox. */
  boolean isFull() {
    return frames.size() >= MOST_DELIVERIES || weight >= MOST_WEIGHT;
  }

  void clear() {
    frames.clear();
    weight = 0;
  }

  private void remove(String id) {
    for (Iterator<Frame> each = frames.iterator(); each.hasNext();) {
      Frame frame = each.next();
      if (frame.id != null && frame.id.equals(id)) {
        each.remove();
        weight -= frame.weight();
      }
    }
  }
}
