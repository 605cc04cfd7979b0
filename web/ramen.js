import { Backoff, pauseMs } from "./client/backoff.js";
import { Connection } from "./client/connection.js";
import { RamenError, userChanged } from "./client/error.js";
import { inPage } from "./client/page.js";
import { Progress } from "./client/progress.js";
import { Session } from "./client/session.js";
import { SilenceLimit } from "./client/silence-limit.js";
import { tokenUser } from "./client/token.js";

export { Backoff, RamenError, tokenUser };

/** @typedef {import("./client/options.js").Options} Options */
/** @typedef {import("./client/connection.js").Transport} Transport */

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
/** @typedef {"connecting" | "open" | "waiting" | "closed"} State */

/**
 * @typedef {object} Handlers
 * @property {(message: Message) => unknown} message Called for one message at a time; a promise is awaited.
 * @property {(gap: Gap) => unknown} gap Something may have been missed. Called in turn with messages, and awaited.
 * @property {(state: State, cause?: RamenError) => unknown} state `cause` says why a connection ended.
 * @property {(error: RamenError) => unknown} error The client stopped by itself, or the app's own code threw.
 */

const REQUEST_TIMEOUT_MS = 10_000;
const WEBSOCKET_ACK_DELAY_MS = 20;
const ACK_EVERY_MESSAGES = 256;
const HANDLER_ATTEMPTS = 3;
/** Past this many messages waiting for a slow handler, the backlog is left in the mailbox. */
const QUEUED_MESSAGES = 8192;

/**
 * @param {string} held
 * @param {string} topic
 */
function covers(held, topic) {
  return held === "*" ? !topic.startsWith("$") : topic === held || topic.startsWith(`${held}/`);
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
