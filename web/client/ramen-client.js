import { Acknowledger } from "./acknowledger.js";
import { Connector } from "./connector.js";
import { RamenError } from "./error.js";
import { Events } from "./events.js";
import { Gateway } from "./gateway.js";
import { Inbox } from "./inbox.js";
import { resolveOptions } from "./options.js";
import { inPage, watchPage } from "./page.js";
import { Sessions } from "./sessions.js";
import { Subscriptions } from "./subscriptions.js";

/** @import { Transport } from "./connection.js" */
/** @import { Handlers, State } from "./events.js" */
/** @import { Options } from "./options.js" */
/** @import { Session } from "./session.js" */

/** Receives one device's messages: in order, without repeats, and acknowledged only once handled. */
export class RamenClient {
  #events = new Events();
  #sessions;
  /** @type {Connector} */
  #connector;
  #acknowledger;
  #inbox;
  #subscriptions;

  /** @param {Options} options */
  constructor(options) {
    const settings = resolveOptions(options);
    this.#sessions = new Sessions(settings, {
      onTokenFailed: (error) => this.#events.report(error),
      onUserChanged: (error) => this.#stop(error),
    });
    const gateway = new Gateway(settings, this.#sessions.progress.device);
    this.#connector = new Connector(settings, gateway, {
      onState: (state, cause) => {
        this.#subscriptions.wake();
        this.#events.announce(state, cause);
      },
      onNewConnection: () => this.#dropPending(),
      onDelivery: (delivery) => this.#inbox.add(delivery),
      onBacklog: () => this.#inbox.draining,
      onRefused: (cause) => this.#stop(cause),
    });
    this.#acknowledger = new Acknowledger(this.#sessions, this.#connector, gateway, settings.ackIntervalMs);
    this.#inbox = new Inbox(this.#sessions, this.#connector, this.#acknowledger, this.#events);
    this.#subscriptions = new Subscriptions(this.#sessions, this.#connector, gateway);
  }

  /** @returns {State} */
  get state() {
    return this.#connector.state;
  }

  /**
   * The transport in use while the state is `open`.
   * @returns {Transport | undefined}
   */
  get transport() {
    return this.#connector.transport;
  }

  /** The device's name, which a backend can publish to. */
  get device() {
    return this.#sessions.progress.device;
  }

  /**
   * @template {keyof Handlers} Event
   * @param {Event} event
   * @param {Handlers[Event]} handler
   * @returns {() => void} Removes the handler.
   */
  on(event, handler) {
    return this.#events.on(event, handler);
  }

  /**
   * Connects, and keeps connecting until closed or refused. After that it may be called again, and asks for a new
   * token: the same user resumes, and another starts afresh.
   */
  connect() {
    if (this.#sessions.running) return;
    const session = this.#sessions.begin();
    if (inPage) this.#followPage(session);
    void this.#connector.run(session);
  }

  /**
   * Stops, and acknowledges what was handled. A handler that is running is not waited for, so it may call this; its
   * message is acknowledged when it ends. Unfinished changes of topic reject with `closed`. Never rejects.
   * @returns {Promise<void>}
   */
  async close() {
    const session = this.#sessions.running;
    this.#stop();
    if (session) await this.#acknowledger.send(session);
  }

  /**
   * Adds a topic. While the client is reconnecting this waits; it rejects if the gateway refuses, or on a close.
   * @param {string} topic
   * @returns {Promise<string[]>} The device's own subscriptions, as the gateway has them. Grants are not listed.
   */
  subscribe(topic) {
    return this.#subscriptions.add(topic);
  }

  /**
   * Removes a topic and those below it. Otherwise like `subscribe`.
   * @param {string} topic
   * @returns {Promise<string[]>}
   */
  unsubscribe(topic) {
    return this.#subscriptions.remove(topic);
  }

  /** @param {RamenError} [cause] Absent when the app asked. */
  #stop(cause) {
    const closed = new RamenError("closed", "the client was closed", { permanent: true });
    const wasRunning = this.#sessions.close(closed);
    if (!wasRunning) return;
    this.#dropPending();
    this.#sessions.progress.save();
    // The app is told last, as its handlers may connect again.
    this.#connector.stop(closed, cause);
    if (cause) this.#events.report(cause);
  }

  /** Forgets the deliveries and the ack that were waiting on a connection that is over. */
  #dropPending() {
    this.#inbox.clear();
    this.#acknowledger.cancel();
  }

  /** @param {Session} session */
  #followPage(session) {
    const listeners = {
      onOnline: () => this.#connector.networkChanged(),
      onVisible: () => this.#connector.wake(),
      onLeave: () => {
        this.#sessions.progress.save();
        void this.#acknowledger.send(session);
      },
      onReturn: () => this.#sessions.progress.claim(),
    };
    watchPage(listeners, session.closed);
  }
}
