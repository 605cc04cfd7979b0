package ramen.client;

/** What a link tells, on its own thread. */
interface LinkSink {
  void onOpen();

  /** Something came, though perhaps not yet a whole frame. */
  void onBytes();

  /** May block, which holds the link back. */
  void onFrame(Frame frame);

  void onEnd(RamenException cause);
}
