package ramen.client;

import java.util.ArrayDeque;
import java.util.Queue;

/** A message, gap or withdrawal whose turn has come, with the calls of its handlers that have yet to be made. */
final class Delivery {
  final Frame frame;
  final Session session;
  final Progress progress;
  final Connection connection;
  /** What it is known by, when it comes again. */
  final String id;
  /** Whether any handler has been given it. The executor sets this. */
  volatile boolean begun;
  /** Whether the app has asked for a replay that may bring it again. */
  boolean expectedAgain;
  /** Whether the app has signed out since its turn came, so that no more handlers get it. */
  boolean signedOut;
  /** Whether a sign-out has counted it as handled, so that it cannot come again. */
  boolean acknowledged;

  private final Calls<?> calls;

  Delivery(Frame frame, Session session, Connection connection, Events events) {
    this.frame = frame;
    this.session = session;
    this.connection = connection;
    progress = session.progress;
    if (frame.is("gap")) {
      id = "a gap";
      calls = new Calls<>(events.gaps, new Gap(frame.seq, frame.fields.optString("reason")));
    } else if (frame.is("withdrawn")) {
      id = "the withdrawal of " + frame.text("message_id");
      calls = new Calls<>(events.withdrawals, new Withdrawal(frame));
    } else {
      id = frame.id;
      calls = new Calls<>(events.messages, new Message(frame));
    }
  }

  boolean isVolatile() {
    return frame.seq == 0;
  }

  boolean hasCallsLeft() {
    return begun ? !calls.left.isEmpty() : !calls.handlers.isEmpty();
  }

  /** Calls the next handler that has not been removed, if there is one. This runs on the executor. */
  void callNext() throws Exception {
    calls.makeNext();
  }

  /** The handlers are those that there are at the first call, so that one which replaced another misses nothing. */
  private final class Calls<T> {
    final Registry<Handler<T>> handlers;
    final T value;
    Queue<Registry.Entry<Handler<T>>> left;

    Calls(Registry<Handler<T>> handlers, T value) {
      this.handlers = handlers;
      this.value = value;
    }

    void makeNext() throws Exception {
      if (!begun) {
        left = new ArrayDeque<>(handlers.all());
      }
      for (Registry.Entry<Handler<T>> entry = left.poll(); entry != null; entry = left.poll()) {
        if (!entry.removed) {
          begun = true;
          entry.callback.handle(value);
          return;
        }
      }
    }
  }
}
