/** Moves the user's read mark in the open room, as far as they could see. */

import { byId } from "./dom.js";
import { Backoff, RamenError } from "./ramen.js";

/** @import { ChatApi } from "./chat-api.js" */

/** Gathers a burst of messages, or a scroll, into one request. */
const GATHER_MS = 200;

const drawer = byId("side", HTMLElement);

export class ReadMark {
  #api;
  #room;
  #owner;
  #signal;
  /** The ids of the newest message seen, and of the newest that the gateway has been told of. */
  #seen = "";
  #marked = "";
  #timer = 0;
  #marking = false;

  /**
   * @param {ChatApi} api
   * @param {string} room
   * @param {{ newlyReached: () => string | undefined, onUnread: (count: number) => void }} owner
   * @param {AbortSignal} signal
   */
  constructor(api, room, owner, signal) {
    this.#api = api;
    this.#room = room;
    this.#owner = owner;
    this.#signal = signal;
    document.addEventListener("visibilitychange", () => this.update(), { signal });
    drawer.addEventListener("toggle", () => this.update(), { signal });
    signal.addEventListener("abort", () => {
      if (this.#timer) this.#look();
    });
  }

  /** Call it when other messages may be in view. */
  update() {
    this.#timer ||= setTimeout(() => this.#look(), GATHER_MS);
  }

  #look() {
    clearTimeout(this.#timer);
    this.#timer = 0;
    if (document.hidden || drawer.matches(":popover-open")) return;
    this.#seen = this.#owner.newlyReached() ?? this.#seen;
    if (!this.#marking) void this.#mark();
  }

  async #mark() {
    this.#marking = true;
    for (const backoff = new Backoff(); this.#marked !== this.#seen; ) {
      const id = this.#seen;
      try {
        this.#owner.onUnread(await this.#api.markRead(this.#room, id));
        this.#marked = id;
      } catch (cause) {
        const error = RamenError.wrap(cause);
        if (error.permanent || this.#signal.aborted) this.#marked = id;
        else await backoff.wait(error.retryAfterMs);
      }
    }
    this.#marking = false;
  }
}
