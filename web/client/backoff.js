const FIRST_BACKOFF_MS = 1000;
const LONGEST_BACKOFF_MS = 20_000;

/**
 * The pause after a failure, for a caller that keeps its own timer.
 * @param {number} failures How many came before this one.
 */
export function pauseMs(failures) {
  return Math.min(LONGEST_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** failures) * (0.1 + 0.9 * Math.random());
}

/** Pauses that double, each shortened at random so that clients cut off together do not return together. */
export class Backoff {
  #failures = 0;
  #wake = () => {};

  /**
   * Waits out the next pause. Only one caller may wait at a time.
   * @param {number} [leastMs] What the server asked for, which is added to the pause.
   * @returns {Promise<void>}
   */
  wait(leastMs = 0) {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, leastMs + pauseMs(this.#failures++));
      this.#wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  /** Ends the present pause, and makes the next one short. */
  reset() {
    this.#failures = 0;
    this.#wake();
  }
}
