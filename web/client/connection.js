import { RamenError } from "./error.js";
import { EventStreamParser } from "./event-stream.js";
import { HEARTBEAT, parseFrame } from "./frame.js";

/** @import { Message, Topics } from "./events.js" */

/** @import { SilenceLimit } from "./silence-limit.js" */

/** @typedef {"sse" | "ws"} Transport */

/**
 * A frame for the app, as the gateway sent it. One with no `event` is a message, and only a volatile message has no `seq`.
 * @typedef {Partial<Message> & { event?: "gap" | "withdrawn", message_id?: string }} Delivery
 */

/** @typedef {Partial<Topics> & { epoch: string, heartbeat_ms: number, now_ms?: number }} Hello */

/**
 * @typedef {object} Listeners
 * @property {(hello: Hello) => void} onHello
 * @property {(held: Partial<Topics>) => void} onTopics
 * @property {(delivery: Delivery) => unknown} onDelivery
 */

/** One attempt at a stream, over either transport. It ends once, and passes on nothing after that. */
export class Connection {
  opened = false;
  /** Whether a heartbeat or a message came. A stream that only says `hello` and `bye` proves nothing. */
  proven = false;
  /** @type {string | undefined} The one that it was opened with. */
  token;
  #abort = new AbortController();
  /** Silence counts from the request, not from the wait for its token. */
  #heardAt = Infinity;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #watchdog;
  /** @type {WebSocket | undefined} */
  #socket;
  /** @type {Map<number, { resolve: (answer: any) => void, reject: (error: RamenError) => void }>} By their `ref`. */
  #commands = new Map();
  #lastRef = 0;
  #lastAck = 0;
  #isAckDue = false;
  #silence;
  #parse;
  #listeners;

  /**
   * @param {Transport} transport
   * @param {SilenceLimit} silence
   * @param {boolean | undefined} bigint
   * @param {Listeners} listeners
   */
  constructor(transport, silence, bigint, listeners) {
    this.transport = transport;
    this.#silence = silence;
    this.#parse = (/** @type {string} */ text) => parseFrame(text, bigint);
    this.#listeners = listeners;
    const { signal } = this.#abort;
    /** @type {Promise<RamenError>} Resolves with why it ended, and never rejects. */
    this.ended = new Promise((resolve) => signal.addEventListener("abort", () => resolve(signal.reason)));
  }

  get live() {
    return !this.#abort.signal.aborted;
  }

  /** Whether its request has gone, and nothing has shown that the gateway has dealt with it. */
  get isUnanswered() {
    return this.#heardAt !== Infinity && !this.opened;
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
    // Whatever ended the stream, a request may still get through.
    for (const { reject } of this.#commands.values()) reject(new RamenError("network", "the connection ended before the answer", { cause }));
  }

  /**
   * Resolves after the time, or when the connection ends.
   * @param {number} ms
   * @returns {Promise<void>}
   */
  pause(ms) {
    const { signal } = this.#abort;
    return new Promise((resolve) => {
      const done = () => {
        clearTimeout(timer);
        signal.removeEventListener("abort", done);
        resolve();
      };
      const timer = setTimeout(done, this.live ? ms : 0);
      signal.addEventListener("abort", done);
    });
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
      throw new RamenError("http_error", "the answer is not an event stream", { status: response.status });
    }
    this.#open();
    const parser = new EventStreamParser(this.#parse);
    const reader = response.body.getReader();
    // Node 18's fetch forgets its signal after a garbage collection, and would leave the connection open.
    this.ended.then(() => reader.cancel()).catch(() => {});
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      this.#hear();
      for (const frame of parser.parse(chunk.value)) this.#receive(frame);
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
        this.#receive(data === "\n" ? HEARTBEAT : this.#parse(data));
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
    this.#socket.send(JSON.stringify({ ack: (this.#lastAck = seq) }));
    return true;
  }

  /**
   * Sends a frame on a live, open WebSocket, and gives the gateway's answer.
   * @param {"publish" | "token"} name
   * @param {string} json
   * @returns {Promise<any>}
   */
  command(name, json) {
    const ref = ++this.#lastRef;
    this.#socket?.send(`{"${name}":${json},"ref":${ref}}`);
    return new Promise((resolve, reject) => this.#commands.set(ref, { resolve, reject })).finally(() => this.#commands.delete(ref));
  }

  #open() {
    if (!this.live) return;
    this.opened = true;
    this.#silence.opened();
    this.#hear();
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

  /** @param {any} frame */
  #receive(frame) {
    if (!this.live) return;
    if (frame.event === "bye") {
      const details = frame.reconnect ? { retryAfterMs: frame.retry_ms } : { permanent: true };
      this.end(new RamenError(frame.reason, `the gateway ended the connection: ${frame.reason}`, details));
      return;
    }
    if (frame.event === "hello") {
      this.#silence.fit(frame.heartbeat_ms);
      this.#hear();
      return this.#listeners.onHello(frame);
    }
    this.proven = true;
    if (frame.seq || frame.volatile) this.#listeners.onDelivery(frame);
    else if (frame.event === "topics") this.#listeners.onTopics(frame);
    else if (frame.event === "error") void this.#onRefusal(frame);
    else this.#commands.get(frame.ref)?.resolve(frame);
  }

  /** @param {{ code: string, message: string, ref?: number, retry_ms?: number }} frame */
  async #onRefusal({ code, message, ref, retry_ms: retryAfterMs }) {
    const permanent = retryAfterMs === undefined;
    if (ref) return this.#commands.get(ref)?.reject(new RamenError(code, message, { permanent, retryAfterMs }));
    // Only acks have no `ref`.
    if (permanent || this.#isAckDue) return;
    this.#isAckDue = true;
    await this.pause(retryAfterMs);
    this.#isAckDue = false;
    this.sendAck(this.#lastAck);
  }
}
