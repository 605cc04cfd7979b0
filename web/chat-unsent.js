/** Shows what the user has written in the open room that is not among its messages, and what can be done about it. */

import { keepingFocus } from "./chat-scroll.js";
import { byId, element } from "./dom.js";

/** @import { Composer } from "./chat-composer.js" */
/** @import { Log } from "./chat-log.js" */
/** @import { Outbox } from "./chat-outbox.js" */
/** @import { Text, Texts } from "./chat-texts.js" */
/** @typedef {{ key: string, status: string, content: string, note: string, after?: string, actions: Record<string, () => void> }} Item Its actions are by label. */

const list = byId("outbox", HTMLElement);

/** @param {Item} item */
function rowOf({ status, content, note, actions }) {
  const buttons = Object.entries(actions).map(([label, onclick]) => element("button", { className: "small", type: "button", onclick }, label));
  const text = element("p", { className: "content", dir: "auto" }, content);
  const row = element("div", { className: "message mine unsent" }, text, element("p", { className: "note" }, note), element("div", { className: "row" }, ...buttons));
  row.dataset.status = status;
  return row;
}

export class Unsent {
  #room;
  #parts;
  /** @type {Map<string, { item: Item, row: HTMLElement }>} */
  #shown = new Map();

  /**
   * @param {string} room
   * @param {{ texts: Texts, outbox: Outbox, composer: Composer, log: Log }} parts
   * @param {AbortSignal} signal
   */
  constructor(room, parts, signal) {
    this.#room = room;
    this.#parts = parts;
    for (const source of [parts.texts, parts.outbox]) source.addEventListener("change", () => this.#show(), { signal });
    signal.addEventListener("abort", () => list.replaceChildren());
    this.#show();
  }

  /**
   * For when the messages around the refused ones have changed.
   * @param {string} [from] A message's id, if only those that follow it can be out of place.
   */
  placeRefused(from = "") {
    for (const { item, row } of this.#shown.values()) {
      if (item.status === "refused" && (item.after ?? from) >= from) keepingFocus(() => this.#parts.log.place(row, item.after));
    }
  }

  /** A row that has not changed stays, with its focus and any click that is under way. */
  #show() {
    const { texts, outbox, composer, log } = this.#parts;
    const own = texts.list(this.#room).filter(({ id }) => id !== composer.draftId);
    /** @type {Item[]} */
    const items = [
      ...outbox.sent(this.#room).map(({ message_id: key, content }) => ({ key, status: "sent", content, note: "Sent", actions: {} })),
      ...own.filter(({ status }) => status !== "draft").map((text) => this.#itemOf(text)),
      ...own.filter(({ status }) => status === "draft").map((text) => this.#itemOf(text)),
    ];
    const wanted = new Map(items.map((item) => [item.key, item]));
    keepingFocus(() => {
      for (const [key, { item, row }] of this.#shown) {
        const now = wanted.get(key);
        if (now && now.note === item.note && now.content === item.content && now.after === item.after) continue;
        row.remove();
        this.#shown.delete(key);
      }
      let next = list.firstElementChild;
      for (const item of items) {
        const kept = this.#shown.get(item.key)?.row;
        const row = kept ?? rowOf(item);
        this.#shown.set(item.key, { item, row });
        if (row === next) next = row.nextElementSibling;
        else if (item.status !== "refused") list.insertBefore(row, next);
        else if (!kept) log.place(row, item.after);
      }
    });
  }

  /**
   * @param {Text} text
   * @returns {Item}
   */
  #itemOf(text) {
    const { texts, outbox, composer, log } = this.#parts;
    const { id: key, status, content, after } = text;
    const Retry = () => {
      outbox.send(this.#room, content, key);
      log.scroll.follow();
    };
    const Edit = () => {
      composer.take(text);
      composer.focus();
    };
    const Discard = () => texts.remove(key);
    if (status === "refused") return { key, status, content, after, note: `Not sent. ${text.refusal}`, actions: { Retry, Edit, Discard } };
    if (status === "draft") return { key, status, content, note: "A draft from another tab.", actions: { Edit, Discard } };
    // No Edit: a delayed message may be in the room already, and would then be there twice.
    const delay = outbox.delay(this.#room);
    return { key, status, content, note: delay ?? "Sending…", actions: delay ? { Discard } : {} };
  }
}
