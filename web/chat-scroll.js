/** The reader's place in the conversation: kept at the end until they scroll up, and then kept where it is. */

import { counted } from "./chat-words.js";
import { byId } from "./dom.js";

const NEAR_EDGE_PX = 60;

export const scroller = byId("scroller", HTMLElement);
const newest = byId("newest", HTMLButtonElement);

/**
 * Makes a change that may remove, move or hide what has the focus, which then goes to the conversation.
 * @param {() => void} change
 */
export function keepingFocus(change) {
  const focused = document.activeElement;
  change();
  if (!(focused instanceof HTMLElement) || focused === document.body) return;
  if (!focused.checkVisibility()) scroller.focus();
  else if (document.activeElement === document.body) focused.focus({ preventScroll: true });
}

export class Scroll {
  /** Whether the reader is at the end, and so is kept there. */
  following = true;
  #scrollTop = 0;
  #missed = 0;

  /**
   * @param {{ onTop: () => void, onMove: () => void }} listener `onMove`: other messages may be in view.
   * @param {AbortSignal} signal
   */
  constructor({ onTop, onMove }, signal) {
    const onscroll = () => {
      this.#notePlace();
      if (scroller.scrollTop < NEAR_EDGE_PX) onTop();
      onMove();
    };
    scroller.addEventListener("scroll", onscroll, { signal });
    newest.addEventListener("click", () => this.follow(), { signal });
    // Covers new messages, the outbox, a growing composer and a phone's keyboard alike.
    const observer = new ResizeObserver(() => {
      this.#notePlace();
      if (this.following) this.follow();
      onMove();
    });
    for (const box of [scroller, ...scroller.children]) observer.observe(box);
    // When rows go, the browser pulls the position back. More may come before it says so, and it would look like a move upwards.
    const removals = new MutationObserver((changes) => {
      if (!this.following || !changes.some(({ removedNodes }) => removedNodes[0] instanceof Element)) return;
      this.#scrollTop = Math.min(this.#scrollTop, scroller.scrollHeight - scroller.clientHeight - 1);
    });
    removals.observe(scroller, { childList: true, subtree: true });
    signal.addEventListener("abort", () => [observer, removals].forEach((each) => each.disconnect()));
    this.follow();
  }

  /** Goes to the end, and stays there until the reader scrolls up. */
  follow() {
    this.#setFollowing(true);
    scroller.scrollTop = scroller.scrollHeight;
    this.#scrollTop = scroller.scrollTop;
  }

  noteNewMessage() {
    this.#missed++;
    this.#setFollowing(this.following);
  }

  /**
   * Makes a change above the reader, without moving what they see.
   * @param {() => void} change
   */
  holding(change) {
    const fromEnd = scroller.scrollHeight - scroller.scrollTop;
    change();
    scroller.scrollTop = scroller.scrollHeight - fromEnd;
    this.#scrollTop = scroller.scrollTop;
  }

  /** Only a move upwards ends following: the end may also recede because messages were added. */
  #notePlace() {
    const { scrollHeight, scrollTop, clientHeight } = scroller;
    if (scrollHeight - scrollTop - clientHeight < NEAR_EDGE_PX) this.#setFollowing(true);
    else if (scrollTop < this.#scrollTop) this.#setFollowing(false);
    this.#scrollTop = scrollTop;
  }

  /** @param {boolean} following */
  #setFollowing(following) {
    this.following = following;
    if (following) this.#missed = 0;
    if (following && document.activeElement === newest) scroller.focus();
    newest.hidden = following;
    newest.textContent = `${this.#missed > 0 ? counted(this.#missed, "new message") : "Newest message"} ↓`;
  }
}
