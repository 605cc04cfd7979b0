package ramen.client;

/**
 * A call of the app's that needs the gateway, and may take several attempts.
 *
 * @param <T> its result
 */
final class Job<T> {
  final Session session;
  final Attempt<T> attempt;
  final Stopwatch age = new Stopwatch();
  final Alarm deadline;

  private final Sessions sessions;
  private final Reply<T> reply;
  private boolean ended;

  Job(Sessions sessions, Loop loop, Attempt<T> attempt, Reply<T> reply) {
    this.sessions = sessions;
    this.attempt = attempt;
    this.reply = reply;
    session = sessions.borrow();
    deadline = new Alarm(loop);
  }

  /** Makes one attempt, unless the client has gone on to another user than the one whom the call was for. */
  void tryOnce(Reply<T> outcome) {
    session.credentials((token, error) -> {
      if (ended) {
        return;
      }
      if (error != null) {
        outcome.done(null, error);
      } else if (session.progress != sessions.progress()) {
        outcome.done(null, RamenException.userChanged());
      } else {
        attempt.make(session, outcome);
      }
    });
  }

  boolean hasEnded() {
    return ended;
  }

  /** Only the first call counts. */
  void end(T value, RamenException error) {
    if (!ended) {
      ended = true;
      deadline.cancel();
      sessions.giveBack(session);
      reply.done(value, error);
    }
  }

  /**
   * One try.
   *
   * @param <T> its result
   */
  interface Attempt<T> {
    /** The session has its token and its progress. */
    void make(Session session, Reply<T> outcome);
  }
}
