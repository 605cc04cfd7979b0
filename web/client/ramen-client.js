import { Acknowledger } from "./acknowledger.js";
import { Connector } from "./connector.js";
import { RamenError } from "./error.js";
import { Events } from "./events.js";
import { Gateway } from "./gateway.js";
import { Inbox } from "./inbox.js";
import { resolveOptions } from "./options.js";
import { inPage, watchPage } from "./page.js";
import { Presence } from "./presence.js";
import { Publisher } from "./publisher.js";
import { Renewal } from "./renewal.js";
import { Retries } from "./retries.js";
import { Sessions } from "./sessions.js";
import { signOut } from "./sign-out.js";
import { Subscriptions } from "./subscriptions.js";

/** @import { Connection, Hello, Transport } from "./connection.js" */
/** @import { Handlers, State } from "./events.js" */
/** @import { Options } from "./options.js" */
/** @import { Publication } from "./publisher.js" */
/** @import { Session } from "./session.js" */

/** Receives one device's messages: in order, without repeats, and acknowledged only once handled. */
export class RamenClient {
  #events = new Events();
  #sessions;
  #gateway;
  /** @type {Connector} */
  #connector;
  #acknowledger;
  /** @type {Inbox} */
  #inbox;
  /** @type {Subscriptions} */
  #subscriptions;
  #publisher;
  #presence;
  #renewal;

