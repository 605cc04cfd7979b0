/** A member's link to one chat room: its history, then each later message and deletion once and in order, across reconnects. */

import { refusedWith } from "./api.js";
import { watchSocket } from "./chat-socket.js";
import { Backoff, RamenError } from "./ramen.js";

/** @import { ChatApi, ChatMessage } from "./chat-api.js" */
/** @import { Frame } from "./chat-socket.js" */
/** @typedef {{ messages: ChatMessage[], more: boolean }} Page */

/**
 * @typedef {object} RoomListener
 * @property {(page: Page) => void} onHistory Replaces all that was shown.
 * @property {(message: ChatMessage) => void} onMessage
 * @property {(frame: Frame) => void} onEvent Any frame but a message.
 * @property {(state: "open" | "waiting") => void} onState
 * @property {(error: RamenError) => void} onRefused It has stopped for good.
 */

const PAGE_MESSAGES = 50;

export class Room {
  #api;
  #name;
  #listener;
  #signal;
  #backoff = new Backoff();
  /** @type {string | undefined} The newest message passed on. */
  #lastId;
  /** @type {string | undefined} Where the next socket starts. Only sockets tell of deletions, so catching up does not move it. */
  #resumeId;
  /** @type {Set<string>} The messages after that which have been passed on. */
  #caughtUp = new Set();
  /** @type {ReturnType<typeof watchSocket> | undefined} */
  #socket;

  /**
   * @param {ChatApi} api
   * @param {string} name
   * @param {RoomListener} listener
   * @param {AbortSignal} signal
   */
  constructor(api, name, listener, signal) {
    this.#api = api;
    this.#name = name;
    this.#listener = listener;
    this.#signal = signal;
    addEventListener("offline", () => this.#socket?.drop(), { signal });
    addEventListener("online", () => this.#backoff.reset(), { signal });
    document.addEventListener("visibilitychange", () => document.hidden || this.#backoff.reset(), { signal });
    signal.addEventListener("abort", () => {
      this.#socket?.drop();
      this.#backoff.reset();
    });
    void this.#run();
  }

  /**
   * @param {string} [before] A message's id. Without it, the newest page.
   * @returns {Promise<Page>}
   */
  async page(before) {
    const messages = await this.#history({ before, limit: PAGE_MESSAGES + 1 });
    return { messages: messages.slice(-PAGE_MESSAGES), more: messages.length > PAGE_MESSAGES };
  }

  tellTyping() {
    this.#socket?.send({ typing: true });
  }

  async #run() {
    while (!this.#signal.aborted) {
      let awayMs;
      try {
        // Either request also shows a 401, 403 or 410, which a failed handshake would hide.
        await (this.#lastId && this.#resumeId ? this.#catchUp() : this.#startAfresh());
        const ending = await this.#listen();
        if (ending.routine) continue;
        ({ awayMs } = ending);
      } catch (cause) {
        const error = RamenError.wrap(cause);
        if (this.#signal.aborted) return;
        awayMs = error.retryAfterMs;
        if (refusedWith(error, 410) && this.#lastId) {
          this.#lastId = undefined;
          continue;
        }
        if (error.permanent) return this.#listener.onRefused(error);
      }
      if (this.#signal.aborted) return;
      this.#listener.onState("waiting");
      await this.#backoff.wait(awayMs);
    }
  }

  async #startAfresh() {
    const page = await this.page();
    this.#startAt(page.messages.at(-1)?.message_id);
    this.#listener.onHistory(page);
    if (this.#lastId) return;
    // A room may be empty because its messages were pushed out, and then it has no start.
    await this.#history({ after: "start", limit: 1 }).catch((error) => {
      if (!refusedWith(error, 410)) throw error;
      this.#resumeId = undefined;
    });
  }

  /** @param {string | undefined} id */
  #startAt(id) {
    this.#lastId = id;
    this.#resumeId = id ?? "start";
    this.#caughtUp.clear();
  }

  /** A socket that is slow with a long message is taken for dead. HTTP shows progress, so the message gets through here. */
  async #catchUp() {
    if (this.#resumeId !== this.#lastId) await this.#history({ after: this.#resumeId, limit: 1 });
    for (const message of await this.#history({ after: this.#lastId, limit: PAGE_MESSAGES })) {
      this.#caughtUp.add(message.message_id);
      this.#passOn(message);
    }
  }

  #listen() {
    this.#signal.throwIfAborted();
    this.#socket = watchSocket(this.#api.socket(this.#name, this.#resumeId), {
      onOpen: () => this.#listener.onState("open"),
      onSteady: () => this.#backoff.reset(),
      onFrame: (frame) => this.#take(frame),
      isBehind: async () => {
        const after = this.#lastId;
        return (await this.#history({ after, limit: 1 })).length > 0 && after === this.#lastId;
      },
    });
    return this.#socket.ended;
  }

  /** @param {Frame} frame */
  #take(frame) {
    const { message, deleted } = frame;
    if (deleted?.room) this.#startAt(undefined);
    if (!message) return this.#listener.onEvent(frame);
    // A socket that had no place to start from may have missed the messages before this one.
    if (!this.#resumeId) return this.#socket?.drop();
    this.#resumeId = message.message_id;
    if (!this.#caughtUp.delete(message.message_id)) this.#passOn(message);
  }

  /** @param {ChatMessage} message */
  #passOn(message) {
    this.#lastId = message.message_id;
    this.#listener.onMessage(message);
  }

  /**
   * Throws if the room is closed meanwhile, so that nothing more is passed on.
   * @param {Parameters<ChatApi["history"]>[1]} query
   */
  async #history(query) {
    const messages = await this.#api.history(this.#name, query);
    this.#signal.throwIfAborted();
    return messages;
  }
}
