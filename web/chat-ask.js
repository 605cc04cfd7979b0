/** Asks the user a question in a dialog. */

import { element } from "./dom.js";

/**
 * Answers the label of the button that was chosen. For Cancel, which has the focus, and for Escape, it answers "".
 * @param {string} question
 * @param {Node[]} details
 * @param {string[]} choices
 * @param {AbortSignal} signal Cancels it.
 * @returns {Promise<string>}
 */
export function ask(question, details, choices, signal) {
  const buttons = choices.map((label) => element("button", { type: "button", onclick: () => dialog.close(label) }, label));
  const cancel = () => dialog.close();
  const row = element("div", { className: "row" }, ...buttons, element("button", { type: "button", autofocus: true, onclick: cancel }, "Cancel"));
  const dialog = element("dialog", { className: "card", ariaLabel: question }, element("div", { className: "stack" }, element("h2", {}, question), ...details, row));
  signal.addEventListener("abort", cancel);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      signal.removeEventListener("abort", cancel);
      dialog.remove();
      resolve(dialog.returnValue);
    };
  });
}
