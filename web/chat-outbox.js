/**
 * Posts a user's waiting messages, whichever room is open. Each of the user's tabs does so, with no leader: all of them
 * post a room's oldest message until the gateway has it, and its `client_id` makes the repeats harmless.
 */

import { refusedWith } from "./api.js";
import { save, storageKey } from "./chat-storage.js";
import { newId } from "./chat-texts.js";
import { whyRefused, whyWaiting } from "./chat-words.js";
import { Backoff, RamenError } from "./ramen.js";

/** @import { ChatApi, ChatMessage } from "./chat-api.js" */
/** @import { Text, Texts } from "./chat-texts.js" */
/** @typedef {{ backoff: Backoff, id?: string, delay?: string }} Queue `id` is of the message whose turn it is. */

/**
 * Whether the message itself is at fault. A lack of access is not its fault: a new token, or another tab's, may have it.
 * A proxy's 413 will not pass either.
 * @param {RamenError} error
 */
const isRefusal = ({ status, code, permanent }) => status === 413 || (permanent && status !== 401 && code !== "topic_forbidden");

/** Dispatches `change` when `delay` or `sent` has another answer. */
export class Outbox extends EventTarget {
  #api;
  #texts;
  #signal;
  /** @type {Map<string, Queue>} The rooms that are being posted to. */
  #queues = new Map();
  /** @type {Map<string, ChatMessage[]>} By room: posted, but not yet seen there. */
  #sent = new Map();
  /** @type {Map<string, string>} By room: the id of the newest message seen. Ids rise with the gateways' clocks, so only roughly in a cluster. */
  #seen = new Map();
  /** @type {Set<string>} The ids of the user's messages that have been seen or noted as sent. */
  #known = new Set();
  /** Is written and at once removed, which tells the user's other tabs of a post. */
  #postedKey;

  /**
   * @param {ChatApi} api
   * @param {Texts} texts
   * @param {AbortSignal} signal
   */
  constructor(api, texts, signal) {
    super();
    this.#api = api;
    this.#texts = texts;
    this.#signal = signal;
    this.#postedKey = storageKey("posted", api.user);
    addEventListener("storage", ({ key, newValue }) => key === this.#postedKey && newValue && this.#noteSent(JSON.parse(newValue)), { signal });
    texts.addEventListener("change", () => this.#startQueues(), { signal });
    addEventListener("online", () => this.retryNow(), { signal });
    signal.addEventListener("abort", () => this.retryNow());
    this.#startQueues();
  }

  /**
   * @param {string} room
   * @param {string} content
   * @param {string} [id] Of a refused message, to try it again.
   */
  send(room, content, id = newId()) {
    this.#texts.add({ id, status: "waiting", room, content, after: this.#seen.get(room) });
  }

  retryNow() {
    for (const { backoff } of this.#queues.values()) backoff.reset();
  }

  /**
   * Why the room's messages are held up, in words, if they are.
   * @param {string} room
   */
  delay(room) {
    return this.#queues.get(room)?.delay;
  }

  /** @param {string} room */
  sent(room) {
    return this.#sent.get(room) ?? [];
  }

  /**
   * Takes a room's newest messages. One of the user's may come before the answer to its post, or in place of it.
   * @param {string} room
   * @param {ChatMessage[]} messages
   */
  saw(room, messages) {
    const newest = messages.at(-1)?.message_id ?? "";
    this.#seen.set(room, newest);
    this.forgetSent(room, (id) => id <= newest || messages.some((message) => message.message_id === id));
    for (const message of messages.filter(({ username }) => username === this.#api.user)) {
      this.#known.add(message.message_id);
      if (message.client_id) this.#settle(room, message.client_id, message);
    }
    for (const { id, status, after } of this.#texts.list(room)) {
      if (status === "refused" && after === undefined) this.#texts.update(id, { after: newest });
    }
  }

  /**
   * @param {string} room
   * @param {(messageId: string) => boolean} matches
   */
  forgetSent(room, matches) {
    const rest = this.sent(room).filter((message) => !matches(message.message_id));
    if (rest.length === this.sent(room).length) return;
    this.#sent.set(room, rest);
    this.dispatchEvent(new Event("change"));
  }

  /**
   * The gateway has it. The other tabs are told first, as one with no socket would only see its row vanish.
   * @param {string} room
   * @param {string} id
   * @param {ChatMessage} message
   */
  #settle(room, id, message) {
    if (!this.#texts.get(id)) return;
    for (const value of [{ room, message }, undefined]) save("localStorage", this.#postedKey, value);
    this.#texts.remove(id);
  }

  /** @param {{ room: string, message: ChatMessage }} post */
  #noteSent({ room, message }) {
    const id = message.message_id;
    if (message.deleted || this.#known.has(id) || id <= (this.#seen.get(room) ?? "")) return;
    this.#known.add(id);
    this.#sent.set(room, [...this.sent(room), message]);
    if (message.client_id) this.#texts.remove(message.client_id);
    this.dispatchEvent(new Event("change"));
  }

  #startQueues() {
    // A message that was discarded, seen in its room or posted by another tab holds up no others.
    for (const { id, backoff } of this.#queues.values()) if (id && !this.#texts.get(id)) backoff.reset();
    for (const { room, status } of this.#texts.list()) if (status === "waiting" && !this.#queues.has(room)) void this.#drain(room);
  }

  /** @param {string} room */
  async #drain(room) {
    /** @type {Queue} */
    const queue = { backoff: new Backoff() };
    this.#queues.set(room, queue);
    const oldest = () => this.#texts.list(room).find(({ status }) => status === "waiting");
    for (let text; !this.#signal.aborted && (text = oldest()); ) {
      queue.id = text.id;
      const error = await this.#post(text);
      queue.delay = error && whyWaiting(error);
      this.dispatchEvent(new Event("change"));
      // The queue stays, stopped: the next sign-in has an outbox of its own.
      if (refusedWith(error, 401)) return;
      if (error && oldest()?.id === text.id) await queue.backoff.wait(error.retryAfterMs);
      else queue.backoff.reset();
    }
    this.#queues.delete(room);
  }

  /**
   * Answers the error that delays it, if one does.
   * @param {Text} text
   */
  async #post({ id, room, content, after }) {
    try {
      const message = await this.#api.post(room, content, id);
      this.#settle(room, id, message);
      this.#noteSent({ room, message });
    } catch (cause) {
      const error = RamenError.wrap(cause);
      if (!isRefusal(error) || this.#signal.aborted) return error;
      const place = [after, this.#seen.get(room), this.sent(room).at(-1)?.message_id].filter((each) => each !== undefined).sort().at(-1);
      this.#texts.update(id, { status: "refused", refusal: whyRefused(error, content), after: place });
    }
  }
}
