package ramen.client;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jetbrains.annotations.NotNull;
import org.jetbrains.annotations.Nullable;

/**
 * The outcome of a call, once there is one. A failure is a {@link RamenException}, which {@code get} gives as the cause
 * of an {@link ExecutionException}. It cannot be cancelled.
 *
 * @param <T> the result
 */
public final class Pending<T> implements Future<T> {
  private final CountDownLatch done = new CountDownLatch(1);
  private final List<Runnable> callbacks = new ArrayList<>();
  private final Loop loop;
  private final Executor executor;
  private T value;
  private RamenException error;

  Pending(Loop loop, Executor executor) {
    this.loop = loop;
    this.executor = executor;
  }

  /** Has the callback told of the outcome on the client's executor, even if the outcome is known already. */
  public void whenDone(@NotNull Callback<T> callback) {
    whenDone(executor, callback);
  }

  /** Has the callback told of the outcome on another executor, which does not wait for the client's to be free. */
  public void whenDone(@NotNull Executor on, @NotNull Callback<T> callback) {
    Objects.requireNonNull(on, "on");
    Objects.requireNonNull(callback, "callback");
    Runnable tell = () -> on.execute(() -> callback.done(value, error));
    synchronized (callbacks) {
      if (!isDone()) {
        callbacks.add(tell);
        return;
      }
    }
    tell.run();
  }

  @Override
  public boolean cancel(boolean mayInterruptIfRunning) {
    return false;
  }

  @Override
  public boolean isCancelled() {
    return false;
  }

  @Override
  public boolean isDone() {
    return done.getCount() == 0;
  }

  @Override
  public T get() throws InterruptedException, ExecutionException {
    refuseDeadlock();
    done.await();
    return outcome();
  }

  @Override
  public T get(long timeout, @NotNull TimeUnit unit) throws InterruptedException, ExecutionException, TimeoutException {
    refuseDeadlock();
    if (!done.await(timeout, unit)) {
      throw new TimeoutException();
    }
    return outcome();
  }

  /** Call it once. */
  void complete(T result, RamenException failure) {
    synchronized (callbacks) {
      value = result;
      error = failure;
      done.countDown();
    }
    for (Runnable callback : callbacks) {
      Log.guarded(callback);
    }
    callbacks.clear();
  }

  private void refuseDeadlock() {
    if (!isDone() && loop.isCurrent()) {
      throw new IllegalStateException("the client's own thread cannot wait for the client; use whenDone");
    }
  }

  private T outcome() throws ExecutionException {
    if (error != null) {
      throw new ExecutionException(error);
    }
    return value;
  }

  /**
   * The app's code for an outcome.
   *
   * @param <T> the result
   */
  public interface Callback<T> {
    /** Takes the result if the error is null. A call that has no result gives null for both. */
    void done(@Nullable T value, @Nullable RamenException error);
  }
}
