const DEFAULT_MS = 7000;
const GRACE_MS = 3000;

/**
 * How long a link may be silent. A WebSocket shows nothing of a message until all of it has come, so a slow one looks
 * dead. Each that is given up therefore doubles the next one's time, until frames come steadily again.
 */
export class SilenceLimit {
  #steadySince = 0;

  #factor = 1;
  #chosenMs;

  /** @param {number} [chosenMs] The app's own limit. */
  constructor(chosenMs) {
    this.#chosenMs = chosenMs;
    /** The limit for SSE, and for a WebSocket until it opens. */
    this.usualMs = chosenMs ?? DEFAULT_MS;
  }

  /** The limit for an open WebSocket. */
  get openSocketMs() {
    return this.#factor * this.usualMs;
  }

  /** @param {number} heartbeatMs The longest that the gateway stays quiet. */
  fit(heartbeatMs) {
    this.usualMs = this.#chosenMs ?? Math.max(DEFAULT_MS, heartbeatMs + GRACE_MS);
  }

  opened() {
    this.#steadySince = Date.now();
  }

  /** @param {number} afterMs The silence that the frame ended. */
  heard(afterMs) {
    if (afterMs >= this.usualMs) this.#steadySince = Date.now();
    else if (Date.now() - this.#steadySince >= this.usualMs) this.#factor = 1;
  }

  socketGivenUp() {
    this.#factor *= 2;
  }
}
