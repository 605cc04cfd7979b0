import { RamenError } from "./error.js";

/** @import { Acknowledger } from "./acknowledger.js" */
/** @import { Connection, Delivery } from "./connection.js" */
/** @import { Connector } from "./connector.js" */
/** @import { Events } from "./events.js" */
/** @import { Filter } from "./handled-ids.js" */
/** @import { Progress } from "./progress.js" */
/** @import { Sessions } from "./sessions.js" */

const HANDLER_ATTEMPTS = 3;
/** Past this many messages waiting for a slow handler, the backlog is left in the mailbox. */
const QUEUED_MESSAGES = 8192;
/** Past this many, volatile messages are dropped, as the gateway drops them for a client that does not keep up. */
const QUEUED_FOR_VOLATILE = 1024;

/** How long a sign-out waits for a running handler, which may itself be waiting for the sign-out. */
const SETTLE_MS = 1000;

/**
 * The delivery whose handlers are running.
 * @typedef {object} Current
 * @property {Delivery} delivery
 * @property {Progress} progress
 * @property {Connection} [connection]
 * @property {boolean} [isExpectedAgain] A replay has been asked for, which must not be taken for a repeat of it.
 * @property {boolean} [isAcknowledged] A sign-out did not wait for the handlers to end.
 * @property {(hasThrown: boolean) => void} [onEnded]
 */

/** Gives deliveries to the app's handlers one at a time, drops repeats, and has each acknowledged once it is handled. */
export class Inbox {
  /** @type {Delivery[]} Those from the latest connection that wait for the handlers. */
  #queue = [];
  /** @type {Promise<void> | undefined} */
  #draining;
  /** @type {Current | undefined} */
  #current;
  /** @type {Promise<unknown> | undefined} */
  #awaited;
  #sessions;
  #connector;
  #acknowledger;
  #events;

  /**
   * @param {Sessions} sessions
   * @param {Connector} connector
   * @param {Acknowledger} acknowledger
   * @param {Events} events
   */
  constructor(sessions, connector, acknowledger, events) {
    this.#sessions = sessions;
    this.#connector = connector;
    this.#acknowledger = acknowledger;
    this.#events = events;
  }

  /** Resolves when the handlers have caught up. Undefined if they are idle. */
  get draining() {
    return this.#draining;
  }

