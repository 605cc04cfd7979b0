/** The row of one posted message. */

import { element } from "./dom.js";

/** @import { ChatMessage } from "./chat-api.js" */

const RUN_PAUSE_MS = 5 * 60_000;
const HUES = 5;

const dayFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "full" });
const timeFormat = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });

/** @param {string} name */
const hueOf = (name) => [...name].reduce((sum, letter) => sum + letter.charCodeAt(0), 0) % HUES;

export class MessageRow {
  #day;

  /**
   * @param {ChatMessage} message
   * @param {(() => void) | undefined} onDelete Given for the user's own messages.
   */
  constructor({ message_id: id, username, display_name: displayName, content, created_at: createdAt }, onDelete) {
    this.id = id;
    this.username = username;
    this.time = new Date(`${createdAt.replace(" ", "T")}Z`);
    this.#day = element("p", { className: "day" }, dayFormat.format(this.time));
    const title = "Delete this message. The up and down arrows go to your others.";
    this.deleteButton = onDelete && element("button", { className: "small delete", type: "button", tabIndex: -1, title, onclick: onDelete }, "Delete");
    const byline = element(
      "p",
      { className: "byline" },
      element("bdi", { className: `author clipped hue-${hueOf(username)}` }, displayName ?? username),
      // Display names are not unique.
      displayName ? element("bdi", { className: "clipped" }, username) : "",
      element("time", { dateTime: this.time.toISOString() }, timeFormat.format(this.time)),
    );
    const bubble = element("div", { className: "bubble" }, element("p", { className: "content", dir: "auto" }, content), this.deleteButton ?? "");
    this.box = element("div", { className: onDelete ? "message posted mine" : "message posted" }, this.#day, byline, bubble);
  }

  /**
   * Shows the day and the author, unless the row above has.
   * @param {MessageRow | undefined} previous
   */
  follow(previous) {
    const sameDay = previous?.time.toDateString() === this.time.toDateString();
    this.#day.hidden = sameDay;
    this.box.classList.toggle("continued", sameDay && previous?.username === this.username && +this.time - +previous.time < RUN_PAUSE_MS);
  }
}
