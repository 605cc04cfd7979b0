/**
 * The client for Ramen Gateway, for browsers and Node. It is one module with no dependencies, so that a page can
 * import it straight from the gateway.
 */

/**
 * @typedef {object} Options
 * @property {string | URL} [url] The gateway, with any path prefix. In a page, its own origin by default.
 * @property {string} [user] The user's name, in open mode or beside an API key.
 * @property {string | (() => string | Promise<string>)} [token] A JWT or API key. A function is called by each
 *   `connect`, and again when its token has expired or is refused, or when it throws or does not answer.
 * @property {string} [device] By default a tab gets an ephemeral device of its own, and Node the device `default`.
 * @property {string} [app]
 * @property {boolean} [ephemeral] Whether the gateway forgets the device soon after its connection ends.
 * @property {{ platform?: string, version?: string, locale?: string }} [context] Shown to operators.
 * @property {string[]} [topics] Exactly the device's subscriptions. Left out, it keeps those that it has.
 * @property {Transport} [transport] By default WebSocket, falling back to SSE.
 * @property {new (url: string) => any} [WebSocket] For a runtime with no global one, such as Node 20.
 * @property {number} [silenceMs] Silence after which the link counts as dead: 7000. Keep it above `--heartbeat`.
 * @property {number} [ackIntervalMs] Longest wait before a handled message is acknowledged over SSE: 30000.
 */

/**
 * @typedef {object} Message
 * @property {string} id The same each time that the message is sent.
 * @property {number} seq
 * @property {string} [type]
 * @property {string} [topic]
 * @property {any} [data]
 * @property {string} [data_base64] In place of `data`, for bytes.
 * @property {boolean} [ack] The publisher asked for a receipt.
 */

/** @typedef {{ seq: number, reason: "overflow" | "reset" }} Gap */
/** @typedef {"sse" | "ws"} Transport */
/** @typedef {"connecting" | "open" | "waiting" | "closed"} State */

/**
 * @typedef {object} Handlers
 * @property {(message: Message) => unknown} message Called for one message at a time; a promise is awaited.
 * @property {(gap: Gap) => unknown} gap Something may have been missed. Called in turn with messages, and awaited.
 * @property {(state: State, cause?: RamenError) => unknown} state `cause` says why a connection ended.
 * @property {(error: RamenError) => unknown} error The client stopped by itself, or the app's own code threw.
 */

const FIRST_BACKOFF_MS = 1000;
const LONGEST_BACKOFF_MS = 20_000;
const REQUEST_TIMEOUT_MS = 10_000;
const FIRST_TOKEN_TIMEOUT_MS = 10_000;
const LONGEST_TOKEN_TIMEOUT_MS = 80_000;
const WEBSOCKET_ACK_DELAY_MS = 20;
const ACK_EVERY_MESSAGES = 256;
const HANDLER_ATTEMPTS = 3;
/** Twice a default mailbox, all of which may come again after a crash. */
const REMEMBERED_IDS = 8192;
/** Past this many messages waiting for a slow handler, the backlog is left in the mailbox. */
const QUEUED_MESSAGES = 8192;

const HEARTBEAT = { event: "ping" };
const inPage = typeof document !== "undefined";

export class RamenError extends Error {
  /**
   * @param {string} code The gateway's error code or `bye` reason, or one of the client's own.
   * @param {string} message
   * @param {{ status?: number, permanent?: boolean, retryAfterMs?: number, cause?: unknown }} [details]
   */
  constructor(code, message, { status, permanent = false, retryAfterMs = 0, cause } = {}) {
    super(message, cause === undefined ? {} : { cause });
    this.name = "RamenError";
    this.code = code;
    /** The HTTP status, if there was an answer. */
    this.status = status;
    /** Whether trying again would be of no use. */
    this.permanent = permanent;
    this.retryAfterMs = retryAfterMs;
  }

