/** Who is in the open room, and who is typing there. */

import { isolated } from "./chat-words.js";
import { byId, element } from "./dom.js";
import { Backoff, RamenError } from "./ramen.js";

/** @import { ChatApi } from "./chat-api.js" */
/** @import { Frame } from "./chat-socket.js" */

/** How often a typist's page says so. Nothing says that they have stopped, so the others wait for twice as long. */
export const TYPING_INTERVAL_MS = 2500;
const SHOWN_NAMES = 50;
const NAMED_TYPISTS = 3;

const section = byId("people", HTMLElement);
const list = byId("people-list", HTMLElement);
const count = byId("people-count", HTMLElement);
const typing = byId("typing", HTMLElement);
const listFormat = new Intl.ListFormat("en");

export class People {
  #api;
  #room;
  /** @type {Set<string> | undefined} Unknown without a socket, and on a gateway that does not track it. */
  #here;
  /** Whether the gateway's list was longer than one page. */
  #more = false;
  /** @type {Map<string, boolean> | undefined} While the list is on its way: the changes that it may not have. */
  #changes;
  /** @type {Map<string, number>} Each typist's timer. */
  #typists = new Map();
  #frame = 0;

  /**
   * @param {ChatApi} api
   * @param {string} room
   * @param {AbortSignal} signal
   */
  constructor(api, room, signal) {
    this.#api = api;
    this.#room = room;
    signal.addEventListener("abort", () => this.forget());
  }

  /** Reads the list. Call it when a socket has opened, as the changes come from then on. */
  async read() {
    const changes = (this.#changes = new Map());
    for (const backoff = new Backoff(); this.#changes === changes; ) {
      try {
        const { users, more = false } = await this.#api.presence(this.#room);
        if (this.#changes !== changes) return;
        this.#changes = undefined;
        this.#here = new Set([this.#api.user, ...users]);
        this.#more = more;
        for (const [user, online] of changes) this.#change(user, online);
        this.#showHere();
      } catch (cause) {
        const error = RamenError.wrap(cause);
        if (!error.permanent) await backoff.wait(error.retryAfterMs);
        else if (this.#changes === changes) this.#changes = undefined;
      }
    }
  }

  forget() {
    this.#here = this.#changes = undefined;
    for (const user of this.#typists.keys()) this.stopTyping(user);
    this.#showHere();
  }

  /** @param {Frame} frame */
  take({ presence, presence_stale: stale, typing: typist }) {
    if (stale) void this.read();
    if (presence) this.#change(presence.username, presence.online);
    if (!typist) return;
    clearTimeout(this.#typists.get(typist.username));
    this.#typists.set(typist.username, setTimeout(() => this.stopTyping(typist.username), 2 * TYPING_INTERVAL_MS));
    this.#showTyping();
  }

  /** @param {string} user */
  stopTyping(user) {
    clearTimeout(this.#typists.get(user));
    if (this.#typists.delete(user)) this.#showTyping();
  }

  /**
   * @param {string} user
   * @param {boolean} online
   */
  #change(user, online) {
    this.#changes?.set(user, online);
    if (online) this.#here?.add(user);
    else this.#here?.delete(user);
    // Once for a whole crowd.
    this.#frame ||= requestAnimationFrame(() => this.#showHere());
  }

  #showHere() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    const names = [...(this.#here ?? [])].sort((a, b) => a.localeCompare(b));
    const rows = names.slice(0, SHOWN_NAMES).map((name) => {
      const row = element("li", { className: "state clipped" }, element("bdi", {}, name), name === this.#api.user ? " (you)" : "");
      row.dataset.state = "open";
      return row;
    });
    const plus = this.#more ? "+" : "";
    if (names.length > SHOWN_NAMES) rows.push(element("li", {}, `and ${names.length - SHOWN_NAMES}${plus} more`));
    list.replaceChildren(...rows);
    section.hidden = !this.#here;
    count.textContent = this.#here ? `${names.length}${plus} here` : "";
  }

  #showTyping() {
    const { size } = this.#typists;
    const who = size > NAMED_TYPISTS ? "Several people" : listFormat.format([...this.#typists.keys()].map(isolated));
    typing.textContent = size > 0 ? `${who} ${size > 1 ? "are" : "is"} typing…` : "";
  }
}
