package ramen.client;

/** Where a client is in its life. */
public enum State {
  /** It is getting a token, or opening a stream. */
  CONNECTING,
  /** The gateway has greeted it, and messages arrive. */
  OPEN,
  /** It has lost its stream, and will try again. */
  WAITING,
  /** The app is in the background. */
  PAUSED,
  /** It has not been connected, or has stopped. */
  CLOSED
}
