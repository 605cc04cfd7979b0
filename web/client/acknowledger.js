import { pauseMs } from "./backoff.js";
import { RamenError } from "./error.js";

/** @import { Connector } from "./connector.js" */
/** @import { Gateway } from "./gateway.js" */
/** @import { Progress } from "./progress.js" */
/** @import { Session } from "./session.js" */
/** @import { Sessions } from "./sessions.js" */

const WEBSOCKET_ACK_DELAY_MS = 20;
const ACK_EVERY_MESSAGES = 256;

/** Tells the gateway how far the app has got. An ack covers every number up to its own, so one serves many messages. */
export class Acknowledger {
  #unacknowledged = 0;
  #failures = 0;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  #sessions;
  #connector;
  #gateway;
  #intervalMs;

  /**
   * @param {Sessions} sessions
   * @param {Connector} connector
   * @param {Gateway} gateway
   * @param {number} intervalMs The longest wait over SSE, where each ack costs a request.
   */
  constructor(sessions, connector, gateway, intervalMs) {
    this.#sessions = sessions;
    this.#connector = connector;
    this.#gateway = gateway;
    this.#intervalMs = intervalMs;
  }

  /**
   * Counts one more delivery as handled, and sees that an ack follows in time.
   * @param {Session} session
   * @param {boolean} [atOnce]
   */
  schedule(session, atOnce) {
    if (atOnce || !this.#sessions.running || ++this.#unacknowledged >= ACK_EVERY_MESSAGES) return void this.send(session);
    const delayMs = this.#connector.transport === "ws" ? WEBSOCKET_ACK_DELAY_MS : this.#intervalMs;
    this.#timer ??= setTimeout(() => this.send(session), delayMs);
  }

  /** Drops the ack that is due. The next one, or the next connection, covers its messages. */
  cancel() {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#unacknowledged = 0;
  }

  /**
   * Acknowledges all that was handled: on the WebSocket if one is open, and otherwise by a request. Never rejects.
   * @param {Session} session It may have been closed.
   */
  async send(session) {
    this.cancel();
    const { progress } = session;
    if (!progress || progress.seq === progress.confirmedSeq) return;
    if (session === this.#sessions.running && this.#connector.connection?.sendAck(progress.seq)) return;
    try {
      await this.confirm(session, progress);
    } catch (cause) {
      // Connecting acknowledges too, so only a stream that stays open needs another try.
      if (session !== this.#sessions.running || this.#connector.transport !== "sse") return;
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.send(session), RamenError.wrap(cause).retryAfterMs + pauseMs(this.#failures++));
    }
  }

  /**
   * Acknowledges all that was handled, by a request. It rejects only if another try could help.
   * @param {Session} session
   * @param {Progress} progress
   */
  async confirm(session, progress) {
    const { seq, epoch } = progress;
    if (seq === progress.confirmedSeq) return;
    try {
      await this.#gateway.request(session, "POST", "ack", { seq, epoch }, "pending");
      progress.confirmedSeq = seq;
      this.#failures = 0;
    } catch (cause) {
      if (!RamenError.wrap(cause).permanent) throw cause;
    }
  }
}
