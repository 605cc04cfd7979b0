package ramen.client;

import java.util.List;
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
  private final Listener<RuntimeException> onRejected;

  Events(Executor executor, Listener<RuntimeException> onRejected) {
    this.executor = executor;
    this.onRejected = onRejected;
    lane = new Lane(executor, onRejected);
  }

  void announce(State state, RamenException cause) {
    lane.execute(() -> {
      for (StateListener listener : states.all()) {
        Log.guarded(() -> listener.accept(state, cause));
      }
    });
  }

  void announce(Topics held) {
    lane.execute(() -> tell(topics.all(), held));
  }

  /** Tells the error listeners, or the log if there are none. */
  void report(RamenException error) {
    lane.execute(() -> {
      List<Listener<RamenException>> listeners = errors.all();
      if (listeners.isEmpty()) {
        Log.warn(error.getMessage(), error);
      }
      tell(listeners, error);
    });
  }

  /** Starts a handler after the listeners that are due. On a pool, later listeners do not wait for it. */
  void startHandler(Runnable call) {
    lane.execute(() -> {
      try {
        executor.execute(call);
      } catch (RuntimeException refusal) {
        onRejected.accept(refusal);
      }
    });
  }

  private static <T> void tell(List<Listener<T>> listeners, T value) {
    for (Listener<T> listener : listeners) {
      Log.guarded(() -> listener.accept(value));
    }
  }
}
