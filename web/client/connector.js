import { Backoff } from "./backoff.js";
import { Connection } from "./connection.js";
import { RamenError } from "./error.js";
import { explainFirstFailure } from "./first-failure.js";
import { SilenceLimit } from "./silence-limit.js";

/** @import { Delivery, Hello, Transport } from "./connection.js" */
/** @import { State, Topics } from "./events.js" */
/** @import { Settings } from "./options.js" */
/** @import { Session } from "./session.js" */

/** How long a request that was given up may still be on its way. */
const STRAY_MS = 120_000;

/** Keeps a session connected: picks the transport, and decides whether and when to try again. */
export class Connector {
  /** @type {State} */
  #state = "closed";
  /** @type {Connection | undefined} */
  #connection;
  #backoff = new Backoff();
  /** Set once SSE has worked where WebSocket did not. */
  #webSocketBlocked = false;
  /** Whether the last attempt's handshake got no answer, though SSE then worked. */
  #wasHeldBack = false;
  #hasReachedGateway = false;
  /** @type {number[]} When each unanswered request for a stream was given up. */
  #strays = [];
  #silence;
  #settings;
  #listeners;

  /**
   * @param {Settings} settings
   * @param {object} listeners
   * @param {(session: Session, connection: Connection) => Promise<void>} listeners.open Starts a new connection's stream.
   * @param {(state: State, cause?: RamenError) => void} listeners.onState May close the client, or connect it again.
   * @param {(session: Session, connection: Connection, hello: Hello) => void} listeners.onHello
   * @param {(held: Partial<Topics>) => void} listeners.onTopics
   * @param {(delivery: Delivery) => unknown} listeners.onDelivery
   * @param {(error: RamenError) => void} listeners.onError The app should know, though it will be tried again.
   * @param {() => Promise<void> | undefined} listeners.onBacklog A connection was ended with `backlog`. The next
   *   waits for the promise, in place of a pause.
   * @param {(cause: RamenError) => void} listeners.onRefused Trying again is of no use, so the session must be closed.
   */
  constructor(settings, listeners) {
    this.#settings = settings;
    this.#listeners = listeners;
    this.#silence = new SilenceLimit(settings.silenceMs);
  }

  get state() {
    return this.#state;
  }

  /** The latest connection, which may have ended. */
  get connection() {
    return this.#connection;
  }

  /** The transport in use while the state is `open`. */
  get transport() {
    return this.#state === "open" ? this.#connection?.transport : undefined;
  }

  /** The connection, if it can carry commands now. */
  get socket() {
    return this.transport === "ws" && this.#connection?.live ? this.#connection : undefined;
  }

  /**
   * Connects again and again, until the session is closed or refused.
   * @param {Session} session
   */
  async run(session) {
    let hasExplained = false;
    while (!session.closed.aborted) {
      const { renewable } = session;
      const cause = await this.#attempt(session);
      if (session.closed.aborted) return;
      if (cause.status === 401 || cause.code === "token_expired") session.expire();
      // A token fetched for the very attempt that was refused is not asked for again: that would loop.
      if (cause.status === 401 && renewable) continue;
      const explained = this.#hasReachedGateway ? undefined : explainFirstFailure(cause, this.#settings.url);
      if (cause.permanent && !this.#wasOwnDoing(cause)) return this.#listeners.onRefused(explained ?? cause);
      if (cause.code === "woken") continue;
      if (this.#connection?.proven) this.#backoff.reset();
      const pause = cause.code === "backlog" ? this.#listeners.onBacklog() : this.#backoff.wait(cause.retryAfterMs);
      this.#setState("waiting", cause);
      if (explained && !hasExplained && !session.closed.aborted) {
        hasExplained = true;
        this.#listeners.onError(explained);
      }
      await pause;
    }
  }

  /**
   * Ends the connection or the pause, once the session has been closed.
   * @param {RamenError} reason What the connection ends with.
   * @param {RamenError} [cause] What the app is told.
   */
  stop(reason, cause) {
    this.#connection?.end(reason);
    this.#backoff.reset();
    this.#setState("closed", cause);
  }

  /** Connects afresh at once. On another network the old socket is most likely dead, and WebSocket may work. */
  networkChanged() {
    this.#webSocketBlocked = this.#wasHeldBack = false;
    this.#connection?.end(new RamenError("woken", "the network came back"));
    this.#backoff.reset();
  }

  /** Catches up after timers may have stood still: gives up a silent connection, and ends any pause. */
  wake() {
    this.#connection?.endIfSilent();
    this.#backoff.reset();
  }

  /**
   * A request that was given up can reach the gateway after the next one, and replace it.
   * @param {RamenError} cause
   */
  #wasOwnDoing({ code }) {
    return code === "replaced" && (this.#strays.pop() ?? -Infinity) > Date.now() - STRAY_MS;
  }

  /**
   * Connects by the best transport that works, and answers why the connection ended.
   * @param {Session} session
   */
  async #attempt(session) {
    const { transport } = this.#settings;
    if (transport === "sse" || !this.#settings.WebSocket || this.#webSocketBlocked) return this.#open(session, "sse").ended;

    const wasHeldBack = this.#wasHeldBack;
    this.#wasHeldBack = false;
    const webSocket = this.#open(session, "ws");
    const cause = await webSocket.ended;
    const blocked = cause.code === "silence" ? !webSocket.proven : cause.code === "network" && !webSocket.opened;
    if (!blocked || session.closed.aborted || (transport === "ws" && webSocket.opened)) return cause;

    this.#setState("connecting", cause);
    if (session.closed.aborted) return cause;
    // A handshake's status is hidden from scripts, so even a client held to WebSocket asks over SSE why it failed.
    const eventStream = this.#open(session, "sse", transport === "ws" ? cause : undefined);
    const fallbackCause = await eventStream.ended;
    const fellBack = eventStream.proven && fallbackCause.code !== "woken";
    // After an outage Firefox holds a handshake back for up to a minute, so one that is not answered proves nothing.
    this.#wasHeldBack = fellBack && cause.code === "silence" && !webSocket.opened;
    this.#webSocketBlocked = fellBack && (wasHeldBack || !this.#wasHeldBack);
    return fallbackCause;
  }

  /**
   * @param {Session} session
   * @param {Transport} transport
   * @param {RamenError} [endOnOpen] Makes it a probe, which ends with this if it is not refused.
   */
  #open(session, transport, endOnOpen) {
    const onHello = (/** @type {Hello} */ hello) => {
      this.#hasReachedGateway = true;
      if (endOnOpen) connection.end(endOnOpen);
      this.#listeners.onHello(session, connection, hello);
      if (connection.live) this.#setState("open");
    };
    const connection = new Connection(transport, this.#silence, this.#settings.bigint, { ...this.#listeners, onHello });
    this.#connection = connection;
    void connection.ended.then(({ code }) => {
      if (!connection.isUnanswered || !["silence", "woken", "closed"].includes(code)) return;
      this.#strays = [...this.#strays.filter((at) => at > Date.now() - STRAY_MS), Date.now()];
    });
    this.#listeners.open(session, connection).catch((error) => connection.end(error));
    this.#setState("connecting");
    return connection;
  }

  /**
   * @param {State} state
   * @param {RamenError} [cause]
   */
  #setState(state, cause) {
    if (state === this.#state) return;
    this.#state = state;
    this.#listeners.onState(state, cause);
  }
}
