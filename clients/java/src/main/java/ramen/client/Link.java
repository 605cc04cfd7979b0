package ramen.client;

/** A stream's transport, which reads on a thread of its own. */
interface Link {
  /** Sends a frame, and answers whether it could. */
  boolean send(String text);

  /** Drops the connection without a word, since the other end may be gone. */
  void cancel();
}