  /**
   * What `fetch` or a socket threw, as a failure that may pass. A RamenError stays as it is.
   * @param {unknown} cause
   * @returns {RamenError}
   */
  static wrap(cause) {
    return cause instanceof RamenError ? cause : new RamenError("network", "the gateway cannot be reached", { cause });
  }

  /**
   * The error in an answer from the gateway, or from a proxy before it. Only the gateway's own refusal can be
   * permanent: a proxy may answer with any status during a deploy.
   * @param {{ status: number, headers: { get(name: string): string | null }, json(): Promise<any> }} response
   */
  static async from(response) {
    const { status } = response;
    const { code, message } = (await response.json().catch(() => null))?.error ?? {};
    const own = typeof code === "string" && /^[a-z][a-z0-9_]*$/.test(code) && typeof message === "string";
    return new RamenError(own ? code : "http_error", own ? message : `the answer was HTTP ${status}`, {
      status,
      permanent: own && status < 500 && status !== 408 && status !== 429,
      retryAfterMs: 1000 * Number(response.headers.get("retry-after")) || 0,
    });
  }
}

/** @param {number} failures How many came before this one. */
function pauseMs(failures) {
  return Math.min(LONGEST_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** failures) * (0.1 + 0.9 * Math.random());
}

/** Pauses that double, each shortened at random so that clients cut off together do not return together. */
export class Backoff {
  #failures = 0;
  #wake = () => {};

  /**
   * @param {number} [leastMs] What the server asked for.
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

/**
 * A JWT's `sub`, unverified, or undefined for any other text.
 * @param {string} token
 * @returns {string | undefined}
 */
export function tokenUser(token) {
  try {
    const claims = atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
    return JSON.parse(new TextDecoder().decode(Uint8Array.from(claims, (byte) => byte.charCodeAt(0)))).sub;
  } catch {
    return undefined;
  }
}

/**
 * @param {string} held
 * @param {string} topic
 */
function covers(held, topic) {
  return held === "*" ? !topic.startsWith("$") : topic === held || topic.startsWith(`${held}/`);
}

/** Turns an event stream, split anywhere, into objects shaped like the WebSocket's frames. */
class EventStreamParser {
  /** The stream's latest `retry:`. */
  retryMs = 0;
  #decoder = new TextDecoder();
  #partialLine = "";
  /** @type {Map<string, string>} */
  #fields = new Map();

