import { RamenError } from "./error.js";
import { gained, replayed } from "./handled-ids.js";
import { anyCovers, covers, normalTopic } from "./topic.js";

/** @import { Acknowledger } from "./acknowledger.js" */
/** @import { Connector } from "./connector.js" */
/** @import { Events, Topics } from "./events.js" */
/** @import { Gateway } from "./gateway.js" */
/** @import { Inbox } from "./inbox.js" */
/** @import { Progress } from "./progress.js" */
/** @import { Attempt, Retries } from "./retries.js" */
/** @import { Session } from "./session.js" */

/** Keeps the device subscribed to what the app wants. Changes are made one at a time, in the order asked. */
export class Subscriptions {
  /** @type {Promise<unknown>} Resolves when the latest change has ended, however it did. */
  #last = Promise.resolve();
  /** @type {string[]} The topics that the app is waiting to add. */
  #adding = [];
  #retries;
  #connector;
  #gateway;
  #events;
  #inbox;
  #acknowledger;

  /**
   * @param {Retries} retries
   * @param {Connector} connector
   * @param {Gateway} gateway
   * @param {Events} events
   * @param {Inbox} inbox
   * @param {Acknowledger} acknowledger
   */
  constructor(retries, connector, gateway, events, inbox, acknowledger) {
    this.#retries = retries;
    this.#connector = connector;
    this.#gateway = gateway;
    this.#events = events;
    this.#inbox = inbox;
    this.#acknowledger = acknowledger;
  }

