import { Backoff } from "./backoff.js";
import { RamenError, userChanged } from "./error.js";

/** @import { Connector } from "./connector.js" */
/** @import { Gateway } from "./gateway.js" */
/** @import { Session } from "./session.js" */
/** @import { Sessions } from "./sessions.js" */

/**
 * Changes the device's topics, both at the gateway and in the set that each connection states. Changes are made one at
 * a time, in the order asked.
 */
export class Subscriptions {
  /** @type {Promise<unknown>} Resolves when the latest change has ended, however it did. */
  #lastChange = Promise.resolve();
  #backoff = new Backoff();
  #sessions;
  #connector;
  #gateway;

  /**
   * @param {Sessions} sessions
   * @param {Connector} connector
   * @param {Gateway} gateway
   */
  constructor(sessions, connector, gateway) {
    this.#sessions = sessions;
    this.#connector = connector;
    this.#gateway = gateway;
  }

  /** @param {string} topic */
  add(topic) {
    return this.#enqueue("PUT", topic, (held) => [...new Set(held).add(topic)]);
  }

  /** @param {string} topic Those below it go too. */
  remove(topic) {
    return this.#enqueue("DELETE", topic, (held) => held.filter((each) => !covers(topic, each)));
  }

  /** Ends the pause of a change that is waiting. Call it whenever the connector's state changes. */
  wake() {
    this.#backoff.reset();
  }

  /**
   * @param {"PUT" | "DELETE"} method
   * @param {string} topic
   * @param {(held: string[]) => string[]} apply Makes the same change to the client's own set.
   */
  #enqueue(method, topic, apply) {
    const closed = this.#sessions.nextClose;
    const change = this.#lastChange.then(() => this.#change(method, topic, apply, closed));
    this.#lastChange = change.catch(() => {});
    return change;
  }

  /**
   * Tries until the gateway takes the change or refuses it. A client that is not running tries once.
   * @param {"PUT" | "DELETE"} method
   * @param {string} topic
   * @param {(held: string[]) => string[]} apply
   * @param {AbortSignal} closed The first close after the change was asked for, which rejects it.
   * @returns {Promise<string[]>} The device's subscriptions, as the gateway has them.
   */
  async #change(method, topic, apply, closed) {
    /** @type {Session | undefined} */
    let session;
    for (;;) {
      closed.throwIfAborted();
      let retryAfterMs = 0;
      // A new connection states the whole set, and would undo a change that it overlapped. So a change waits for one
      // that is being made, and is made again if one began meanwhile.
      if (this.#connector.state !== "connecting") {
        const { connection } = this.#connector;
        session ??= this.#sessions.forRequest();
        try {
          const { progress } = await session.credentials();
          closed.throwIfAborted();
          if (progress !== this.#sessions.progress) throw userChanged();
          /** @type {{ topics: string[], granted?: string[] }} */
          const { topics, granted = [] } = await this.#gateway.request(session, method, "subscriptions", { topic }, "topics");
          closed.throwIfAborted();
          const held = progress.topics;
          // A grant delivers these already. Stating one after the grant has gone could have the connection refused.
          const isGranted = (/** @type {string} */ each) => granted.some((grant) => covers(grant, each));
          progress.topics = (held ? apply(held) : topics).filter((each) => held?.includes(each) || !isGranted(each));
          if (connection === this.#connector.connection) return topics;
          continue;
        } catch (cause) {
          const error = RamenError.wrap(cause);
          if (error.permanent) throw error;
          closed.throwIfAborted();
          if (!this.#sessions.running) throw error;
          ({ retryAfterMs } = error);
        }
      }
      await this.#backoff.wait(retryAfterMs);
    }
  }
}

/**
 * Whether `topic` is `parent` or below it. `*` is above every topic but those that start with `$`.
 * @param {string} parent
 * @param {string} topic
 */
function covers(parent, topic) {
  return parent === "*" ? !topic.startsWith("$") : topic === parent || topic.startsWith(`${parent}/`);
}
