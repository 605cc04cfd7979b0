import { anyCovers, covers } from "./topic.js";

/** @import { Topics } from "./events.js" */

/** Proxies take URLs of 8 KB, and a token may need some of that. */
const MOST_URL_BYTES = 4000;

/** What the app wants a device to be subscribed to, and what it is. Topics that a backend added are never touched. */
export class DeviceTopics {
  /** @type {Topics} As the gateway last said. */
  held = { topics: [], granted: [] };
  /** @type {Set<string>} Both lists of `held` in one. Until the gateway has answered, those of its own that the last run held. */
  lastHeld = new Set();
  /** @type {Set<string>} Asked for on each connect, so that a gateway that forgot the device learns them again. */
  wanted;
  /** @type {Set<string>} Subscribed to for this run alone. */
  temporary = new Set();
  /** @type {Set<string>} To be removed on the next connect. */
  unwanted = new Set();
  /** @type {Set<string>} Those of the wanted that the app has been told it may not have. */
  forbidden = new Set();

  /** @type {{ subscribe: string[], unsubscribe: string[] }} What the latest connection asked for. */
  stated = { subscribe: [], unsubscribe: [] };

  /** @param {string[]} [wanted] */
  constructor(wanted) {
    this.wanted = new Set(wanted);
  }

  /** @param {string} topic */
  holds(topic) {
    return anyCovers([...this.held.topics, ...this.held.granted], topic);
  }

  /** @param {Topics} held */
  setHeld(held) {
    this.held = held;
    this.lastHeld = new Set([...held.topics, ...held.granted]);
  }

  /** @param {string} topic Every save asks this of each of the app's, which are nearly all held by name. */
  #wasHeld(topic) {
    return this.lastHeld.has(topic) || anyCovers(this.lastHeld, topic);
  }

  get missing() {
    return [...this.wanted].filter((topic) => !this.holds(topic));
  }

  /** The parameters with which to connect: as many of the changes as a URL can hold. */
  state() {
    let room = MOST_URL_BYTES;
    const fit = (/** @type {string[]} */ topics) => {
      const left = room - String(new URLSearchParams(topics.map((each) => ["unsubscribe", each]))).length - 1;
      if (left >= 0) room = left;
      return left >= 0;
    };
    // Removals go first, or the device could have too many topics to connect. Each takes along the wanted topics
    // that overlap it, and those that have some go ahead, since no later request can make both changes at once.
    const removals = [...this.unwanted].map((topic) => [topic, ...this.wantedOverlapping(topic)]);
    const stated = removals.sort((a, b) => Number(b.length > 1) - Number(a.length > 1)).filter(fit);
    const kept = new Set(stated.flatMap((topics) => topics.slice(1)));
    // While a removal is left over, a new topic could take the device past the gateway's limit.
    const mayAdd = (/** @type {string} */ topic) => stated.length === removals.length || this.#wasHeld(topic);
    const subscribe = [...this.wanted].filter((topic) => kept.has(topic) || (mayAdd(topic) && fit([topic])));
    return (this.stated = { subscribe, unsubscribe: stated.map(([topic]) => topic) });
  }

  /** @param {string} topic The wanted topics above and below it, which could miss messages if it were removed alone. */
  wantedOverlapping(topic) {
    return [...this.wanted].filter((each) => covers(topic, each) || covers(each, topic));
  }

  /** @param {string} topic Those below it go too. */
  remove(topic) {
    for (const set of [this.wanted, this.temporary, this.unwanted, this.forbidden]) {
      for (const each of set) if (covers(topic, each)) set.delete(each);
    }
  }

  /** What a later run needs to know. A backend's topics are left out, since it may take them away before then. */
  get saved() {
    const notHeld = [...this.wanted, ...this.unwanted].filter((topic) => !this.#wasHeld(topic));
    return { wanted: [...this.wanted], unwanted: [...this.unwanted, ...this.temporary], notHeld };
  }

  /**
   * @param {{ wanted: string[], unwanted: string[], notHeld: string[] }} saved
   * @param {"keep" | "remove" | "leave"} earlier What to do with the topics that the earlier run wanted.
   */
  restore({ wanted, unwanted, notHeld }, earlier) {
    const lacked = new Set(notHeld);
    this.lastHeld = new Set([...wanted, ...unwanted].filter((topic) => !lacked.has(topic)));
    if (earlier === "keep") this.wanted = new Set(wanted);
    const removed = earlier === "remove" ? [...unwanted, ...wanted] : unwanted;
    this.unwanted = new Set(removed.filter((topic) => !this.wanted.has(topic)));
  }
}