  /** @param {Options} options */
  constructor(options) {
    const settings = resolveOptions(options);
    const events = this.#events;
    const onError = (/** @type {RamenError} */ error) => events.report(error);
    const sessions = (this.#sessions = new Sessions(settings, { onError, onEnded: (error) => this.#stop(error) }));
    const gateway = (this.#gateway = new Gateway(settings));
    const retries = new Retries(sessions);
    const connector = (this.#connector = new Connector(settings, {
      open: (session, connection) => this.#open(session, connection),
      onState: (state, cause) => {
        retries.wake();
        events.tell("state", state, cause);
      },
      onHello: (session, connection, hello) => this.#onHello(session, connection, hello),
      onTopics: (held) => sessions.progress && this.#subscriptions.note(sessions.progress, held),
      onDelivery: (delivery) => this.#presence.take(delivery) || this.#inbox.add(delivery),
      onBacklog: () => this.#inbox.draining,
      onError,
      onRefused: (cause) => this.#stop(cause),
    }));
    this.#acknowledger = new Acknowledger(sessions, connector, gateway, settings.ackIntervalMs);
    this.#inbox = new Inbox(sessions, connector, this.#acknowledger, events);
    this.#subscriptions = new Subscriptions(retries, connector, gateway, events, this.#inbox, this.#acknowledger);
    this.#publisher = new Publisher(retries, connector, gateway);
    this.#presence = new Presence(sessions, retries, gateway, this.#subscriptions, events);
    this.#renewal = new Renewal(sessions, gateway, { onRenewed: () => void this.#onRenewed(), onRefused: onError });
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

  /** The device's name, which a backend can publish to. A tab's own is certain once the state is `open`. */
  get device() {
    return this.#sessions.device;
  }

  /** The device's own subscriptions, as the gateway last told them. */
  get topics() {
    return [...(this.#sessions.progress?.topics.held.topics ?? [])];
  }

  /** The topics that a backend has granted to the user. */
  get granted() {
    return [...(this.#sessions.progress?.topics.held.granted ?? [])];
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
   * message is acknowledged when it ends. Unfinished calls reject with `closed`. Never rejects.
   * @returns {Promise<void>}
   */
  async close() {
    const session = this.#sessions.running;
    this.#stop();
    if (session) await this.#acknowledger.send(session);
  }

  /**
   * Stops, erases what the client has stored for the user, and has the gateway forget the device with its mail. In a
   * page that goes for the devices of all the user's tabs. If the gateway could not be told, it rejects, and may be
   * called again.
   * @returns {Promise<void>}
   */
  async signOut() {
    const last = this.#sessions.identified;
    const settled = this.#inbox.settle();
    this.#stop();
    const session = last ?? this.#sessions.forRequest();
    await signOut(this.#sessions, session, this.#gateway, () => settled.then(() => this.#acknowledger.send(session)));
  }

  /**
   * Adds a topic. While the client is reconnecting this waits; it rejects if the gateway refuses, or on a close.
   * @param {string} topic
   * @param {object} [options]
   * @param {string} [options.replay] `start`, or a message's id: the retained messages after it are handled again.
   * @returns {Promise<string[]>} The device's own subscriptions, as the gateway has them. Grants are not listed.
   */
  subscribe(topic, { replay } = {}) {
    return this.#subscriptions.add(topic, replay);
  }

  /**
   * Removes a topic and those below it. Otherwise like `subscribe`.
   * @param {string} topic
   * @returns {Promise<string[]>}
   */
  unsubscribe(topic) {
    return this.#subscriptions.remove(topic);
  }

  /**
   * Publishes to a topic, once and in the order of the calls, trying for up to 4 minutes. A volatile message is tried
   * once, ahead of any that wait.
   * @param {Publication} message
   * @returns {Promise<string>} Its id.
   */
  publish(message) {
    return this.#publisher.publish(message);
  }

  /**
   * The users who are on a topic now.
   * @param {string} topic
   * @returns {Promise<string[]>}
   */
  presence(topic) {
    return this.#presence.read(topic);
  }

  /**
   * Gives the handler the users on a topic, sorted, once the client is connected and after each change.
   * @param {string} topic
   * @param {(users: string[]) => unknown} handler
   * @returns {() => void} Stops it.
   */
  watchPresence(topic, handler) {
    return this.#presence.watch(topic, handler, this.state === "open");
  }

  /**
   * @param {Session} session
   * @param {Connection} connection
   */
  async #open(session, connection) {
    this.#dropPending();
    const credentials = await this.#sessions.withDevice(session);
    if (connection.live) await this.#gateway.openStream(connection, credentials, this.#subscriptions.onConnecting(credentials.progress));
  }

  /**
   * @param {Session} session
   * @param {Connection} connection
   * @param {Hello} hello
   */
  #onHello(session, connection, hello) {
    const { progress } = session;
    if (!progress) return;
    // `seq` may stay: under a new epoch the gateway has voided every number up to it, and owes a gap.
    progress.epoch = hello.epoch;
    progress.replay = undefined;
    progress.tab?.list();
    const subscribing = this.#subscriptions.onHello(progress, hello);
    // The app answers a gap by fetching its state, and by then must be hearing of changes again.
    if (subscribing) this.#inbox.waitFor(subscribing.catch((error) => this.#reportUnlessClosed(error)));
    void progress.save();
    // The app may have closed the client on hearing of its topics.
    if (!connection.live) return;
    this.#presence.onHello();
    if (hello.now_ms) void this.#renewal.run(session, connection, hello.now_ms);
  }

  async #onRenewed() {
    try {
      await this.#subscriptions.onRenewed();
      this.#presence.onRenewed();
    } catch (error) {
      this.#reportUnlessClosed(error);
    }
  }

  /** @param {unknown} cause */
  #reportUnlessClosed(cause) {
    const error = RamenError.wrap(cause);
    if (error.code !== "closed") this.#events.report(error);
  }

  /** @param {RamenError} [cause] Absent when the app asked. */
  #stop(cause) {
    const closed = new RamenError("closed", "the client was closed", { permanent: true });
    const wasRunning = this.#sessions.close(closed);
    if (!wasRunning) return;
    this.#dropPending();
    this.#presence.onClosed();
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
      onLeave: () => void this.#acknowledger.send(session),
      onReturn: () => this.#connector.networkChanged(),
    };
    watchPage(listeners, session.closed);
  }
}
