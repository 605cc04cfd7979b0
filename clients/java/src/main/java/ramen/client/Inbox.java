package ramen.client;

import java.util.concurrent.atomic.AtomicInteger;

/** Gives deliveries to the app's handlers one at a time, drops repeats, and has each saved and then acknowledged. */
final class Inbox {
  private static final int HANDLER_ATTEMPTS = 3;

  private final Sessions sessions;
  private final Connector connector;
  private final Acknowledger acknowledger;
  private final Events events;
  private final Loop loop;
  /** Those of the latest connection. */
  private final Backlog backlog = new Backlog();
  /** Counts the stops that the app has asked for, on whatever thread. */
  private final AtomicInteger stopsAsked = new AtomicInteger();
  private int stopsMade;
  /** The one that is with the handlers, or null. */
  private Delivery current;

  Inbox(Sessions sessions, Connector connector, Acknowledger acknowledger, Events events, Loop loop) {
    this.sessions = sessions;
    this.connector = connector;
    this.acknowledger = acknowledger;
    this.events = events;
    this.loop = loop;
  }

  void add(Frame frame) {
    backlog.add(frame);
    if (backlog.isFull()) {
      connector.connection().end(RamenException.temporary("backlog", "too many messages are waiting for the handler"));
    }
    drain();
  }

  /** Drops what is waiting. It comes again on the next connection, perhaps under other numbers. */
  void clear() {
    backlog.clear();
  }

  /** Lets the next ack cover the delivery whose handler is running. */
  void countAsHandled() {
    if (current != null && current.begun && !current.isVolatile() && current.connection == connector.connection()) {
      current.progress.seq = current.frame.seq;
    }
  }

  /** Lets some messages reach the handlers again, even the one that is there now. Answers whether any were handled. */
  boolean expectAgain(Progress progress, RecentIds.Filter filter) {
    if (current != null && current.frame.topic != null && filter.picks(current.id, current.frame.topic)) {
      current.expectedAgain = true;
    }
    return progress.forget(filter);
  }

  /** Gives up a delivery that the executor refused, and whose handler will therefore never return. */
  void abandon() {
    current = null;
  }

  /**
   * Posts a task that stops the stream. From this call on no new delivery reaches a handler, not even one that is in
   * the executor's queue already. Any thread may call this.
   */
  void postStop(Runnable stop) {
    stopsAsked.incrementAndGet();
    loop.post(() -> {
      stopsMade++;
      stop.run();
    });
  }

  private void drain() {
    while (current == null) {
      Frame frame = backlog.next();
      if (frame == null) {
        connector.onDrained();
        return;
      }
      current = new Delivery(frame, sessions.running(), connector.connection(), events);
      if (current.progress.hasHandled(current.id)) {
        pass(current);
        current = null;
      } else {
        proceed(current);
      }
    }
  }

  /** Starts the next handler, or ends the delivery. */
  private void proceed(Delivery delivery) {
    if (delivery.calls.isEmpty()) {
      finish(delivery);
      return;
    }
    // Someone else may have connected while the handler before this one ran.
    if (!sessions.serves(delivery.progress)) {
      current = null;
      return;
    }
    Delivery.HandlerCall call = delivery.calls.element();
    int stops = stopsMade;
    events.startHandler(() -> {
      if (stopsAsked.get() == stops) {
        delivery.begun = true;
        Throwable failure = run(call);
        resume(delivery, () -> afterHandler(delivery, failure));
      } else {
        resume(delivery, () -> afterStop(delivery));
      }
    });
  }

  private static Throwable run(Delivery.HandlerCall call) {
    try {
      call.run();
      return null;
    } catch (Throwable failure) {
      return failure;
    }
  }

  /** Goes back from the executor to the loop. */
  private void resume(Delivery delivery, Runnable step) {
    loop.post(() -> {
      if (delivery == current) {
        step.run();
        drain();
      }
    });
  }

  /** A delivery that some handlers have had goes to the rest, or else the first would have it twice. */
  private void afterStop(Delivery delivery) {
    boolean streamGoesOn = delivery.connection == connector.connection() && delivery.connection.isLive();
    if (delivery.begun || streamGoesOn) {
      proceed(delivery);
    } else {
      fetchAgain(delivery);
    }
  }

  private void afterHandler(Delivery delivery, Throwable failure) {
    if (failure == null) {
      delivery.calls.remove();
      proceed(delivery);
      return;
    }
    Integer before = delivery.progress.failures.get(delivery.id);
    int attempt = before == null ? 1 : before + 1;
    int attempts = delivery.isVolatile() ? 1 : HANDLER_ATTEMPTS;
    String message = "the handler threw on " + delivery.id + ", attempt " + attempt + " of " + attempts;
    String code = attempt < attempts ? "handler_failed" : "message_skipped";
    events.report(RamenException.temporary(code, message, failure));
    if (attempt < attempts) {
      delivery.progress.failures.put(delivery.id, attempt);
      fetchAgain(delivery);
    } else {
      finish(delivery);
    }
  }

  /** Acks are cumulative, so nothing later may be handled until this one has come again. */
  private void fetchAgain(Delivery delivery) {
    current = null;
    if (delivery.connection == connector.connection()) {
      clear();
      delivery.connection.end(
          RamenException.temporary("handler_failed", "a message is being fetched again, as its handler threw"));
    }
  }

  private void finish(Delivery delivery) {
    current = null;
    // A volatile message cannot come again, and its id must not push out those of messages that can.
    if (delivery.isVolatile()) {
      return;
    }
    delivery.progress.failures.remove(delivery.id);
    if (!delivery.frame.is("gap") && !delivery.expectedAgain) {
      delivery.progress.remember(delivery.id, delivery.frame.topic);
    }
    pass(delivery);
  }

  private void pass(Delivery delivery) {
    // If the gateway lost its state meanwhile, an earlier connection's number now stands for another message.
    boolean counts = delivery.connection == connector.connection();
    if (counts) {
      delivery.progress.seq = delivery.frame.seq;
    }
    delivery.progress.save();
    if (counts) {
      acknowledger.schedule(delivery.session, delivery.frame.fields.optBoolean("ack"));
    }
  }
}
