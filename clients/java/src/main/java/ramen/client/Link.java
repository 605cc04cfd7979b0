package ramen.client;

/** A stream's transport, which reads on a thread of its own. */
interface Link {
  /** Sends a frame, and answers whether it could. */
  boolean send(String text);

  /** Drops the connection without a word, since the other end may be gone. */
  void cancel();

  /** What a link tells, on its own thread. */
  interface Sink {
    void onOpen();

    /** Something came, though perhaps not yet a whole frame. */
    void onBytes();

    /** May block, which holds the link back. */
    void onFrame(Frame frame);

    void onEnd(RamenException cause);
  }
}
