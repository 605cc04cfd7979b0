package ramen.client;

/** Decides whether a sign-out acknowledges the delivery that was with the handlers when it was called. */
final class LastDelivery {
  /** No longer, since the handler may be waiting for the sign-out itself. */
  private static final long WAIT_MILLIS = 1000;

  private final Alarm timeout;
  /** Null unless one is awaited. */
  private Delivery awaited;
  private Runnable next;

  LastDelivery(Loop loop) {
    timeout = new Alarm(loop);
  }

  void await(Delivery delivery) {
    awaited = delivery;
    timeout.set(WAIT_MILLIS, () -> settle(delivery, true));
  }

  boolean isAwaited(Delivery delivery) {
    return delivery == awaited;
  }

  /** Ends the wait, if it is for this delivery. Unless a handler threw, the next ack covers what one was given. */
  void settle(Delivery delivery, boolean noneThrew) {
    if (!isAwaited(delivery)) {
      return;
    }
    awaited = null;
    timeout.cancel();
    if (noneThrew && delivery.begun) {
      delivery.acknowledged = true;
      delivery.progress.seq = delivery.frame.seq;
    }
    Runnable step = next;
    next = null;
    if (step != null) {
      step.run();
    }
  }

  /** Runs a step once nothing is awaited. Only one step may wait. */
  void whenSettled(Runnable step) {
    if (awaited == null) {
      step.run();
    } else {
      next = step;
    }
  }
}