  /**
   * Queues a delivery from the latest connection, and ends that connection with `backlog` if too many are waiting.
   * A withdrawal waits its turn, but removes its message at once, so that no handler is given that.
   * @param {Delivery} delivery
   */
  add(delivery) {
    if (!delivery.seq && this.#queue.length >= QUEUED_FOR_VOLATILE) return;
    if (delivery.event === "withdrawn") this.#queue = this.#queue.filter(({ id }) => id !== delivery.message_id);
    if (this.#queue.push(delivery) >= QUEUED_MESSAGES) {
      this.#connector.connection?.end(new RamenError("backlog", `${QUEUED_MESSAGES} messages are waiting for the handler`));
    }
    this.#draining ??= this.#drain();
  }

  /** Drops what is waiting. It comes again on the next connection, perhaps under other numbers. */
  clear() {
    this.#queue = [];
  }

  /**
   * Has the messages of a replay handled when they come, though they have been before, or are being now.
   * @param {Progress} progress
   * @param {Filter} picks
   */
  expectAgain(progress, picks) {
    const { id, topic } = this.#current?.delivery ?? {};
    if (this.#current && id && topic && picks(id, topic)) this.#current.isExpectedAgain = true;
    progress.ids.forget(picks);
  }

  /** @param {Promise<unknown>} work No further handler starts until it has resolved. */
  waitFor(work) {
    this.#awaited = work;
  }

  /**
   * For a sign-out: lets the last ack cover the delivery that is being handled, unless its handler soon throws. That
   * handler may be the caller, and its message would otherwise sign the user out again on the next device.
   */
  async settle() {
    const current = this.#current;
    const seq = current?.delivery.seq;
    if (!seq || current.connection !== this.#connector.connection) return;
    const hasThrown = await new Promise((resolve) => {
      const timer = setTimeout(resolve, SETTLE_MS);
      current.onEnded = (outcome) => {
        clearTimeout(timer);
        resolve(outcome);
      };
    });
    if (hasThrown) return;
    current.isAcknowledged = true;
    current.progress.seq = seq;
  }

  async #drain() {
    while (this.#sessions.running?.progress && this.#queue.length > 0) {
      const awaited = this.#awaited;
      if (awaited) {
        await awaited;
        if (this.#awaited === awaited) this.#awaited = undefined;
        continue;
      }
      const session = this.#sessions.running;
      const { progress } = this.#sessions.running;
      const { connection } = this.#connector;
      const delivery = /** @type {Delivery} */ (this.#queue.shift());
      if (!delivery.seq) {
        await this.#handleVolatile(delivery, progress);
        continue;
      }
      this.#current = { delivery, progress, connection };
      const done = await this.#handle(delivery, progress);
      this.#current.onEnded?.(false);
      this.#current = undefined;
      // If the gateway lost its state meanwhile, an earlier connection's number now stands for another message.
      const isCurrent = connection === this.#connector.connection;
      if (done) {
        if (isCurrent) progress.seq = delivery.seq;
        await progress.save();
        if (isCurrent && connection === this.#connector.connection) this.#acknowledger.schedule(session, delivery.ack);
      } else if (isCurrent) {
        // Acks are cumulative, so nothing later may be handled until this one has come again.
        this.clear();
        connection?.end(new RamenError("handler_failed", "a message is being fetched again, as its handler threw"));
      }
    }
    this.#draining = undefined;
  }

  /**
   * Answers whether the delivery is done with: handled, a repeat, or given up so that it does not block the rest.
   * @param {Delivery} delivery
   * @param {Progress} progress That of the user whom it was sent to.
   */
  async #handle(delivery, progress) {
    const { event = "message", ...value } = delivery;
    const { id = event === "withdrawn" ? `the withdrawal of ${value.message_id}` : event } = value;
    if (progress.ids.has(id)) return true;
    try {
      if (!(await this.#callHandlers(event, value, progress))) return false;
    } catch (cause) {
      this.#current?.onEnded?.(true);
      const attempts = (progress.failures.get(id) ?? 0) + 1;
      progress.failures.set(id, attempts);
      const comesAgain = attempts < HANDLER_ATTEMPTS && !this.#current?.isAcknowledged;
      const when = this.#current?.isAcknowledged ? "after the sign-out" : `attempt ${attempts} of ${HANDLER_ATTEMPTS}`;
      this.#events.report(new RamenError(comesAgain ? "handler_failed" : "message_skipped", `the handler threw on ${id}, ${when}`, { cause }));
      if (comesAgain) return false;
    }
    progress.failures.delete(id);
    if (event !== "gap" && !this.#current?.isExpectedAgain) progress.ids.add(id, value.topic);
    return true;
  }

  /**
   * It cannot come again, so there is no second attempt, and its id must not push out those of messages that can.
   * @param {Delivery} message
   * @param {Progress} progress
   */
  async #handleVolatile(message, progress) {
    try {
      await this.#callHandlers("message", message, progress);
    } catch (cause) {
      this.#events.report(new RamenError("message_skipped", `the handler threw on ${message.id}, which is volatile`, { cause }));
    }
  }

  /**
   * Answers whether all of them were called.
   * @param {"message" | "gap" | "withdrawn"} event
   * @param {object} value
   * @param {Progress} progress
   */
  async #callHandlers(event, value, progress) {
    /** @type {((value: any) => unknown)[]} */
    const handlers = this.#events.handlersOf(event);
    for (const handler of handlers) {
      // Someone else may have connected while the handler before this one ran.
      const { running } = this.#sessions;
      if (running && !running.progress) await running.credentials().catch(() => {});
      if (!this.#sessions.serves(progress)) return false;
      await handler(value);
    }
    return true;
  }
}
