import { RamenError } from "./error.js";
import { guarded } from "./events.js";
import { anyCovers, covers, normalTopic, PRESENCE } from "./topic.js";

/** @import { Events, Message } from "./events.js" */
/** @import { Gateway } from "./gateway.js" */
/** @import { Retries } from "./retries.js" */
/** @import { Sessions } from "./sessions.js" */
/** @import { Subscriptions } from "./subscriptions.js" */

/**
 * @typedef {object} Watch
 * @property {Set<(users: string[]) => unknown>} handlers
 * @property {Set<string>} [users] Absent until the list has been read.
 * @property {Map<string, boolean>} [changes] Present during a read: who has come or left since it began.
 * @property {boolean} [isStale] The read that is under way must be followed by another.
 * @property {ReturnType<typeof setTimeout>} [timer]
 */

/** Reads who is on a topic, and keeps such lists current. */
export class Presence {
  /** @type {Map<string, Watch>} */
  #watches = new Map();
  #hasWatched = false;
  #sessions;
  #retries;
  #gateway;
  #subscriptions;
  #events;

  /**
   * @param {Sessions} sessions
   * @param {Retries} retries
   * @param {Gateway} gateway
   * @param {Subscriptions} subscriptions
   * @param {Events} events
   */
  constructor(sessions, retries, gateway, subscriptions, events) {
    this.#sessions = sessions;
    this.#retries = retries;
    this.#gateway = gateway;
    this.#subscriptions = subscriptions;
    this.#events = events;
  }

  /**
   * @param {string} topic
   * @returns {Promise<string[]>}
   */
  read(topic) {
    return this.#retries.run(async (session) => {
      /** @type {string[]} */
      const users = [];
      for (let more = true; more; ) {
        const page = await this.#gateway.request(session, "GET", "presence", { topic, after: users.at(-1) }, "users");
        users.push(...page.users);
        ({ more } = page);
      }
      return users;
    });
  }

  /**
   * @param {string} name
   * @param {(users: string[]) => unknown} handler
   * @param {boolean} isOpen Otherwise it begins with the next connection.
   */
  watch(name, handler, isOpen) {
    const topic = normalTopic(name);
    const watch = this.#watches.get(topic) ?? { handlers: new Set() };
    // The same function may watch twice.
    const own = (/** @type {string[]} */ users) => handler(users);
    watch.handlers.add(own);
    this.#watches.set(topic, watch);
    this.#hasWatched = true;
    if (watch.handlers.size > 1) this.#tellSoon(watch);
    else if (isOpen) void this.#refresh(topic, watch, true);
    return () => void (watch.handlers.delete(own) && watch.handlers.size === 0 && this.#end(topic));
  }

  /** Changes are volatile, so those from before the connection are gone. */
  onHello() {
    for (const [topic, watch] of this.#watches) void this.#refresh(topic, watch, !this.#isHeard(topic));
  }

  onRenewed() {
    for (const [topic, watch] of this.#watches) if (!this.#isHeard(topic)) void this.#refresh(topic, watch, true);
  }

  /** The next user may not be allowed to see the lists. */
  onClosed() {
    for (const watch of this.#watches.values()) watch.users = undefined;
  }

  /**
   * Answers whether the message came only for a watch, and so is not the app's.
   * @param {Partial<Message>} message
   */
  take({ topic, type, data }) {
    if (!this.#hasWatched || !topic?.startsWith(PRESENCE)) return false;
    const subject = topic.slice(PRESENCE.length);
    const watch = this.#watches.get(subject);
    if (watch && type === "presence.stale") void this.#refresh(subject, watch, false);
    if (watch && type === "presence") {
      watch.changes?.set(data.user, data.online);
      if (watch.users?.has(data.user) === !data.online) this.#change(watch, [[data.user, data.online]]);
    }
    return !anyCovers(this.#sessions.progress?.topics.wanted ?? [], topic);
  }

  /** @param {string} topic */
  #isHeard(topic) {
    return this.#sessions.progress?.topics.holds(PRESENCE + topic);
  }

  /**
   * @param {string} topic
   * @param {Watch} watch
   * @param {boolean} subscribes
   */
  async #refresh(topic, watch, subscribes) {
    try {
      if (subscribes) await this.#subscriptions.addForNow(PRESENCE + topic);
      watch.isStale = true;
      if (!watch.changes) await this.#readUntilFresh(topic, watch);
    } catch (cause) {
      const { code, message, status } = RamenError.wrap(cause);
      if (code !== "closed" && watch.handlers.size > 0) this.#events.report(new RamenError(code, message, { status, topic }));
    }
  }

  /**
   * @param {string} topic
   * @param {Watch} watch
   */
  async #readUntilFresh(topic, watch) {
    while (watch.isStale && watch.handlers.size > 0) {
      const closed = this.#sessions.nextClose;
      const changes = (watch.changes = new Map());
      watch.isStale = false;
      const users = await this.read(topic)
        .catch((error) => (closed.aborted ? [] : Promise.reject(error)))
        .finally(() => (watch.changes = undefined));
      if (closed.aborted) continue;
      watch.users = new Set(users);
      this.#change(watch, changes);
    }
  }

  /**
   * @param {Watch} watch
   * @param {Iterable<[string, boolean]>} changes
   */
  #change(watch, changes) {
    for (const [user, online] of changes) watch.users?.[online ? "add" : "delete"](user);
    this.#tellSoon(watch);
  }

  /**
   * Changes that come together are told together, since each telling sorts the list.
   * @param {Watch} watch
   */
  #tellSoon(watch) {
    watch.timer ??= setTimeout(() => {
      watch.timer = undefined;
      const users = watch.users && [...watch.users].sort();
      for (const handler of watch.handlers) if (users) guarded(() => handler([...users]));
    });
  }

  /** @param {string} topic */
  #end(topic) {
    this.#watches.delete(topic);
    const { running, progress } = this.#sessions;
    const needed = [...[...this.#watches.keys()].map((each) => PRESENCE + each), ...(progress?.topics.wanted ?? [])];
    if (needed.some((each) => covers(PRESENCE + topic, each))) return;
    if (running) this.#subscriptions.removeForNow(PRESENCE + topic).catch(() => {});
    else if (progress?.topics.temporary.delete(PRESENCE + topic)) progress.topics.unwanted.add(PRESENCE + topic);
  }
}
