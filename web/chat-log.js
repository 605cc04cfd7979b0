/** Shows a room's messages, and keeps the reader's place as they are added above and below. */

import { refusedWith } from "./api.js";
import { byId, element } from "./dom.js";

/** @import { ChatMessage, Page } from "./chat-room.js" */

/** While the reader is at the end, older ones leave the page; scrolling back fetches them again. */
const SHOWN_MESSAGES = 500;
const NEAR_EDGE_PX = 60;
const RUN_PAUSE_MS = 5 * 60_000;
const HUES = 5;

const scroller = byId("scroller", HTMLElement);
const list = byId("messages", HTMLElement);
const earlier = byId("earlier", HTMLButtonElement);
const beginning = byId("beginning", HTMLElement);
const newest = byId("newest", HTMLButtonElement);

const dayFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "full" });
const timeFormat = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });

/** @param {ChatMessage} message */
const timeOf = (message) => new Date(`${message.created_at.replace(" ", "T")}Z`);

/** @param {string} name */
const hueOf = (name) => [...name].reduce((sum, letter) => sum + letter.charCodeAt(0), 0) % HUES;

/**
 * @param {ChatMessage} message
 * @param {ChatMessage | undefined} previous Decides whether the day and the author are shown again.
 * @param {string} me
 */
function render(message, previous, me) {
  const { username, display_name: displayName, content } = message;
  const time = timeOf(message);
  const sameDay = previous !== undefined && timeOf(previous).toDateString() === time.toDateString();
  const continued = sameDay && previous.username === username && +time - +timeOf(previous) < RUN_PAUSE_MS;
  const byline = element(
    "p",
    { className: "byline" },
    element("bdi", { className: `author hue-${hueOf(username)}` }, displayName ?? username),
    // Display names are not unique.
    displayName ? element("bdi", {}, username) : "",
    element("time", { dateTime: time.toISOString() }, timeFormat.format(time)),
  );
  const row = element(
    "div",
    { className: "message" },
    sameDay ? "" : element("p", { className: "day" }, dayFormat.format(time)),
    byline,
    element("p", { className: "content", dir: "auto" }, content),
  );
  row.classList.toggle("mine", username === me);
  row.classList.toggle("continued", continued);
  return row;
}

export class Log {
  /** @type {ChatMessage[]} One for each child of the list. */
  #messages = [];
  #me = "";
  /** @type {((before: string) => Promise<Page>) | undefined} */
  #fetchPage;
  #loading = false;
  /** Whether the reader is at the end, and so is kept there. */
  #following = true;
  #scrollTop = 0;

  constructor() {
    earlier.addEventListener("click", () => this.#loadEarlier());
    newest.addEventListener("click", () => this.follow());
    scroller.addEventListener("scroll", () => {
      this.#notePlace();
      if (scroller.scrollTop < NEAR_EDGE_PX && !earlier.hidden) void this.#loadEarlier();
    });
    // Covers new messages, the outbox, a growing composer and a phone's keyboard alike.
    const observer = new ResizeObserver(() => {
      this.#notePlace();
      if (this.#following) this.follow();
    });
    for (const box of [scroller, ...scroller.children]) observer.observe(box);
  }

  /**
   * @param {Page} page
   * @param {string} me
   * @param {(before: string) => Promise<Page>} fetchPage
   */
  reset(page, me, fetchPage) {
    this.#me = me;
    this.#fetchPage = fetchPage;
    this.clear();
    this.#prepend(page);
    this.follow();
  }

  clear() {
    this.#messages = [];
    list.replaceChildren();
    earlier.hidden = beginning.hidden = newest.hidden = true;
  }

  /** @param {ChatMessage} message */
  append(message) {
    list.append(render(message, this.#messages.at(-1), this.#me));
    this.#messages.push(message);
    newest.hidden = this.#following;
    const excess = this.#following ? this.#messages.length - SHOWN_MESSAGES : 0;
    if (excess > 0) {
      this.#messages.splice(0, excess);
      for (const row of [...list.children].slice(0, excess)) row.remove();
      list.firstElementChild?.replaceWith(render(this.#messages[0], undefined, this.#me));
    }
    this.#showTop(excess > 0 || !earlier.hidden);
  }

  /** @param {string} id */
  has(id) {
    return this.#messages.some((message) => message.message_id === id);
  }

  /** Goes to the end, and stays there until the reader scrolls up. */
  follow() {
    this.#following = newest.hidden = true;
    scroller.scrollTop = scroller.scrollHeight;
    this.#scrollTop = scroller.scrollTop;
  }

  /** Only a move upwards ends following: the end may also recede because messages were added. */
  #notePlace() {
    const { scrollHeight, scrollTop, clientHeight } = scroller;
    if (scrollHeight - scrollTop - clientHeight < NEAR_EDGE_PX) this.#following = newest.hidden = true;
    else if (scrollTop < this.#scrollTop) this.#following = false;
    this.#scrollTop = scrollTop;
  }

  async #loadEarlier() {
    const [first] = this.#messages;
    if (this.#loading || !first || !this.#fetchPage) return;
    this.#loading = true;
    const page = await this.#fetchPage(first.message_id).catch((error) =>
      refusedWith(error, 410) ? { messages: [], more: false } : undefined,
    );
    this.#loading = false;
    earlier.textContent = page ? "Earlier messages" : "Earlier messages did not load. Try again";
    if (!page || first !== this.#messages[0]) return;
    const fromEnd = scroller.scrollHeight - scroller.scrollTop;
    this.#prepend(page);
    scroller.scrollTop = scroller.scrollHeight - fromEnd;
  }

  /** @param {Page} page */
  #prepend({ messages, more }) {
    list.firstElementChild?.replaceWith(render(this.#messages[0], messages.at(-1), this.#me));
    list.prepend(...messages.map((message, index) => render(message, messages[index - 1], this.#me)));
    this.#messages.unshift(...messages);
    this.#showTop(more);
  }

  /** @param {boolean} more */
  #showTop(more) {
    earlier.hidden = !more;
    beginning.hidden = more;
    beginning.textContent = this.#messages.length > 0 ? "There are no earlier messages." : "No messages yet. Say hello.";
  }
}