  /** @param {Uint8Array} bytes */
  *parse(bytes) {
    const lines = this.#decoder.decode(bytes, { stream: true }).split("\n");
    lines[0] = this.#partialLine + lines[0];
    this.#partialLine = lines.pop() ?? "";
    for (const line of lines) {
      const field = /^(\w*): ?(.*?)\r?$/s.exec(line);
      if (field) {
        this.#fields.set(field[1], field[2]);
        continue;
      }
      if (this.#fields.size === 0) yield HEARTBEAT;
      const { id, event, data, retry } = Object.fromEntries(this.#fields);
      this.#fields.clear();
      if (retry) this.retryMs = Number(retry);
      if (data) yield { ...(id && { seq: Number(id) }), ...(event && { event }), ...JSON.parse(data) };
    }
  }
}

/**
 * How long a link may be silent. A WebSocket shows nothing of a message until all of it has come, so a slow one looks
 * dead. Each that is given up therefore doubles the next one's time, until frames come steadily again.
 */
class SilenceLimit {
  #steadySince = 0;

  /** @param {number} usualMs */
  constructor(usualMs) {
    this.usualMs = usualMs;
    this.openSocketMs = usualMs;
  }

  opened() {
    this.#steadySince = Date.now();
  }

  /** @param {number} afterMs The silence that the frame ended. */
  heard(afterMs) {
    if (afterMs >= this.usualMs) this.#steadySince = Date.now();
    else if (Date.now() - this.#steadySince >= this.usualMs) this.openSocketMs = this.usualMs;
  }

  socketGivenUp() {
    this.openSocketMs *= 2;
  }
}

/** One attempt at a stream, over either transport. It ends once, and passes on nothing after that. */
class Connection {
  opened = false;
  /** Whether a heartbeat or a message came. A stream that only says `bye` proves nothing. */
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
  #onDelivery;

  /**
   * @param {Transport} transport
   * @param {SilenceLimit} silence
   * @param {() => void} onOpen
   * @param {(delivery: any) => void} onDelivery Takes each numbered frame: a message or a gap.
   */
  constructor(transport, silence, onOpen, onDelivery) {
    this.transport = transport;
    this.#silence = silence;
    this.#onOpen = onOpen;
    this.#onDelivery = onDelivery;
    const { signal } = this.#abort;
    /** @type {Promise<RamenError>} */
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

  /** For when timers may have stood still, as in a tab that slept. */
  endIfSilent() {
    if (Date.now() - this.#heardAt >= this.#silenceMs) this.#endAsSilent();
  }

  /**
   * Reads by `fetch`, because EventSource shows neither heartbeats nor statuses.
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

  /** @param {WebSocket} socket */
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
   * Answers whether this connection could carry the ack.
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
    this.proven = true;
    if (frame.seq) this.#onDelivery(frame);
  }
}

/**
 * All that the client knows of one user's device. It is replaced whole for another user, whose messages these numbers
 * must never acknowledge, nor these ids hide.
 *
 * In a page it outlives a reload, in `sessionStorage`. It is there only while no client is using it, because a
 * duplicated tab gets a copy of that storage and must not take over the original's device.
 */
class Progress {
  /** The last number handled. */
  seq = 0;
  /** The last number that the gateway is known to have taken. An ack frame is not answered, so it does not count. */
  confirmedSeq = 0;
  /** @type {Map<string, number>} Failed attempts at handling, by message id. */
  failures = new Map();
  /** @type {Set<string>} */
  #ids = new Set();
  #key;

  /**
   * @param {string} key Tells apart the clients in one page.
   * @param {string} device
   * @param {string | undefined} user
   * @param {string[] | undefined} topics
   */
  constructor(key, device, user, topics) {
    this.#key = key;
    this.device = device;
    this.user = user;
    /** Stated on each connect, so that a gateway that lost its state learns them again. */
    this.topics = topics;
  }

  restore() {
    this.#withStorage((storage) => {
      const saved = JSON.parse(storage.getItem(this.#key) ?? "null");
      if (!saved) return;
      ({ device: this.device, seq: this.seq, user: this.user = this.user } = saved);
      this.#ids = new Set(saved.ids);
    });
    this.claim();
  }

  /**
   * The same device's name, with nothing else of this user's.
   * @param {string | undefined} user
   * @param {string[] | undefined} topics
   */
  afresh(user, topics) {
    return new Progress(this.#key, this.device, user, topics);
  }

  claim() {
    this.#withStorage((storage) => storage.removeItem(this.#key));
  }

  save() {
    const saved = { device: this.device, seq: this.seq, user: this.user, ids: [...this.#ids] };
    this.#withStorage((storage) => storage.setItem(this.#key, JSON.stringify(saved)));
  }

  /** @param {string} id */
  has(id) {
    return this.#ids.has(id);
  }

  /** @param {string} id */
  remember(id) {
    this.#ids.add(id);
    if (this.#ids.size > REMEMBERED_IDS) this.#ids.delete(this.#ids.values().next().value ?? "");
  }

  /** @param {(storage: Storage) => void} use */
  #withStorage(use) {
    try {
      if (inPage) use(sessionStorage);
    } catch {
      // Storage is denied in sandboxed frames and by some privacy settings. A reload then starts afresh.
    }
  }
}

/** One user's turn at the client, which a close ends. Its token is never used for a later turn. */
class Session {
  /** @type {Progress | undefined} Known once the first token has named the user. */
  progress;
  /** @type {string | undefined} */
  #token;
  #valid = false;
  /** @type {Promise<void> | undefined} */
  #renewal;
  #timeoutMs = FIRST_TOKEN_TIMEOUT_MS;
  #source;
  #identify;
  #report;

  /**
   * @param {Options["token"]} source
   * @param {AbortSignal} closed
   * @param {(token: string | undefined) => Progress} identify Throws if the token may not be used.
   * @param {(error: RamenError) => void} report
   */
  constructor(source, closed, identify, report) {
    this.#source = source;
    this.closed = closed;
    this.#identify = identify;
    this.#report = report;
  }

  /** Whether a token is held that could be exchanged for a newer one. */
  get renewable() {
    return this.#valid && typeof this.#source === "function" && !this.closed.aborted;
  }

  expire() {
    this.#valid = false;
  }

  /** After the close it gives the last token and asks for none, as someone else may have signed in. */
  async credentials() {
    if (!this.#valid && !this.closed.aborted) await (this.#renewal ??= this.#renew().finally(() => (this.#renewal = undefined)));
    if (!this.progress) throw this.closed.reason;
    return { token: this.#token, progress: this.progress };
  }

  async #renew() {
    const token = await (typeof this.#source === "function" ? this.#ask(this.#source) : this.#source);
    this.closed.throwIfAborted();
    this.progress = this.#identify(token);
    this.#token = token;
    this.#valid = true;
  }

  /**
   * An answer after the timeout or the close is ignored. The timeout doubles, so that a slow function gets through.
   * @param {() => string | Promise<string>} source
   */
  async #ask(source) {
    const settled = new AbortController();
    /** @type {ReturnType<typeof setTimeout> | undefined} */
    let timer;
    try {
      return await new Promise((/** @type {(token: string) => void} */ resolve, reject) => {
        this.closed.addEventListener("abort", () => reject(this.closed.reason), { signal: settled.signal });
        timer = setTimeout(() => {
          reject(new RamenError("token_failed", `the token function did not answer within ${this.#timeoutMs} ms`));
          this.#timeoutMs = Math.min(2 * this.#timeoutMs, LONGEST_TOKEN_TIMEOUT_MS);
        }, this.#timeoutMs);
        Promise.resolve()
          .then(source)
          .then(resolve, (cause) => reject(new RamenError("token_failed", "the token function threw", { cause })));
      });
    } catch (error) {
      if (!this.closed.aborted) this.#report(RamenError.wrap(error));
      throw error;
    } finally {
      clearTimeout(timer);
      settled.abort();
    }
  }
}

/** Receives one device's messages: in order, without repeats, and acknowledged only once handled. */
export class RamenClient {
  #options;
  #base;
  #WebSocket;
  #progress;
  /** @type {{ [Event in keyof Handlers]: Set<Handlers[Event]> }} */
  #handlers = { message: new Set(), gap: new Set(), state: new Set(), error: new Set() };
  /** @type {State} */
  #state = "closed";

  /** @type {Session | undefined} Present from `connect` until the client is closed. */
  #running;
  /** Aborted and replaced by each close, which so ends all that was begun before it. */
  #closing = new AbortController();
  /** @type {Connection | undefined} The latest, which may have ended. */
  #connection;
  #backoff = new Backoff();
  #silence;
  #webSocketBlocked = false;

  /** @type {any[]} Deliveries from the latest connection that wait for the handlers. */
  #queue = [];
  /** @type {Promise<void> | undefined} */
  #draining;

  #unacknowledged = 0;
  #ackFailures = 0;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #ackTimer;

  /** @type {Promise<unknown>} */
  #topicChanges = Promise.resolve();
  #topicBackoff = new Backoff();

  /** @param {Options} options */
  constructor(options) {
    const { url = inPage ? "/" : undefined, user, token, device, app, topics, transport } = options;
    if (url === undefined) throw new TypeError("url is missing");
    if (!user && !token) throw new TypeError("give a user or a token");
    if (topics !== undefined && !Array.isArray(topics)) throw new TypeError("topics must be an array");
    if (transport !== undefined && transport !== "sse" && transport !== "ws") {
      throw new TypeError(`transport is "${transport}"; it must be "sse" or "ws", or left out`);
    }
    this.#WebSocket = options.WebSocket ?? globalThis.WebSocket;
    if (transport === "ws" && !this.#WebSocket) {
      throw new TypeError("this runtime has no WebSocket; pass one as the WebSocket option");
    }
    this.#base = new URL(url, globalThis.location?.href);
    if (!/^https?:$/.test(this.#base.protocol)) throw new TypeError(`url is "${url}"; it must be http or https`);
    this.#base.pathname = this.#base.pathname.replace(/\/?$/, "/");
    this.#options = {
      ...options,
      ephemeral: options.ephemeral ?? (inPage && device === undefined),
      topics: topics && [...topics],
      ackIntervalMs: options.ackIntervalMs ?? 30_000,
    };
    this.#silence = new SilenceLimit(options.silenceMs ?? 7000);
    const key = `ramen:${JSON.stringify([this.#base, user, device, app, topics])}`;
    const deviceName = device ?? (inPage ? `tab-${Math.random().toString(36).slice(2, 12)}` : "default");
    this.#progress = new Progress(key, deviceName, user, this.#options.topics);
    this.#progress.restore();
  }

  get state() {
    return this.#state;
  }

  /** The transport in use while the state is `open`. */
  get transport() {
    return this.#state === "open" ? this.#connection?.transport : undefined;
  }

  /** The device's name, which a backend can publish to. */
  get device() {
    return this.#progress.device;
  }

  /**
   * @template {keyof Handlers} Event
   * @param {Event} event
   * @param {Handlers[Event]} handler
   * @returns {() => void} Removes the handler.
   */
  on(event, handler) {
    if (!Object.hasOwn(this.#handlers, event)) {
      throw new TypeError(`there is no event "${event}"; there are message, gap, state and error`);
    }
    this.#handlers[event].add(handler);
    return () => void this.#handlers[event].delete(handler);
  }

  /**
   * Connects, and keeps connecting until closed or refused. After that it may be called again, and asks for a new
   * token: the same user resumes, and another starts afresh.
   */
  connect() {
    if (this.#running) return;
    const session = (this.#running = this.#newSession());
    this.#progress.claim();
    if (inPage) this.#watchPage(session);
    void this.#run(session);
  }

  /**
   * Stops, and acknowledges what was handled. A handler that is running is not waited for, so it may call this; its
   * message is acknowledged when it ends. Unfinished changes of topic reject with `closed`. Never rejects.
   * @returns {Promise<void>}
   */
  async close() {
    const session = this.#running;
    this.#stop();
    if (session) await this.#acknowledge(session);
  }

  /**
   * Adds a topic. While the client is reconnecting this waits; it rejects if the gateway refuses, or on a close.
   * @param {string} topic
   * @returns {Promise<string[]>} The device's subscriptions, as the gateway has them.
   */
  subscribe(topic) {
    return this.#changeTopics("PUT", topic, (held) => [...new Set(held).add(topic)]);
  }

  /**
   * Removes a topic and those below it. Otherwise like `subscribe`.
   * @param {string} topic
   * @returns {Promise<string[]>}
   */
  unsubscribe(topic) {
    return this.#changeTopics("DELETE", topic, (held) => held.filter((each) => !covers(topic, each)));
  }

  // Connecting

  /** @param {Session} session */
  async #run(session) {
    while (!session.closed.aborted) {
      const { renewable } = session;
      const cause = await this.#attempt(session);
      if (session.closed.aborted) return;
      if (cause.status === 401 || cause.code === "token_expired") session.expire();
      // A token fetched for the very attempt that was refused is not asked for again: that would loop.
      if (cause.status === 401 && renewable) continue;
      if (cause.permanent) return this.#stop(cause);
      if (cause.code === "woken") continue;
      if (this.#connection?.proven) this.#backoff.reset();
      const pause = cause.code === "backlog" ? this.#draining : this.#backoff.wait(cause.retryAfterMs);
      this.#setState("waiting", cause);
      await pause;
    }
  }

  /**
   * Connects by the best transport that works, and answers why the connection ended.
   * @param {Session} session
   */
  async #attempt(session) {
    const { transport } = this.#options;
    if (transport === "sse" || !this.#WebSocket || this.#webSocketBlocked) return this.#stream(session, "sse").ended;

    const webSocket = this.#stream(session, "ws");
    const cause = await webSocket.ended;
    const blocked = cause.code === "silence" ? !webSocket.proven : cause.code === "network" && !webSocket.opened;
    if (!blocked || session.closed.aborted || (transport === "ws" && webSocket.opened)) return cause;

    this.#setState("connecting", cause);
    if (session.closed.aborted) return cause;
    // A handshake's status is hidden from scripts, so even a client held to WebSocket asks over SSE why it failed.
    const eventStream = this.#stream(session, "sse", transport === "ws" ? cause : undefined);
    const fallbackCause = await eventStream.ended;
    this.#webSocketBlocked = eventStream.proven && fallbackCause.code !== "woken";
    return fallbackCause;
  }

  /**
   * @param {Session} session
   * @param {Transport} transport
   * @param {RamenError} [endOnOpen] Makes it a probe, which ends with this if it is not refused.
   */
  #stream(session, transport, endOnOpen) {
    const connection = new Connection(
      transport,
      this.#silence,
      () => (endOnOpen ? connection.end(endOnOpen) : this.#setState("open")),
      (delivery) => this.#enqueue(delivery),
    );
    this.#connection = connection;
    // What the last connection left unhandled comes again, perhaps under other numbers.
    this.#queue = [];
    this.#cancelAck();
    this.#read(session, connection).catch((error) => connection.end(error));
    this.#setState("connecting");
    return connection;
  }

  /**
   * @param {Session} session
   * @param {Connection} connection
   */
  async #read(session, connection) {
    const { token, progress } = await session.credentials();
    if (!connection.live) return;
    const path = connection.transport === "sse" ? "receive" : "ws";
    const url = this.#url(path, { ...this.#options.context, seq: progress.seq });
    for (const topic of progress.topics?.length === 0 ? [""] : (progress.topics ?? [])) url.searchParams.append("topic", topic);
    if (connection.transport === "sse") return connection.readEventStream(url, authorization(token));
    if (token) url.searchParams.set("token", token);
    connection.readWebSocket(new this.#WebSocket(url.href.replace(/^http/, "ws")));
  }

  /** @param {RamenError} [cause] Absent when the app asked. */
  #stop(cause) {
    const closed = new RamenError("closed", "the client was closed", { permanent: true });
    this.#closing.abort(closed);
    this.#closing = new AbortController();
    if (!this.#running) return;
    this.#running = undefined;
    this.#connection?.end(closed);
    this.#queue = [];
    this.#backoff.reset();
    this.#cancelAck();
    this.#progress.save();
    this.#setState("closed", cause);
    if (cause) this.#report(cause);
  }

  /** @param {Session} session */
  #watchPage(session) {
    const signal = session.closed;
    const onOnline = () => {
      // On another network the old socket is most likely dead, and WebSocket may work.
      this.#webSocketBlocked = false;
      this.#connection?.end(new RamenError("woken", "the network came back"));
      this.#backoff.reset();
    };
    const onVisible = () => {
      if (document.hidden) return;
      this.#connection?.endIfSilent();
      this.#backoff.reset();
    };
    const onHide = () => {
      this.#progress.save();
      void this.#acknowledge(session);
    };
    addEventListener("online", onOnline, { signal });
    addEventListener("pagehide", onHide, { signal });
    addEventListener("pageshow", () => this.#progress.claim(), { signal });
    document.addEventListener("visibilitychange", onVisible, { signal });
  }

  // Handling

  /** @param {any} delivery */
  #enqueue(delivery) {
    if (this.#queue.push(delivery) >= QUEUED_MESSAGES) {
      this.#connection?.end(new RamenError("backlog", `${QUEUED_MESSAGES} messages are waiting for the handler`));
    }
    this.#draining ??= this.#drain();
  }

  async #drain() {
    while (this.#running?.progress && this.#queue.length > 0) {
      const session = this.#running;
      const { progress } = this.#running;
      const connection = this.#connection;
      const delivery = this.#queue.shift();
      const done = await this.#handle(delivery, progress);
      // If the gateway lost its state meanwhile, an earlier connection's number now stands for another message.
      if (connection !== this.#connection) continue;
      if (done) {
        progress.seq = delivery.seq;
        this.#scheduleAck(session, delivery.ack);
      } else {
        // Acks are cumulative, so nothing later may be handled until this one has come again.
        this.#queue = [];
        connection?.end(new RamenError("handler_failed", "a message is being fetched again, as its handler threw"));
      }
    }
    this.#draining = undefined;
  }

  /**
   * Answers whether the delivery is done with: handled, a repeat, or given up so that it does not block the rest.
   * @param {any} delivery
   * @param {Progress} progress That of the user whom it was sent to.
   */
  async #handle(delivery, progress) {
    const { event = "message", ...value } = delivery;
    const { id = event } = value;
    if (progress.has(id)) return true;
    try {
      for (const handler of [...(event === "gap" ? this.#handlers.gap : this.#handlers.message)]) {
        // Someone else may have connected while the handler before this one ran.
        if (progress !== (this.#running ? this.#running.progress : this.#progress)) return false;
        await handler(value);
      }
    } catch (cause) {
      const attempts = (progress.failures.get(id) ?? 0) + 1;
      progress.failures.set(id, attempts);
      const code = attempts < HANDLER_ATTEMPTS ? "handler_failed" : "message_skipped";
      this.#report(new RamenError(code, `the handler threw on ${id}, attempt ${attempts} of ${HANDLER_ATTEMPTS}`, { cause }));
      if (attempts < HANDLER_ATTEMPTS) return false;
    }
    progress.failures.delete(id);
    if (event === "message") progress.remember(id);
    return true;
  }

  /**
   * @param {Session} session
   * @param {boolean} [atOnce]
   */
  #scheduleAck(session, atOnce) {
    if (!this.#running) this.#progress.save();
    if (atOnce || !this.#running || ++this.#unacknowledged >= ACK_EVERY_MESSAGES) return void this.#acknowledge(session);
    const delayMs = this.transport === "ws" ? WEBSOCKET_ACK_DELAY_MS : this.#options.ackIntervalMs;
    this.#ackTimer ??= setTimeout(() => this.#acknowledge(session), delayMs);
  }

  #cancelAck() {
    clearTimeout(this.#ackTimer);
    this.#ackTimer = undefined;
    this.#unacknowledged = 0;
  }

  /** @param {Session} session It may have been closed. */
  async #acknowledge(session) {
    this.#cancelAck();
    const { progress } = session;
    if (!progress || progress.seq === progress.confirmedSeq) return;
    const { seq } = progress;
    if (session === this.#running && this.#connection?.sendAck(seq)) return;
    try {
      await this.#request(session, "POST", "ack", { seq }, "pending");
      progress.confirmedSeq = seq;
      this.#ackFailures = 0;
    } catch (cause) {
      const error = RamenError.wrap(cause);
      // Connecting acknowledges too, so only a stream that stays open needs another try.
      if (error.permanent || session !== this.#running || this.transport !== "sse") return;
      clearTimeout(this.#ackTimer);
      this.#ackTimer = setTimeout(() => this.#acknowledge(session), error.retryAfterMs + pauseMs(this.#ackFailures++));
    }
  }

  // Requests

  /**
   * Changes are made one at a time, in the order asked.
   * @param {"PUT" | "DELETE"} method
   * @param {string} topic
   * @param {(held: string[]) => string[]} apply
   */
  #changeTopics(method, topic, apply) {
    const closed = this.#closing.signal;
    const change = this.#topicChanges.then(async () => {
      /** @type {Session | undefined} */
      let session;
      for (;;) {
        closed.throwIfAborted();
        let retryAfterMs = 0;
        // A connect states the whole set, and would undo a change that it overlapped.
        if (this.#state !== "connecting") {
          const connection = this.#connection;
          session ??= this.#running ?? this.#newSession();
          try {
            const { progress } = await session.credentials();
            closed.throwIfAborted();
            if (progress !== this.#progress) throw userChanged();
            /** @type {string[]} */
            const topics = await this.#request(session, method, "subscriptions", { topic }, "topics");
            closed.throwIfAborted();
            progress.topics = progress.topics ? apply(progress.topics) : [...topics];
            if (connection === this.#connection) return topics;
            continue;
          } catch (cause) {
            const error = RamenError.wrap(cause);
            if (error.permanent) throw error;
            closed.throwIfAborted();
            if (!this.#running) throw error;
            ({ retryAfterMs } = error);
          }
        }
        await this.#topicBackoff.wait(retryAfterMs);
      }
    });
    this.#topicChanges = change.catch(() => {});
    return change;
  }

  /**
   * @param {Session} session
   * @param {string} method
   * @param {string} path
   * @param {Record<string, string | number>} query
   * @param {string} field What to give of the answer. A success without it came from a proxy, and is a failure.
   * @returns {Promise<any>}
   */
  async #request(session, method, path, query, field) {
    const { renewable } = session;
    const headers = authorization((await session.credentials()).token);
    const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
    const response = await fetch(this.#url(path, query), { method, headers, signal, keepalive: true });
    if (response.ok) {
      const value = (await response.json())[field];
      if (value === undefined) throw new RamenError("network", "the answer is not the gateway's");
      return value;
    }
    const error = await RamenError.from(response);
    if (error.status !== 401 || !renewable) throw error;
    session.expire();
    return this.#request(session, method, path, query, field);
  }

  #newSession() {
    /** @type {Session} */
    const session = new Session(
      this.#options.token,
      this.#closing.signal,
      (token) => this.#identify(session, token),
      (error) => this.#report(error),
    );
    return session;
  }

  /**
   * The progress of the user whom a token names. The user may change only between a close and the next run's first token.
   * @param {Session} session
   * @param {string | undefined} token
   */
  #identify(session, token) {
    const user = tokenUser(token ?? "") ?? this.#options.user;
    const known = session.progress ?? this.#progress;
    // A token that names nobody, as from an app that is signed out, is the gateway's to refuse.
    if (user === known.user || (user === undefined && session.progress)) return known;
    const mayChange = session.progress?.user === undefined && this.#running?.progress?.user === undefined;
    if (mayChange) return (this.#progress = this.#progress.afresh(user, this.#options.topics));
    const error = userChanged();
    if (session === this.#running) this.#stop(error);
    throw error;
  }

  /**
   * @param {string} path
   * @param {Record<string, string | number | undefined>} query
   */
  #url(path, query) {
    const { user, app, ephemeral } = this.#options;
    const url = new URL(`ramen/${path}`, this.#base);
    const identity = { user, device: this.device, app, ephemeral: ephemeral ? 1 : undefined };
    for (const [name, value] of Object.entries({ ...query, ...identity })) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    return url;
  }

  // Telling the app

  /**
   * @param {State} state
   * @param {RamenError} [cause]
   */
  #setState(state, cause) {
    if (state === this.#state) return;
    this.#state = state;
    this.#topicBackoff.reset();
    for (const handler of [...this.#handlers.state]) guarded(() => handler(state, cause));
  }

  /** @param {RamenError} error */
  #report(error) {
    if (this.#handlers.error.size === 0) console.error(error);
    for (const handler of [...this.#handlers.error]) guarded(() => handler(error));
  }
}

function userChanged() {
  return new RamenError("user_changed", "the token is another user's; connect again to serve that user", { permanent: true });
}

/**
 * @param {string | undefined} token
 * @returns {Record<string, string>}
 */
function authorization(token) {
  return token ? { authorization: `Bearer ${token}` } : {};
}

/**
 * Calls an observer, whose failure must not stop the client.
 * @param {() => unknown} call
 */
function guarded(call) {
  try {
    call();
  } catch (error) {
    console.error(error);
  }
}
