/**
 * What one user has written and the gateway does not have yet. Each text has a key of its own in localStorage, so that
 * tabs need no lock: none ever writes over what another has added.
 */

import { load, localKeys, rereadSoon, save, storageKey } from "./chat-storage.js";

/**
 * @typedef {object} Text
 * @property {string} id For a message, its `client_id`.
 * @property {"draft" | "waiting" | "refused"} status
 * @property {string} room
 * @property {string} content
 * @property {number} order Rises with the time of writing.
 * @property {boolean} [left] Of a draft: no tab has it in its composer.
 * @property {string} [refusal] Why, in words.
 * @property {string} [after] The id of the room's message that it follows; empty for none, and absent if unknown.
 */

/** @type {Map<string, Text>} What the storage would not take, by key. It outlasts a sign-in, but not the page. */
const unsaved = new Map();

addEventListener("beforeunload", (event) => unsaved.size > 0 && event.preventDefault());

export const newId = () => Array.from(crypto.getRandomValues(new Uint32Array(3)), (part) => part.toString(36)).join("-");

/** Dispatches `change` after each change, by this tab or another. */
export class Texts extends EventTarget {
  #prefix;
  /** @type {Map<string, Text>} By key. */
  #texts = new Map();

  /**
   * @param {string} user
   * @param {AbortSignal} signal
   */
  constructor(user, signal) {
    super();
    this.#prefix = `${storageKey("text", user)} `;
    this.#readAll();
    addEventListener("storage", ({ key }) => key && this.#read(key), { signal });
    rereadSoon(() => this.#readAll(), signal);
  }

  /** Whether some text would not survive the page. */
  get atRisk() {
    return [...unsaved.keys()].some((key) => this.#texts.has(key));
  }

  /**
   * Oldest first, in the same order in every tab.
   * @param {string} [room]
   */
  list(room) {
    const texts = [...this.#texts.values()].filter((text) => room === undefined || text.room === room);
    return texts.sort((a, b) => a.order - b.order || (a.id < b.id ? -1 : 1));
  }

  /** @param {string} id */
  get(id) {
    return this.#texts.get(this.#prefix + id);
  }

  /**
   * Puts it after all the others, even if the clock has gone back.
   * @param {Omit<Text, "order">} text
   */
  add(text) {
    this.#write(text.id, { ...text, order: Math.max(Date.now(), (this.list().at(-1)?.order ?? 0) + 1) });
  }

  /**
   * Does not bring back one that has been removed.
   * @param {string} id
   * @param {Partial<Text>} changes
   */
  update(id, changes) {
    const text = this.get(id);
    if (text) this.#write(id, { ...text, ...changes });
  }

  /** @param {string} id */
  remove(id) {
    if (this.get(id)) this.#write(id, undefined);
  }

  #readAll() {
    for (const key of new Set([...this.#texts.keys(), ...localKeys(), ...unsaved.keys()])) this.#read(key);
  }

  /** @param {string} key */
  #read(key) {
    if (!key.startsWith(this.#prefix)) return;
    const stored = unsaved.get(key) ?? load("localStorage", key);
    const text = typeof stored?.content === "string" ? stored : undefined;
    if (JSON.stringify(text) !== JSON.stringify(this.#texts.get(key))) this.#note(key, text);
  }

  /**
   * @param {string} id
   * @param {Text | undefined} text
   */
  #write(id, text) {
    const key = this.#prefix + id;
    unsaved.delete(key);
    if (!save("localStorage", key, text) && text) unsaved.set(key, text);
    // There may be room by now.
    if (!unsaved.has(key)) for (const [other, value] of unsaved) if (save("localStorage", other, value)) unsaved.delete(other);
    this.#note(key, text);
  }

  /**
   * @param {string} key
   * @param {Text | undefined} text
   */
  #note(key, text) {
    if (text) this.#texts.set(key, text);
    else this.#texts.delete(key);
    this.dispatchEvent(new Event("change"));
  }
}
