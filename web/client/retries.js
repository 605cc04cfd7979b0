import { Backoff } from "./backoff.js";
import { RamenError, userChanged } from "./error.js";

/** @import { Progress } from "./progress.js" */
/** @import { Session } from "./session.js" */
/** @import { Sessions } from "./sessions.js" */

/**
 * @template T
 * @typedef {(session: Session, progress: Progress) => Promise<T>} Attempt
 */

/** Carries out the app's calls on the gateway, each for one user, until it is answered, refused or closed. */
export class Retries {
  /** @type {Set<Backoff>} */
  #pauses = new Set();
  #sessions;

  /** @param {Sessions} sessions */
  constructor(sessions) {
    this.#sessions = sessions;
  }

  /** Ends every pause. Call it whenever the connector's state changes. */
  wake() {
    for (const backoff of this.#pauses) backoff.reset();
  }

  /**
   * A client that is not running tries once.
   * @template T
   * @param {Attempt<T>} attempt
   * @param {object} [options]
   * @param {Promise<unknown>} [options.after] What must end before the first attempt.
   * @param {number} [options.limitMs] After this long, no further attempt begins. With 0 there is just one.
   * @param {boolean} [options.needsDevice] It changes the device, which must not have become another tab's.
   * @returns {Promise<T>}
   */
  async run(attempt, { after, limitMs = Infinity, needsDevice = false } = {}) {
    const closed = this.#sessions.nextClose;
    const deadline = Date.now() + limitMs;
    const backoff = new Backoff();
    /** @type {Session | undefined} */
    let session;
    /** @type {RamenError | undefined} */
    let error;
    await after;
    for (;;) {
      closed.throwIfAborted();
      try {
        session ??= this.#sessions.forRequest();
        const { progress } = await (needsDevice ? this.#sessions.withDevice(session) : session.credentials());
        closed.throwIfAborted();
        if (progress !== this.#sessions.progress) throw userChanged();
        if (limitMs > 0 && Date.now() > deadline) throw timedOut(limitMs, error);
        return await attempt(session, progress);
      } catch (cause) {
        error = RamenError.wrap(cause);
        if (error.permanent) throw error;
        closed.throwIfAborted();
        if (!this.#sessions.running || limitMs === 0) throw error;
        if (Date.now() > deadline) throw timedOut(limitMs, error);
      } finally {
        this.#sessions.releaseIfClosed();
      }
      this.#pauses.add(backoff);
      await backoff.wait(error.retryAfterMs);
      this.#pauses.delete(backoff);
    }
  }
}

/**
 * @param {number} limitMs
 * @param {RamenError} [cause]
 */
function timedOut(limitMs, cause) {
  return new RamenError("timeout", `the gateway did not take it within ${limitMs / 1000} s`, { permanent: true, cause });
}
