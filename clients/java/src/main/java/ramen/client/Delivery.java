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
  final Queue<HandlerCall> calls = new ArrayDeque<>();
  /** Whether any handler has been given it. The executor sets this. */
  volatile boolean begun;
  /** Whether the app has asked for a replay that may bring it again. */
  boolean expectedAgain;

  Delivery(Frame frame, Session session, Connection connection, Events events) {
    this.frame = frame;
    this.session = session;
    this.connection = connection;
    progress = session.progress;
    if (frame.is("gap")) {
      id = "a gap";
      plan(events.gaps, new Gap(frame.seq, frame.fields.optString("reason")));
    } else if (frame.is("withdrawn")) {
      id = "the withdrawal of " + frame.text("message_id");
      plan(events.withdrawals, new Withdrawal(frame));
    } else {
      id = frame.id;
      plan(events.messages, new Message(frame));
    }
  }

  boolean isVolatile() {
    return frame.seq == 0;
  }

  private <T> void plan(Registry<Handler<T>> handlers, T value) {
    for (Handler<T> handler : handlers.all()) {
      calls.add(() -> handler.handle(value));
    }
  }

  /** One handler, with its argument. */
  interface HandlerCall {
    void run() throws Exception;
  }
}
