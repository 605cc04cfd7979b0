import { RamenError } from "./error.js";
import { EventStreamParser, HEARTBEAT } from "./event-stream.js";

/** @import { SilenceLimit } from "./silence-limit.js" */

/** @typedef {"sse" | "ws"} Transport */

/**
 * A frame for the app, as the gateway sent it. One with no `event` is a message, and only a volatile message has no `seq`.
 * @typedef {{ seq?: number, event?: "gap" | "withdrawn", id?: string, message_id?: string, ack?: boolean }} Delivery
 */

/** One attempt at a stream, over either transport. It ends once, and passes on nothing after that. */
export class Connection {
  opened = false;
  /** Whether a heartbeat or a message came. A stream that only says `hello` and `bye` proves nothing. */
  proven = false;
  #abort = new AbortController();
  /** Silence counts from the request, not from the wait for its token. */
  #heardAt = Infinity;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #watchdog;
  /** @type {WebSocket | undefined} */
  #socket;
  #silence;
  #onOpen;
  #onEpoch;
  #onDelivery;

  /**
   * @param {Transport} transport
   * @param {SilenceLimit} silence
   * @param {() => void} onOpen
   * @param {(epoch: string) => void} onEpoch
   * @param {(delivery: Delivery) => void} onDelivery
   */
  constructor(transport, silence, onOpen, onEpoch, onDelivery) {
    this.transport = transport;
    this.#silence = silence;
    this.#onOpen = onOpen;
    this.#onEpoch = onEpoch;
    this.#onDelivery = onDelivery;
    const { signal } = this.#abort;
    /** @type {Promise<RamenError>} Resolves with why it ended, and never rejects. */
    this.ended = new Promise((resolve) => signal.addEventListener("abort", () => resolve(signal.reason)));
  }

  get live() {
    return !this.#abort.signal.aborted;
  }

  get #isOpenSocket() {
    return this.opened && this.transport === "ws";
  }

  get #silenceMs() {
    return this.#isOpenSocket ? this.#silence.openSocketMs : this.#silence.usualMs;
  }

  /** @param {unknown} cause */
  end(cause) {
    if (!this.live) return;
    clearTimeout(this.#watchdog);
    this.#abort.abort(RamenError.wrap(cause));
    this.#socket?.close();
  }

  /** Checks for silence by the clock, for when timers may have stood still, as in a tab that slept. */
  endIfSilent() {
    if (Date.now() - this.#heardAt >= this.#silenceMs) this.#endAsSilent();
  }

  /**
   * Reads by `fetch`, because EventSource shows neither heartbeats nor statuses. Rejects when the stream is over,
   * and leaves it to the caller to `end` the connection with that error.
   * @param {URL} url
   * @param {Record<string, string>} headers
   */
  async readEventStream(url, headers) {
    this.#hear();
    const response = await fetch(url, { headers: { ...headers, accept: "text/event-stream" }, signal: this.#abort.signal });
    if (!response.ok) throw await RamenError.from(response);
    if (!response.body || !response.headers.get("content-type")?.startsWith("text/event-stream")) {
      throw new RamenError("network", "the answer is not an event stream");
    }
    this.#open();
    const parser = new EventStreamParser();
    const reader = response.body.getReader();
    // Node 18's fetch forgets its signal after a garbage collection, and would leave the connection open.
    this.ended.then(() => reader.cancel()).catch(() => {});
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      this.#hear();
      for (const frame of parser.parse(chunk.value)) this.#receive(frame, parser.retryMs);
    }
    throw new RamenError("network", "the connection was closed");
  }

  /** @param {WebSocket} socket One that has not opened yet. It is closed when the connection ends. */
  readWebSocket(socket) {
    this.#socket = socket;
    this.#hear();
    socket.onopen = () => this.#open();
    socket.onclose = socket.onerror = () => this.end(new RamenError("network", "the WebSocket failed or was closed"));
    socket.onmessage = ({ data }) => {
      this.#hear();
      try {
        this.#receive(data === "\n" ? HEARTBEAT : JSON.parse(data), 0);
      } catch (error) {
        this.end(error);
      }
    };
  }

  /**
   * Answers whether this connection could carry the ack, which only an open WebSocket can.
   * @param {number} seq
   */
  sendAck(seq) {
    if (!this.#socket || !this.opened || !this.live) return false;
    this.#socket.send(JSON.stringify({ ack: seq }));
    return true;
  }

  #open() {
    if (!this.live) return;
    this.opened = true;
    this.#silence.opened();
    this.#hear();
    this.#onOpen();
  }

  #hear() {
    if (!this.live) return;
    if (this.opened) this.#silence.heard(Date.now() - this.#heardAt);
    this.#heardAt = Date.now();
    clearTimeout(this.#watchdog);
    this.#watchdog = setTimeout(() => this.#endAsSilent(), this.#silenceMs);
  }

  #endAsSilent() {
    if (!this.live) return;
    this.end(new RamenError("silence", `nothing was heard for ${this.#silenceMs} ms`));
    if (this.#isOpenSocket) this.#silence.socketGivenUp();
  }

  /**
   * @param {any} frame
   * @param {number} retryMs The pause for a `bye` that names none.
   */
  #receive(frame, retryMs) {
    if (!this.live) return;
    if (frame.event === "bye") {
      const details = frame.reconnect ? { retryAfterMs: frame.retry_ms ?? retryMs } : { permanent: true };
      this.end(new RamenError(frame.reason, `the gateway ended the connection: ${frame.reason}`, details));
      return;
    }
    if (frame.event === "hello") return this.#onEpoch(frame.epoch);
    this.proven = true;
    if (frame.seq || frame.volatile) this.#onDelivery(frame);
  }
}
