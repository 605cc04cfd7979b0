package ramen.client;

import java.util.concurrent.Executor;

/** The app's handlers and listeners, and the way to its executor. Any thread may use it. */
final class Events {
  final Registry<Handler<Message>> messages = new Registry<>();
  final Registry<Handler<Gap>> gaps = new Registry<>();
  final Registry<Handler<Withdrawal>> withdrawals = new Registry<>();
  final Registry<StateListener> states = new Registry<>();
  final Registry<Listener<RamenException>> errors = new Registry<>();
  final Registry<Listener<Topics>> topics = new Registry<>();
  /** For all but handlers. */
  final Lane lane;

  private final Executor executor;
  private final Listener<Throwable> onRejected;

  Events(Executor executor, Listener<Throwable> onRejected) {
    this.executor = executor;
    this.onRejected = onRejected;
    lane = new Lane(executor, onRejected);
  }

  void announce(State state, RamenException cause) {
    lane.execute(() -> states.callEach(listener -> listener.accept(state, cause)));
  }

  void announce(Topics held) {
    lane.execute(() -> topics.callEach(listener -> listener.accept(held)));
  }

  /** Tells the error listeners, or the log if there are none. */
  void report(RamenException error) {
    lane.execute(() -> {
      if (errors.isEmpty()) {
        Log.warn(error.getMessage(), error);
      }
      errors.callEach(listener -> listener.accept(error));
    });
  }

  /** Starts a handler after the listeners that are due. On a pool, later listeners do not wait for it. */
  void startHandler(Runnable call, Runnable ifRefused) {
    lane.execute(() -> {
      try {
        executor.execute(call);
      } catch (Throwable refusal) {
        onRejected.accept(refusal);
        ifRefused.run();
      }
    });
  }
}
