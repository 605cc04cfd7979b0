/** The open room: wires its link to the log, the composer and the people, and says how the link is doing. */

import { refusedWith } from "./api.js";
import { ask } from "./chat-ask.js";
import { Composer } from "./chat-composer.js";
import { Log } from "./chat-log.js";
import { People, TYPING_INTERVAL_MS } from "./chat-people.js";
import { ReadMark } from "./chat-read-mark.js";
import { Room } from "./chat-room.js";
import { keepingFocus, scroller } from "./chat-scroll.js";
import { Unsent } from "./chat-unsent.js";
import { UNREACHABLE, whyNoRoom, whyNotDeleted, whySignedOut } from "./chat-words.js";
import { byId, element } from "./dom.js";
import { RamenError } from "./ramen.js";

/** @import { ChatMessage } from "./chat-api.js" */
/** @import { Page } from "./chat-room.js" */
/** @import { Frame } from "./chat-socket.js" */
/** @import { Visit } from "./chat-visit.js" */

const STATE_LABELS = { connecting: "Connecting…", open: "Connected", waiting: "Reconnecting…", closed: "Not connected" };

const stateLabel = byId("state", HTMLElement);
const noticeAction = byId("notice-action", HTMLButtonElement);

/** @param {keyof typeof STATE_LABELS} state */
function showState(state) {
  if (stateLabel.dataset.state === state) return;
  stateLabel.dataset.state = state;
  stateLabel.textContent = STATE_LABELS[state];
}

/**
 * @param {string} text Empty for none.
 * @param {string} [label]
 * @param {() => void} [action]
 */
function showNotice(text, label = "", action) {
  const line = byId("notice-text", HTMLElement);
  keepingFocus(() => {
    byId("notice", HTMLElement).hidden = !text;
    if (line.textContent !== text) line.textContent = text;
    Object.assign(noticeAction, { hidden: !action, textContent: label, onclick: action ?? null });
  });
}

/**
 * @param {string} name
 * @param {Visit} visit
 * @param {AbortSignal} signal Closes it.
 */
export function openConversation(name, visit, signal) {
  const { api, texts, outbox, rooms } = visit;
  let toldTypingAt = -Infinity;
  showState("connecting");
  showNotice("");

  const people = new People(api, name, signal);
  const mark = new ReadMark(api, name, { newlyReached: () => log.newlyReached(), onUnread: (count) => rooms.setUnread(name, count) }, signal);
  /** @type {Log} */
  const log = new Log(
    api.user,
    { fetchPage: (before) => room.page(before), onDelete: confirmDelete, onPage: () => unsent.placeRefused(), onMove: () => mark.update() },
    signal,
  );
  const composer = new Composer(name, texts, { onSend, onTyping }, signal);
  /** @type {Unsent} */
  const unsent = new Unsent(name, { texts, outbox, composer, log }, signal);
  const room = new Room(api, name, { onHistory, onMessage, onEvent, onState, onRefused }, signal);
  // A phone's keyboard would cover what there is to read.
  (matchMedia("(pointer: coarse)").matches ? scroller : composer).focus();

  /** @param {string} content */
  function onSend(content) {
    outbox.send(name, content);
    log.scroll.follow();
    toldTypingAt = -Infinity;
  }

  function onTyping() {
    if (performance.now() - toldTypingAt < TYPING_INTERVAL_MS) return;
    toldTypingAt = performance.now();
    room.tellTyping();
  }

  /** @param {Page} page */
  function onHistory(page) {
    log.reset(page);
    // What the page lacks has been deleted, or is about to come.
    outbox.forgetSent(name, () => true);
    outbox.saw(name, page.messages);
    rooms.remember(name);
    mark.update();
  }

  /** @param {ChatMessage} message */
  function onMessage(message) {
    log.append(message);
    unsent.placeRefused(message.message_id);
    outbox.saw(name, [message]);
    people.stopTyping(message.username);
    showNotice("");
    mark.update();
  }

  /** @param {Frame} frame */
  function onEvent(frame) {
    people.take(frame);
    if (frame.deleted?.message_id) remove(frame.deleted.message_id);
    if (!frame.deleted?.room) return;
    onHistory({ messages: [], more: false });
    showNotice("This room and its messages were deleted. A new message starts it afresh.");
  }

  /** @param {"open" | "waiting"} state */
  function onState(state) {
    if (state === "open") {
      showNotice("");
      outbox.retryNow();
      void people.read();
    } else {
      // A break that the first try mends needs no more than the label.
      if (stateLabel.dataset.state !== "open") showNotice(UNREACHABLE);
      people.forget();
    }
    showState(state);
  }

  /** @param {RamenError} error */
  function onRefused(error) {
    showState("closed");
    people.forget();
    if (error.status === 401) return showNotice(whySignedOut(error), "Sign in again", visit.signInAgain);
    keepingFocus(() => composer.hideIfEmpty());
    showNotice(whyNoRoom(error, name), "Try again", error.status === 403 ? () => visit.open(name) : undefined);
  }

  /** @param {string} id */
  function remove(id) {
    log.remove(id);
    outbox.forgetSent(name, (each) => each === id);
  }

  /** @param {ChatMessage} message */
  async function confirmDelete({ message_id: id, content }) {
    const quote = element("blockquote", { dir: "auto" }, content);
    let note = element("p", { className: "hint" }, "It is deleted for everyone, and cannot be brought back.");
    while (await ask("Delete this message?", [quote, note], ["Delete"], signal)) {
      const error = await api.delete(name, id).catch(RamenError.wrap);
      if (signal.aborted) return;
      if (!error || refusedWith(error, 404)) return remove(id);
      note = element("p", { className: "problem", role: "alert" }, `It was not deleted. ${whyNotDeleted(error)}`);
    }
  }
}
