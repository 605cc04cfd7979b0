// A topic whose subscribers are offline, and a record of what they are owed.

import { pipeline, request } from "../../pipeline.js";
import { payload } from "../device.js";
import { collect } from "./collect.js";

/** The gateway's defaults. */
export const mailboxMessages = 4096;
export const largestArray = 1000;

/** Outlasts the scenario. */
export const longTtl = "30m";

/** The names are of one length, so that messages to them are too. */
export const names = { crowd: "crowd", alone: "alone", empty: "empty", granted: "grant" };

export class Topic {
  /** How many lasting messages it has had. */
  published = 0;
  #witnesses = 0;

  /**
   * @param {number} port
   * @param {string} name
   * @param {number} subscribers Users with one device each.
   */
  constructor(port, name, subscribers) {
    this.port = port;
    this.name = name;
    this.subscribers = subscribers;
  }

  /** @param {number} index */
  user = (index) => `${this.name}${index}`;

  /** @param {number} serial */
  #data = (serial) => payload(`${this.name}/${serial}`);

  /** Creates the subscribers. */
  register() {
    /** @param {number} index */
    const subscribe = (index) => request("PUT", `/ramen/subscriptions?user=${this.user(index)}&topic=${this.name}`);
    return pipeline(this.port, this.subscribers, subscribe, { connections: 512, depth: 8 });
  }

  /**
   * Builds the requests for the next lasting messages, so that doing so is not timed.
   * @param {number} count
   * @param {number} [arraySize]
   * @returns {() => Promise<void>} Sends them, each when the last is answered.
   */
  prepare(count, arraySize = largestArray) {
    /** @type {Buffer[]} */
    const requests = [];
    const message = () => ({ topic: this.name, ttl: longTtl, data: this.#data(this.published++) });
    for (let left = count; left > 0; left -= arraySize) {
      const body = arraySize === 1 ? message() : Array.from({ length: Math.min(left, arraySize) }, message);
      requests.push(request("POST", "/ramen/publish", body));
    }
    return () => pipeline(this.port, requests.length, (index) => requests[index]);
  }

  /** The data of the lasting messages that a mailbox has room for. */
  backlog() {
    const length = Math.min(this.published, mailboxMessages);
    return Array.from({ length }, (_, i) => this.#data(this.published - length + i));
  }

  /** A subscriber that has never connected. */
  witness() {
    if (this.#witnesses === this.subscribers) throw new Error("there are too few --devices for so many --runs");
    return this.user(this.subscribers - ++this.#witnesses);
  }

  /**
   * Rejects unless subscribers that have never connected get all that they are owed, one after another.
   * @param {number} [count]
   */
  async verify(count = Math.min(1, this.subscribers)) {
    const owed = { backlog: this.backlog(), overflowed: this.published > mailboxMessages };
    await collect(this.port, count, 1, () => ({ user: this.witness(), ...owed }));
  }
}
