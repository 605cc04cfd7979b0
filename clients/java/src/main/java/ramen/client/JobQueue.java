package ramen.client;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/**
 * Does jobs one at a time and in order, each until the gateway takes or refuses it. A client that is not running tries
 * each once, and one in the background leaves its retries for the foreground.
 */
final class JobQueue {
  private final Sessions sessions;
  private final Connector connector;
  private final Loop loop;
  private final boolean waitsForStream;
  private final long lifeMillis;
  private final Deque<Job<?>> jobs = new ArrayDeque<>();
  private final Backoff backoff = new Backoff();
  private final Alarm pause;
  /** Whether the first job has an attempt under way. */
  private boolean trying;

  /**
   * Makes an empty queue.
   *
   * @param waitsForStream whether an attempt waits while a stream is being opened
   * @param lifeMillis how long a job may take, or 0 for no limit
   */
  JobQueue(Sessions sessions, Connector connector, Loop loop, boolean waitsForStream, long lifeMillis) {
    this.sessions = sessions;
    this.connector = connector;
    this.loop = loop;
    this.waitsForStream = waitsForStream;
    this.lifeMillis = lifeMillis;
    pause = new Alarm(loop);
  }

  int size() {
    return jobs.size();
  }

  <T> void add(Job.Attempt<T> attempt, Reply<T> reply) {
    Job<T> job = new Job<>(sessions, loop, attempt, reply);
    jobs.add(job);
    if (lifeMillis > 0) {
      job.deadline.set(lifeMillis, () -> expire(job));
    }
    if (jobs.size() == 1) {
      wake();
    }
  }

  /** Ends any pause. Call it whenever the state or the network changes. */
  void wake() {
    backoff.reset();
    if (!jobs.isEmpty()) {
      pause.set(0, this::tryFirst);
    }
  }

  /** Fails every job. */
  void close() {
    final List<Job<?>> ending = new ArrayList<>(jobs);
    jobs.clear();
    pause.cancel();
    trying = false;
    for (Job<?> job : ending) {
      job.end(null, RamenException.closed());
    }
  }

  private void tryFirst() {
    Job<?> job = jobs.peek();
    if (job == null || trying || waitsForStream && connector.state() == State.CONNECTING) {
      return;
    }
    if (lifeMillis > 0 && job.age.elapsedMillis() >= lifeMillis) {
      expire(job);
    } else {
      attempt(job);
    }
  }

  private <T> void attempt(Job<T> job) {
    trying = true;
    State before = connector.state();
    job.tryOnce((value, error) -> {
      if (job.hasEnded()) {
        return;
      }
      trying = false;
      if (error == null || error.isPermanent() || sessions.running() == null) {
        end(job, value, error);
      } else if (connector.state() != State.PAUSED) {
        boolean streamCame = connector.state() == State.OPEN && before != State.OPEN;
        pause.set(streamCame ? error.retryMillis() : backoff.pauseAfter(error), this::tryFirst);
      }
    });
  }

  private void expire(Job<?> job) {
    end(job, null, RamenException.permanent("timeout", "the gateway did not confirm it within " + lifeMillis + " ms"));
  }

  private <T> void end(Job<T> job, T value, RamenException error) {
    boolean wasFirst = job == jobs.peek();
    jobs.remove(job);
    if (wasFirst) {
      trying = false;
      pause.cancel();
      wake();
    }
    job.end(value, error);
  }
}
