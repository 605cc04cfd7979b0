import { EventSource } from "eventsource";
import { makeAnswer, withQuery } from "./http.js";
import { Inbox } from "./inbox.js";
import { defer } from "./scope.js";
import { unique } from "./values.js";
import { until, within } from "./wait.js";
import { openWebSocket, Refusal } from "./websocket.js";

/**
 * A device's connection, the same over every transport. It never reconnects.
 *
 * `next` and `take` give what arrives, shaped as WebSocket frames are, and then `{event: "end"}`.
 * A transport adds `open`, `close`, `ack`, `subscribe`, `unsubscribe` and `renew`; each resolves once it has taken effect.
 */
export class Stream extends Inbox {
  /** The frames that answer the client, and the `topics` that come unasked. Take those before the next command. */
  replies = new Inbox();

  constructor(client, query) {
    super();
    this.client = client;
    this.query = query;
    const { user, device, app, token } = query;
    this.identity = { user, device, app, token };
  }

  /**
   * Everything that has arrived or is queued. A sentinel at the lowest priority shows that there is no more.
   * A token cannot publish to a user, so the stream of one needs a `backend`.
   */
  async rest(backend = this.client) {
    const { user, device = "default", app = "default" } = this.identity;
    const id = await backend.publish({ user, device, app, type: "sentinel", priority: "low", data: null });
    const events = [];
    for (let event = await this.next(); event.id !== id; event = await this.next()) {
      if (event.event === "end") throw new Error(`the stream ended after ${JSON.stringify(events.slice(-3))}`);
      if (event.type !== "sentinel") events.push(event);
    }
    return events;
  }

  /** Closes, and waits until the gateway has noticed. */
  async disconnect() {
    this.close();
    await until("the device to be offline", async () => !(await this.client.device(this.identity))?.online);
  }

  /** The next of `replies`, shaped as a WebSocket frame is. */
  async nextReply() {
    return this.asEvent(await this.replies.next());
  }

  asEvent(reply) {
    return reply;
  }

  /** The JSON as sent stays in `text`, and a bye's random wait in `retry_ms`. Comparisons see neither. */
  receive({ retry_ms, ...fields }, text) {
    this.push(Object.defineProperties(fields, { text: { value: text }, retry_ms: { value: retry_ms } }));
  }
}

export class SseStream extends Stream {
  #source;

  open() {
    let refusal;
    const fetchWithHeaders = async (url, init) => {
      const response = await fetch(url, { ...init, headers: { ...init.headers, ...this.client.options.headers } });
      if (!response.ok) {
        refusal = makeAnswer(response.status, Object.fromEntries(response.headers), await response.text());
        return response;
      }
      // Node 18's fetch forgets its signal after a garbage collection.
      const reader = response.body.getReader();
      init.signal.addEventListener("abort", () => reader.cancel().catch(() => {}));
      return { url, status: response.status, headers: response.headers, body: { getReader: () => reader } };
    };
    const source = new EventSource(this.client.url() + withQuery("/ramen/receive", this.query), {
      fetch: fetchWithHeaders,
    });
    this.#source = source;
    defer(() => this.close());
    for (const event of ["hello", "message", "gap", "withdrawn", "bye"]) {
      source.addEventListener(event, ({ data, lastEventId }) => {
        const numbered = lastEventId ? { seq: Number(lastEventId) } : {};
        this.receive({ ...numbered, ...(event === "message" ? {} : { event }), ...JSON.parse(data) }, data);
      });
    }
    source.addEventListener("topics", ({ data, lastEventId }) => {
      this.replies.push({ ...(lastEventId && { seq: Number(lastEventId) }), event: "topics", ...JSON.parse(data) });
    });
    const opened = new Promise((resolve, reject) => {
      source.onopen = resolve;
      source.onerror = ({ message }) => {
        // It sets its timer for reconnecting after this returns.
        queueMicrotask(() => source.close());
        this.end({ event: "end" });
        reject(refusal ? new Refusal(refusal) : new Error(`EventSource failed: ${message}`));
      };
    });
    return within("the event stream to open", opened);
  }

  close() {
    this.#source.close();
    this.end({ event: "end" });
  }

  async ack(seq) {
    await this.client.ack(this.identity, seq);
  }

  subscribe(topic, replay) {
    return this.client.subscriptions("PUT", { ...this.identity, replay }, topic);
  }

  unsubscribe(topic) {
    return this.client.subscriptions("DELETE", this.identity, topic);
  }

  /** Gives the event `token` or `error`. The stream's own credential must be in its query. */
  async renew(token) {
    const { json } = await this.client.tryRenew({ ...this.identity, token });
    if (json.error) return { event: "error", ...json.error };
    this.identity.token = token;
    return json;
  }
}

/** A stream that takes commands. A subclass has `send(frame)`, and `topicsIn(reply)` for a reply that lists them. */
export class DuplexStream extends Stream {
  /** Sends a frame that must be answered, and gives the answer. */
  command(frame) {
    this.send(frame);
    return this.replies.next();
  }

  async ack(seq) {
    this.send({ ack: seq });
    await this.unsubscribe(unique("not-held")); // An ack has no answer, but frames are handled in order.
  }

  subscribe(topic, replay) {
    return this.#changeTopics({ subscribe: topic, replay });
  }

  unsubscribe(topic) {
    return this.#changeTopics({ unsubscribe: topic });
  }

  /** Gives the event `token` or `error`. */
  renew(token) {
    this.send({ token });
    return this.nextReply();
  }

  /** Gives the event `published` or `error`. */
  publish(message, ref) {
    this.sendPublish(message, ref);
    return this.nextReply();
  }

  sendPublish(message, ref) {
    this.send({ publish: message, ref });
  }

  async #changeTopics(frame) {
    const reply = await this.command(frame);
    const topics = this.topicsIn(reply);
    if (!topics) throw new Error(`refused with ${JSON.stringify(reply)}`);
    return topics;
  }
}

export class WebSocketStream extends DuplexStream {
  socket;

  async open() {
    const url = this.client.url() + withQuery("/ramen/ws", this.query);
    this.socket = await openWebSocket(url, this.client.options, (socket) => {
      socket.on("message", (bytes, isBinary) => this.#onFrame(String(bytes), isBinary));
      socket.on("close", (code) => {
        this.closeCode = code;
        this.end({ event: "end" });
        this.replies.end({ event: "end" });
      });
    });
  }

  close() {
    this.socket.close();
  }

  send(frame) {
    this.socket.send(typeof frame === "string" ? frame : JSON.stringify(frame));
  }

  topicsIn(reply) {
    return reply.event === "topics" ? reply.topics : undefined;
  }

  #onFrame(text, isBinary) {
    if (isBinary) throw new Error(`a device was sent a binary frame: ${text}`);
    if (text === "\n") return;
    const frame = JSON.parse(text);
    if (["topics", "token", "published", "error"].includes(frame.event)) this.replies.push(frame);
    else this.receive(frame, text);
  }
}
