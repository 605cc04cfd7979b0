/** Shows a room's messages, and fetches earlier ones as the reader scrolls up. */

import { refusedWith } from "./api.js";
import { MessageRow } from "./chat-message.js";
import { keepingFocus, Scroll, scroller } from "./chat-scroll.js";
import { byId } from "./dom.js";

/** @import { ChatMessage } from "./chat-api.js" */
/** @import { Page } from "./chat-room.js" */

/**
 * @typedef {object} LogOwner
 * @property {(before: string) => Promise<Page>} fetchPage
 * @property {(message: ChatMessage) => void} onDelete The user asks for it.
 * @property {() => void} onPage A page of history was put in.
 * @property {() => void} onMove Other messages may be in view.
 */

/** While the reader is at the end, older ones leave the page, many at a time; scrolling back fetches them again. */
const MOST_ROWS = 500;
const KEPT_ROWS = 400;

const list = byId("messages", HTMLElement);
const earlier = byId("earlier", HTMLButtonElement);
const beginning = byId("beginning", HTMLElement);

export class Log {
  #me;
  #owner;
  /** @type {MessageRow[]} */
  #rows = [];
  /** @type {string | undefined} The id before which there are more, if there are. */
  #moreBefore;
  /** @type {Set<string> | undefined} While a page is on its way: the deletions that it may not know of. */
  #deletedMeanwhile;
  /** @type {HTMLElement | undefined} The one Delete button that Tab stops at. */
  #tabStop;
  #reached = "";

  /**
   * @param {string} me
   * @param {LogOwner} owner
   * @param {AbortSignal} signal
   */
  constructor(me, owner, signal) {
    this.#me = me;
    this.#owner = owner;
    this.scroll = new Scroll({ onTop: () => this.#loadEarlier(), onMove: owner.onMove }, signal);
    earlier.addEventListener("click", () => this.#loadEarlier(), { signal });
    list.addEventListener("keydown", (event) => this.#stepThroughOwn(event), { signal });
    signal.addEventListener("abort", () => {
      this.#moreBefore = undefined;
      list.replaceChildren();
      earlier.hidden = beginning.hidden = true;
    });
  }

  /** @param {Page} page */
  reset(page) {
    keepingFocus(() => {
      for (const { box } of this.#rows.splice(0)) box.remove();
      this.#prepend(page);
    });
    this.scroll.follow();
  }

  /** @param {ChatMessage} message */
  append(message) {
    const row = this.#rowOf(message);
    row.follow(this.#rows.at(-1));
    this.#rows.push(row);
    list.append(row.box);
    this.scroll.noteNewMessage();
    if (this.scroll.following && this.#rows.length > MOST_ROWS) {
      for (const { box } of this.#rows.splice(0, this.#rows.length - KEPT_ROWS)) {
        if (box.contains(document.activeElement)) scroller.focus();
        box.remove();
      }
      this.#rows[0].follow(undefined);
      this.#moreBefore = this.#rows[0].id;
    }
    this.#refresh();
  }

  /** @param {string} id */
  remove(id) {
    this.#deletedMeanwhile?.add(id);
    const index = this.#rows.findIndex((row) => row.id === id);
    if (index < 0) return;
    const [{ box }] = this.#rows.splice(index, 1);
    const change = () => {
      keepingFocus(() => box.remove());
      this.#rows[index]?.follow(this.#rows[index - 1]);
      this.#refresh();
    };
    if (box.getBoundingClientRect().bottom < scroller.getBoundingClientRect().top) this.scroll.holding(change);
    else change();
  }

  /**
   * Puts a row that is no posted message among those that are, below any others of its kind there.
   * @param {HTMLElement} box
   * @param {string | undefined} after A message's id. Without it, at the end.
   */
  place(box, after) {
    const next = after === undefined ? undefined : this.#rows.find(({ id }) => id > after);
    list.insertBefore(box, next?.box ?? null);
  }

  /** The id of the newest message that the reader has reached, if they have got further since the last call. */
  newlyReached() {
    const { bottom } = scroller.getBoundingClientRect();
    for (let index = this.#rows.length - 1; index >= 0 && this.#rows[index].id !== this.#reached; index--) {
      if (this.#rows[index].box.getBoundingClientRect().top < bottom) return (this.#reached = this.#rows[index].id);
    }
  }

  async #loadEarlier() {
    const before = this.#moreBefore;
    if (this.#deletedMeanwhile || !before) return;
    const deleted = (this.#deletedMeanwhile = new Set());
    const page = await this.#owner.fetchPage(before).catch((error) => (refusedWith(error, 410) ? { messages: [], more: false } : undefined));
    this.#deletedMeanwhile = undefined;
    if (before !== this.#moreBefore) return;
    if (!page) return void (earlier.textContent = "Earlier messages did not load. Try again");
    this.scroll.holding(() => keepingFocus(() => this.#prepend(page)));
    for (const id of deleted) this.remove(id);
  }

  /** @param {Page} page */
  #prepend({ messages, more }) {
    const rows = messages.map((message) => this.#rowOf(message));
    this.#rows.unshift(...rows);
    this.#rows.slice(0, rows.length + 1).forEach((row, index) => row.follow(this.#rows[index - 1]));
    list.prepend(...rows.map(({ box }) => box));
    this.#moreBefore = more ? rows[0].id : undefined;
    earlier.textContent = "Earlier messages";
    this.#refresh();
    this.#owner.onPage();
  }

  /** @param {ChatMessage} message */
  #rowOf(message) {
    return new MessageRow(message, message.username === this.#me ? () => this.#owner.onDelete(message) : undefined);
  }

  #refresh() {
    earlier.hidden = !this.#moreBefore;
    beginning.hidden = !earlier.hidden;
    beginning.textContent = this.#rows.length > 0 ? "There are no earlier messages." : "No messages yet. Say hello.";
    if (this.#tabStop === document.activeElement) return;
    let index = this.#rows.length - 1;
    while (index > 0 && !this.#rows[index].deleteButton) index--;
    this.#setTabStop(this.#rows[index]?.deleteButton);
  }

  /** @param {HTMLElement | undefined} button */
  #setTabStop(button) {
    if (this.#tabStop) this.#tabStop.tabIndex = -1;
    if (button) button.tabIndex = 0;
    this.#tabStop = button;
  }

  /**
   * Hundreds of Delete buttons would trap a keyboard, so Tab stops at one and the arrows reach the rest.
   * @param {KeyboardEvent} event
   */
  #stepThroughOwn(event) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const buttons = this.#rows.map((row) => row.deleteButton).filter((button) => button !== undefined);
    const index = buttons.findIndex((button) => button === event.target);
    const next = step && index >= 0 && buttons[index + step];
    if (!next) return;
    event.preventDefault();
    this.#setTabStop(next);
    next.focus();
  }
}
