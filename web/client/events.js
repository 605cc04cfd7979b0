/** @import { RamenError } from "./error.js" */

/**
 * @typedef {object} Message
 * @property {string} id The same each time that the message is sent.
 * @property {number} [seq] Absent if it is volatile.
 * @property {string} [type]
 * @property {string} [topic]
 * @property {string} [from] The user, if a client published it.
 * @property {Date} [publishedAt] By the gateway's clock. Absent only if a backend forwarded it under an id of its own.
 * @property {any} [data]
 * @property {string} [dataJson] The same as JSON text, with every digit as it was published.
 * @property {string} [data_base64] In place of `data`, for bytes.
 * @property {boolean} [ack] The publisher is waiting for the ack.
 * @property {boolean} [volatile] It is sent only once, and is not acknowledged.
 */

/** @typedef {{ seq: number, reason: "overflow" | "reset" | "expired" }} Gap */
/** @typedef {{ seq: number, message_id: string }} Withdrawal */
/** @typedef {{ topics: string[], granted: string[] }} Topics The device's own subscriptions, and its user's grants. */
/** @typedef {"connecting" | "open" | "waiting" | "closed"} State */

/**
 * @typedef {object} Handlers
 * @property {(message: Message) => unknown} message Called for one message at a time; a promise is awaited.
 * @property {(gap: Gap) => unknown} gap Something may have been missed. Called in turn with messages, and awaited.
 * @property {(withdrawal: Withdrawal) => unknown} withdrawn A message was taken back, perhaps one that the app never
 *   saw. Called in turn with messages, and awaited.
 * @property {(state: State, cause?: RamenError) => unknown} state `cause` says why a connection ended.
 * @property {(topics: Topics) => unknown} topics Either list has changed.
 * @property {(error: RamenError) => unknown} error Something failed that no call could reject with. The client goes on,
 *   unless its state is `closed`.
 */

/** The app's handlers, by event. */
export class Events {
  /** @type {{ [Event in keyof Handlers]: Set<Handlers[Event]> }} */
  #handlers = { message: new Set(), gap: new Set(), withdrawn: new Set(), state: new Set(), topics: new Set(), error: new Set() };

  /**
   * @template {keyof Handlers} Event
   * @param {Event} event
   * @param {Handlers[Event]} handler
   * @returns {() => void} Removes the handler.
   */
  on(event, handler) {
    if (!Object.hasOwn(this.#handlers, event)) {
      throw new TypeError(`there is no event "${event}"; there are message, gap, withdrawn, state, topics and error`);
    }
    this.#handlers[event].add(handler);
    return () => void this.#handlers[event].delete(handler);
  }

  /**
   * A copy, so that a handler may add or remove others while they are being called.
   * @template {keyof Handlers} Event
   * @param {Event} event
   * @returns {Handlers[Event][]}
   */
  handlersOf(event) {
    return [...this.#handlers[event]];
  }

  /**
   * @template {"state" | "topics" | "error"} Event
   * @param {Event} event
   * @param {Parameters<Handlers[Event]>} values
   */
  tell(event, ...values) {
    for (const handler of this.handlersOf(event)) guarded(() => Reflect.apply(handler, undefined, values));
  }

  /**
   * Tells the `error` handlers, or the console if there are none.
   * @param {RamenError} error
   */
  report(error) {
    if (this.#handlers.error.size === 0) console.error(error);
    this.tell("error", error);
  }
}

/**
 * Calls an observer, whose failure must not stop the client.
 * @param {() => unknown} call
 */
export function guarded(call) {
  try {
    call();
  } catch (error) {
    console.error(error);
  }
}
