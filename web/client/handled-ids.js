import { anyCovers, covers } from "./topic.js";

/** Twice a default mailbox, all of which may come again after a crash. */
const REMEMBERED = 8192;
const SAVED = 2048;
const SAVED_EACH_TIME = 128;

/** @typedef {[id: string, topic?: string]} Entry */

/** @typedef {(id: string, topic: string) => boolean} Filter Picks some of the messages of topics. */

/**
 * The messages that a replay brings.
 * @param {string} parent
 * @param {string} replay `start`, or the id after which they are wanted. Ids sort by their time.
 * @returns {Filter}
 */
export function replayed(parent, replay) {
  const after = replay.trim().toLowerCase().replace("start", "");
  return (id, topic) => covers(parent, topic) && id > after;
}

/**
 * The messages that adding topics brings, if they are retained.
 * @param {Iterable<string>} added
 * @param {Set<string>} held What the device had before.
 * @returns {Filter}
 */
export function gained(added, held) {
  const parents = [...added].filter((topic) => topic !== "*" && !anyCovers(held, topic));
  return (_, topic) => anyCovers(parents, topic) && !anyCovers(held, topic);
}

/** The ids of the messages handled lately, by which repeats are known. */
export class HandledIds {
  /** @type {Map<string, string | undefined>} Each id's topic, oldest first. */
  #topics = new Map();
  /** @type {Entry[] | undefined} Those since `older` was last given, unless that is due again. */
  #latest;

  /** @param {string} id */
  has(id) {
    return this.#topics.has(id);
  }

  /**
   * @param {string} id
   * @param {string} [topic]
   */
  add(id, topic) {
    this.#topics.set(id, topic);
    if (this.#topics.size > REMEMBERED) this.#topics.delete(this.#topics.keys().next().value ?? "");
    if (this.#latest && this.#latest.push([id, topic]) >= SAVED_EACH_TIME) this.saveWhole();
  }

  /** @param {Filter} picks */
  hasAny(picks) {
    return [...this.#topics].some(([id, topic]) => topic && picks(id, topic));
  }

  /**
   * Lets retained messages be handled again.
   * @param {Filter} picks
   */
  forget(picks) {
    for (const [id, topic] of this.#topics) {
      if (!topic || !picks(id, topic)) continue;
      this.#topics.delete(id);
      this.saveWhole();
    }
  }

  saveWhole() {
    this.#latest = undefined;
  }

  /**
   * The ids to save, in two parts so that most saves are small. `older` is absent if it is as last given.
   * @returns {{ latest: Entry[], older?: Entry[] }}
   */
  takeUnsaved() {
    if (this.#latest) return { latest: this.#latest };
    this.#latest = [];
    return { latest: [], older: [...this.#topics].slice(-SAVED) };
  }
}
