/**
 * How long a link may be silent. A WebSocket shows nothing of a message until all of it has come, so a slow one looks
 * dead. Each that is given up therefore doubles the next one's time, until frames come steadily again.
 */
export class SilenceLimit {
  #steadySince = 0;

  /** @param {number} usualMs */
  constructor(usualMs) {
    /** The limit for SSE, and for a WebSocket until it opens. */
    this.usualMs = usualMs;
    /** The limit for an open WebSocket. */
    this.openSocketMs = usualMs;
  }

  opened() {
    this.#steadySince = Date.now();
  }

  /** @param {number} afterMs The silence that the frame ended. */
  heard(afterMs) {
    if (afterMs >= this.usualMs) this.#steadySince = Date.now();
    else if (Date.now() - this.#steadySince >= this.usualMs) this.openSocketMs = this.usualMs;
  }

  socketGivenUp() {
    this.openSocketMs *= 2;
  }
}
