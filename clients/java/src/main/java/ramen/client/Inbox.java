package ramen.client;

import java.util.concurrent.atomic.AtomicInteger;

/** Gives deliveries to the app's handlers one at a time, drops repeats, and has each saved and then acknowledged. */
final class Inbox {
  private static final int HANDLER_ATTEMPTS = 3;

  private final Sessions sessions;
  private final Connector connector;
  private final Acknowledger acknowledger;
  private final LastDelivery lastDelivery;
  private final Events events;
  private final Loop loop;
  /** Those of the latest connection. */
  private final Backlog backlog = new Backlog();
  /** Counts the stops that the app has asked for, on whatever thread. */
  private final AtomicInteger stopsAsked = new AtomicInteger();
  private int stopsMade;
  /** The one that is with the handlers, or null. */
  private Delivery current;
  /** Whether the backlog waits for the latest connection's topics. */
  private boolean held;

  Inbox(Sessions sessions, Connector connector, Acknowledger acknowledger, LastDelivery lastDelivery, Events events,
      Loop loop) {
    this.sessions = sessions;
    this.connector = connector;
    this.acknowledger = acknowledger;
    this.lastDelivery = lastDelivery;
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
    held = false;
  }

  /** Starts no delivery until {@link #release} or {@link #clear}. */
  void hold() {
    held = true;
  }

  void release() {
    held = false;
    drain();
  }

  /** Starts no more handlers for the present delivery, and has the sign-out's ack wait for the one that is running. */
  void onSignOut() {
    if (current == null || current.signedOut) {
      return;
    }
    current.signedOut = true;
    if (!current.isVolatile() && current.connection == connector.connection()) {
      lastDelivery.await(current);
    }
  }

  /** Lets the messages of a replay reach the handlers again, even the one that is there now. */
  void expectAgain(Progress progress, RecentIds.Filter filter) {
    if (current != null && current.frame.topic != null && filter.picks(current.id, current.frame.topic)) {
      current.expectedAgain = true;
    }
    progress.forget(filter);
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
    while (current == null && !held) {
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
    if (!delivery.begun && stopsAsked.get() != stopsMade) {
      // The app may be removing its handlers as it stops, which must not make the message count as handled.
      resume(delivery, () -> goOn(delivery));
    } else if (!delivery.hasCallsLeft()) {
      finish(delivery);
    } else if (delivery.signedOut) {
      end(delivery);
    } else if (sessions.serves(delivery.progress)) {
      startHandler(delivery);
    } else if (sessions.mayYetServe(delivery.progress)) {
      awaitUser(delivery);
    } else {
      // Someone else has connected while the handler before this one ran.
      end(delivery);
    }
  }

  private void startHandler(Delivery delivery) {
    int stops = stopsMade;
    events.startHandler(() -> {
      if (stopsAsked.get() == stops) {
        Throwable failure = callNext(delivery);
        resume(delivery, () -> afterHandler(delivery, failure));
      } else {
        resume(delivery, () -> goOn(delivery));
      }
    }, () -> resume(delivery, () -> fetchAgain(delivery)));
  }

  private static Throwable callNext(Delivery delivery) {
    try {
      delivery.callNext();
      return null;
    } catch (Throwable failure) {
      return failure;
    }
  }

  /** Keeps the delivery from its other handlers until the new session's token says whose that session is. */
  private void awaitUser(Delivery delivery) {
    sessions.running().credentials((token, error) -> resume(delivery, () -> {
      if (error == null || error.is("closed")) {
        proceed(delivery);
      } else {
        end(delivery);
      }
    }));
  }

  /** Takes the delivery's next step in a turn of the loop. Any thread may call this. */
  private void resume(Delivery delivery, Runnable step) {
    loop.post(() -> {
      if (delivery == current) {
        step.run();
        drain();
      }
    });
  }

  /** A delivery that some handlers have had goes to the rest, or else the first would have it twice. */
  private void goOn(Delivery delivery) {
    boolean streamGoesOn = delivery.connection == connector.connection() && delivery.connection.isLive();
    if (delivery.begun || streamGoesOn) {
      proceed(delivery);
    } else {
      fetchAgain(delivery);
    }
  }

  private void afterHandler(Delivery delivery, Throwable failure) {
    if (failure == null) {
      goOn(delivery);
      return;
    }
    Integer before = delivery.progress.failures.get(delivery.id);
    int attempt = before == null ? 1 : before + 1;
    int attempts = delivery.isVolatile() ? 1 : HANDLER_ATTEMPTS;
    String message = "the handler threw on " + delivery.id + ", attempt " + attempt + " of " + attempts;
    boolean comesAgain = lastDelivery.isAwaited(delivery) || attempt < attempts && !delivery.acknowledged;
    events.report(RamenException.temporary(comesAgain ? "handler_failed" : "message_skipped", message, failure));
    if (comesAgain) {
      lastDelivery.settle(delivery, false);
      delivery.progress.failures.put(delivery.id, attempt);
      fetchAgain(delivery);
    } else {
      finish(delivery);
    }
  }

  /** Acks are cumulative, so nothing later may be handled until this one has come again. */
  private void fetchAgain(Delivery delivery) {
    end(delivery);
    if (delivery.connection == connector.connection()) {
      clear();
      delivery.connection.end(
          RamenException.temporary("handler_failed", "a message is being fetched again, as its handler threw"));
    }
  }

  private void finish(Delivery delivery) {
    end(delivery);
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

  private void end(Delivery delivery) {
    current = null;
    lastDelivery.settle(delivery, true);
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
