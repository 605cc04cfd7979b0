/** Asks before something that cannot be undone. */

import { explain } from "./console-api.js";
import { revealed } from "./console-names.js";
import { box } from "./console-parts.js";
import { byId } from "./dom.js";

/** @import { Words } from "./console-format.js" */
/**
 * @typedef {object} Question
 * @property {Words} title
 * @property {Words[]} effects
 * @property {string} verb The label of the button that agrees.
 * @property {() => Promise<unknown>} [act] Its failure is shown in the dialog, which stays open for another try.
 */

const dialog = byId("confirm", HTMLDialogElement);
const agree = byId("confirm-agree", HTMLButtonElement);
const cancel = byId("confirm-cancel", HTMLButtonElement);
const problem = byId("confirm-problem", HTMLElement);

/**
 * Resolves with whether it was agreed to, and done.
 * @param {Question} question
 * @returns {Promise<boolean>}
 */
export function confirmed({ title, effects, verb, act }) {
  byId("confirm-title", HTMLElement).replaceChildren(...title);
  byId("confirm-effects", HTMLElement).replaceChildren(...effects.map((effect) => box("p", "", effect)));
  agree.textContent = verb;
  problem.textContent = "";
  dialog.showModal();
  return new Promise((resolve) => {
    let isBusy = false;
    /** @param {boolean} busy Unlike `disabled`, this leaves the focus where it is. */
    const setBusy = (busy) => (agree.ariaDisabled = cancel.ariaDisabled = String((isBusy = busy)));
    cancel.onclick = () => isBusy || dialog.close();
    dialog.oncancel = (event) => !isBusy || event.preventDefault();
    dialog.onclose = () => isBusy || dialog.open || resolve(false);
    agree.onclick = async ({ detail: clicks }) => {
      // The second click of a double one may land here, though it was meant for the button that opened the dialog.
      if (isBusy || clicks > 1) return;
      setBusy(true);
      problem.textContent = "";
      try {
        await act?.();
        resolve(true);
        dialog.close();
      } catch (error) {
        // A second Escape closes a dialog whatever it wants.
        if (!dialog.open) dialog.showModal();
        problem.replaceChildren(`${verb} failed: `, ...revealed(explain(error)));
      } finally {
        setBusy(false);
      }
    };
  });
}

export const closeDialog = () => dialog.close();
