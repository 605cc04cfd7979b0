package ramen.client;

/** The kinds of stream. */
public enum Transport {
  /** A WebSocket. */
  WEBSOCKET,
  /** Server-sent events. */
  SSE
}
