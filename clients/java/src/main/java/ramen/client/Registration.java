package ramen.client;

/** A handler or listener that was added. */
public interface Registration {
  /** Removes it. A call of it that has begun goes on. Safe to repeat, on any thread. */
  void remove();
}
