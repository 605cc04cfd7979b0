/** The list of the user's rooms, with what is unread and what is unsent in each. */

import { refusedWith } from "./api.js";
import { roomLink } from "./chat-address.js";
import { keepingFocus } from "./chat-scroll.js";
import { byId, element } from "./dom.js";

/** @import { ChatApi } from "./chat-api.js" */
/** @import { Texts } from "./chat-texts.js" */

/** The gateway pushes only the open room's news. */
const POLL_MS = 5000;

const list = byId("rooms", HTMLElement);
const menuBadge = byId("menu-unread", HTMLElement);

/** @param {number} count */
const badgeText = (count) => (count > 999 ? "999+" : count > 0 ? String(count) : "");

/** @param {string} room */
function rowOf(room) {
  const note = element("span", { className: "hint" });
  const badge = element("span", { className: "badge" });
  const link = element("a", { className: "row", href: roomLink(room) }, element("span", { className: "grow clipped" }, element("bdi", {}, room)), note, badge);
  return { item: element("li", {}, link), link, note, badge };
}

export class Rooms {
  #api;
  #texts;
  #onChoose;
  #signal;
  #current = "";
  /** @type {Map<string, number>} The gateway's list, with each room's unread count. */
  #unread = new Map();
  /** @type {Map<string, number> | undefined} While that list is on its way: counts that are newer than its own. */
  #fresher;
  /** @type {Set<string>} The gateway does not list a room that was empty when it was opened. */
  #opened = new Set();
  /** @type {Map<string, ReturnType<typeof rowOf>>} */
  #rows = new Map();
  #timer;

  /**
   * @param {ChatApi} api
   * @param {Texts} texts
   * @param {(room: string) => void} onChoose
   * @param {AbortSignal} signal
   */
  constructor(api, texts, onChoose, signal) {
    this.#api = api;
    this.#texts = texts;
    this.#onChoose = onChoose;
    this.#signal = signal;
    this.#timer = setInterval(() => this.#poll(), POLL_MS);
    document.addEventListener("visibilitychange", () => document.hidden || this.#poll(), { signal });
    texts.addEventListener("change", () => this.#show(), { signal });
    signal.addEventListener("abort", () => {
      clearInterval(this.#timer);
      list.replaceChildren();
      document.title = "Ramen Chat";
    });
  }

  /** @param {string} room */
  setCurrent(room) {
    this.#current = room;
    this.#show();
    void this.#poll();
  }

  /** @param {string} room One that the user has been let into. */
  remember(room) {
    this.#opened.add(room);
  }

  /**
   * @param {string} room
   * @param {number} count
   */
  setUnread(room, count) {
    this.#unread.set(room, count);
    this.#fresher?.set(room, count);
    this.#show();
  }

  async #poll() {
    if (this.#fresher) return;
    const fresher = (this.#fresher = new Map());
    try {
      const listed = await this.#api.rooms();
      this.#unread = new Map([...new Map(listed.map(({ room, unread }) => [room, unread])), ...fresher]);
    } catch (error) {
      // The open room meets the same failure, and tells the user.
      if (refusedWith(error, 401)) clearInterval(this.#timer);
    }
    this.#fresher = undefined;
    this.#show();
  }

  /** Sorted by name and updated in place, so that nothing moves from under a finger or loses the focus. */
  #show() {
    if (this.#signal.aborted) return;
    const texts = this.#texts.list();
    const names = new Set([this.#current, ...this.#opened, ...this.#unread.keys(), ...texts.map(({ room }) => room)]);
    keepingFocus(() => {
      for (const [room, { item }] of this.#rows) if (!names.has(room) && this.#rows.delete(room)) item.remove();
    });
    [...names].sort((a, b) => a.localeCompare(b)).forEach((room, index) => {
      const { link, note, badge } = this.#rows.get(room) ?? this.#add(room, index);
      const own = texts.filter((text) => text.room === room);
      const unsent = own.filter(({ status }) => status !== "draft").length;
      const unread = this.#unread.get(room) ?? 0;
      const isCurrent = room === this.#current;
      note.textContent = isCurrent || own.length === 0 ? "" : unsent > 0 ? `${unsent} unsent` : "draft";
      badge.textContent = badgeText(unread);
      link.ariaLabel = [room, unread > 0 && `${unread} unread`, note.textContent].filter(Boolean).join(", ");
      link.ariaCurrent = isCurrent ? "page" : null;
    });
    const total = [...this.#unread.values()].reduce((sum, count) => sum + count, 0);
    const unsentElsewhere = texts.some(({ room, status }) => room !== this.#current && status !== "draft");
    menuBadge.textContent = badgeText(total - (this.#unread.get(this.#current) ?? 0)) || (unsentElsewhere ? "!" : "");
    document.title = `${total > 0 ? `(${badgeText(total)}) ` : ""}${this.#current} · Ramen Chat`;
  }

  /**
   * @param {string} room
   * @param {number} index
   */
  #add(room, index) {
    const row = rowOf(room);
    row.link.onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.#onChoose(room);
    };
    list.insertBefore(row.item, list.children[index] ?? null);
    this.#rows.set(room, row);
    return row;
  }
}