  /**
   * @param {string} name
   * @param {string} [replay]
   */
  add(name, replay) {
    const topic = normalTopic(name);
    let isPrepared = false;
    this.#adding.push(topic);
    const added = this.#enqueue(async (session, progress) => {
      // Only once, since a try whose answer was lost may have brought its messages.
      if (!isPrepared) await this.#expectRetained(session, progress, topic, replay);
      isPrepared = true;
      const { granted = [] } = await this.#request(session, progress, "PUT", { topic, replay });
      // A grant delivers it already, and must take it away again when it ends.
      if (!anyCovers(granted, topic)) progress.topics.wanted.add(topic);
      progress.topics.unwanted.delete(topic);
    });
    return added.finally(() => this.#adding.splice(this.#adding.indexOf(topic), 1));
  }

  /** @param {string} topic It is not asked for on connecting, and a later run removes it. */
  addForNow(topic) {
    return this.#enqueue(async (session, progress) => {
      await this.#request(session, progress, "PUT", { topic });
      progress.topics.temporary.add(topic);
    });
  }

  /** @param {string} topic Undoes `addForNow`, unless by its turn a wanted topic overlaps it. */
  removeForNow(topic) {
    return this.#enqueue(async (session, progress) => {
      if (progress.topics.wantedOverlapping(topic).length === 0) await this.#remove(session, progress, topic);
    });
  }

  /** @param {string} name Those below it go too. */
  remove(name) {
    const topic = normalTopic(name);
    return this.#enqueue((session, progress) => this.#remove(session, progress, topic));
  }

  /**
   * The parameters with which to connect.
   * @param {Progress} progress
   */
  onConnecting({ topics }) {
    // Removing one only to add it again would lose what is published between.
    for (const topic of this.#adding) if (topics.unwanted.delete(topic)) topics.wanted.add(topic);
    return topics.state();
  }

  /**
   * Takes note of the first list on a connection, which lacks the wanted topics that are not allowed.
   * @param {Progress} progress
   * @param {Partial<Topics>} held
   * @returns {Promise<unknown> | undefined} The work on any changes that the URL had no room for.
   */
  onHello(progress, held) {
    const { topics } = progress;
    const { subscribe, unsubscribe } = topics.stated;
    for (const topic of unsubscribe) topics.unwanted.delete(topic);
    this.note(progress, held);
    const { missing } = topics;
    for (const topic of missing) if (subscribe.includes(topic)) this.#reportForbidden(progress, topic);
    if (topics.unwanted.size === 0 && missing.every((topic) => subscribe.includes(topic))) return undefined;
    return this.#enqueue((session, current) => this.#catchUp(session, current));
  }

  /** Learns what a new token has taken away, and asks for what it may allow. */
  onRenewed() {
    return this.#enqueue(async (session, progress) => {
      const { topics, granted } = progress.topics.held;
      if (topics.length + granted.length > 0) await this.#request(session, progress, "GET", {});
      await this.#catchUp(session, progress);
    });
  }

  /**
   * Takes note of what the gateway says that the device has.
   * @param {Progress} progress
   * @param {Partial<Topics>} held
   */
  note({ topics: known }, { topics = [], granted = [] }) {
    const isNew = JSON.stringify(known.held) !== JSON.stringify({ topics, granted });
    known.setHeld({ topics, granted });
    for (const topic of known.forbidden) if (known.holds(topic)) known.forbidden.delete(topic);
    if (isNew) this.#events.tell("topics", { topics: [...topics], granted: [...granted] });
  }

  /**
   * Sees that the retained messages that a subscription brings are not taken for repeats.
   * @param {Session} session
   * @param {Progress} progress
   * @param {string} topic
   * @param {string} [replay]
   */
  async #expectRetained(session, progress, topic, replay) {
    // A backend may have changed the device's topics, of which no stream tells.
    if (!replay && progress.ids.hasAny((_, each) => covers(topic, each))) await this.#request(session, progress, "GET", {});
    const picks = replay ? replayed(topic, replay) : gained([topic], progress.topics.lastHeld);
    // Adding a topic leaves out what is still in the mailbox.
    if (progress.ids.hasAny(picks)) await this.#acknowledger.confirm(session, progress);
    session.closed.throwIfAborted();
    if (replay) this.#inbox.expectAgain(progress, picks);
    else progress.ids.forget(picks);
  }

  /**
   * @param {Session} session
   * @param {Progress} progress
   * @param {string} topic
   */
  async #remove(session, progress, topic) {
    await this.#request(session, progress, "DELETE", { topic });
    progress.topics.remove(topic);
  }

  /**
   * Makes the device's topics what the app wants, by requests.
   * @param {Session} session
   * @param {Progress} progress
   */
  async #catchUp(session, progress) {
    const { topics } = progress;
    for (const topic of topics.unwanted) {
      // It is left for a connection's URL, which can remove it without a break in the wanted ones.
      if (topics.wantedOverlapping(topic).length > 0) continue;
      const isHeld = topics.held.topics.some((each) => covers(topic, each));
      if (isHeld) await this.#request(session, progress, "DELETE", { topic });
      topics.unwanted.delete(topic);
    }
    for (const topic of topics.missing) {
      await this.#request(session, progress, "PUT", { topic }).catch((error) => {
        if (error.code === "topic_forbidden") this.#reportForbidden(progress, topic);
        else if (error.status === 400) this.#events.report(error);
        else throw error;
      });
    }
  }

  /**
   * @param {Progress} progress
   * @param {string} topic
   */
  #reportForbidden({ topics: { forbidden } }, topic) {
    if (forbidden.has(topic)) return;
    forbidden.add(topic);
    this.#events.report(new RamenError("topic_forbidden", `neither the token nor a grant covers the topic "${topic}"`, { topic }));
  }

  /**
   * @param {Session} session
   * @param {Progress} progress
   * @param {string} method
   * @param {{ topic?: string, replay?: string }} query
   */
  async #request(session, progress, method, query) {
    const before = progress.topics.held;
    const held = await this.#gateway.request(session, method, "subscriptions", query, "topics").catch((cause) => {
      throw Object.assign(RamenError.wrap(cause), { topic: query.topic });
    });
    session.closed.throwIfAborted();
    // The stream tells of every change of grants, and may have overtaken this answer.
    this.note(progress, before === progress.topics.held ? held : { ...held, granted: progress.topics.held.granted });
    return held;
  }

  /**
   * @param {Attempt<void>} change
   * @returns {Promise<string[]>} The device's own subscriptions afterwards.
   */
  #enqueue(change) {
    /** @type {Attempt<string[]>} */
    const attempt = async (session, progress) => {
      // A connection states the app's topics as they were, and could undo a change that it overlapped. So a change
      // waits for one that is being made, and is made again if one began meanwhile.
      const { connection, state } = this.#connector;
      if (state !== "connecting") await change(session, progress);
      if (state === "connecting" || connection !== this.#connector.connection) throw new RamenError("network", "the client is connecting");
      const topics = [...progress.topics.held.topics];
      await progress.save();
      return topics;
    };
    const done = this.#retries.run(attempt, { after: this.#last, needsDevice: true });
    this.#last = done.catch(() => {});
    return done;
  }
}
