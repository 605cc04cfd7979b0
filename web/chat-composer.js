/** The box in which a message is written, and its draft. Each tab has a draft of its own. */

import { load, save, storageKey } from "./chat-storage.js";
import { newId } from "./chat-texts.js";
import { byId } from "./dom.js";

/** @import { Text, Texts } from "./chat-texts.js" */

/** Tells a page its tab's draft after the browser has ended the last page with no warning, as phones do. */
const OWN_DRAFT_KEY = storageKey("draft");

const form = byId("composer", HTMLFormElement);
const input = byId("content", HTMLTextAreaElement);
const unsavedNotice = byId("unsaved", HTMLElement);

/** @param {string} text */
function show(text) {
  input.value = text;
  fit();
}

function fit() {
  // If the form shrank while the text is measured, the conversation would scroll back.
  form.style.minHeight = `${form.offsetHeight}px`;
  input.style.height = "auto";
  if (input.value) input.style.height = `${input.scrollHeight + 2}px`;
  form.style.minHeight = "";
}

export class Composer {
  /** New for each composer, so that two tabs which take up one draft do not then share it. */
  draftId = newId();
  #room;
  #texts;

  /**
   * @param {string} room
   * @param {Texts} texts
   * @param {{ onSend: (content: string) => void, onTyping: () => void }} listener
   * @param {AbortSignal} signal
   */
  constructor(room, texts, { onSend, onTyping }, signal) {
    this.#room = room;
    this.#texts = texts;
    form.hidden = false;
    const drafts = texts.list(room).filter(({ status }) => status === "draft");
    const ownId = load("sessionStorage", OWN_DRAFT_KEY);
    const draft = drafts.find(({ id }) => id === ownId) ?? drafts.filter(({ left }) => left).at(-1);
    save("sessionStorage", OWN_DRAFT_KEY, this.draftId);
    show("");
    if (draft) this.take(draft);

    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      input.focus();
      if (!input.value.trim()) return;
      onSend(input.value.trim());
      show("");
      this.#keep();
    };
    const onkeydown = (/** @type {KeyboardEvent} */ event) => {
      // Enter that ends a composition is the input method's. Safari marks it only by the key code 229.
      if (event.key === "Enter" && !event.shiftKey && !event.isComposing && event.keyCode !== 229) onsubmit(event);
    };
    const oninput = () => {
      fit();
      this.#keep();
      if (input.value) onTyping();
    };
    const warn = () => (unsavedNotice.hidden = !texts.atRisk);
    form.addEventListener("submit", onsubmit, { signal });
    input.addEventListener("keydown", onkeydown, { signal });
    input.addEventListener("input", oninput, { signal });
    texts.addEventListener("change", warn, { signal });
    // The user has moved the draft to another tab, or discarded it there.
    addEventListener("storage", ({ key }) => key?.endsWith(this.draftId) && !texts.get(this.draftId) && show(""), { signal });
    signal.addEventListener("abort", () => {
      texts.update(this.draftId, { left: true });
      show("");
    });
    warn();
  }

  focus() {
    input.focus();
  }

  /**
   * Moves a text here, ahead of whatever is being written.
   * @param {Text} text
   */
  take({ id, content }) {
    form.hidden = false;
    show([content, input.value].filter(Boolean).join("\n"));
    this.#keep();
    this.#texts.remove(id);
  }

  /** For a room in which nothing can be posted. What has been written stays in reach. */
  hideIfEmpty() {
    form.hidden = !input.value;
  }

  #keep() {
    if (input.value.trim()) this.#texts.add({ id: this.draftId, status: "draft", room: this.#room, content: input.value });
    else this.#texts.remove(this.draftId);
  }
}
