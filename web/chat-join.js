/** The form that asks who is there. */

import { readLink, roomName } from "./chat-address.js";
import { isolated } from "./chat-words.js";
import { byId, onSubmit } from "./dom.js";
import { tokenUser } from "./ramen.js";

/** @import { Member } from "./chat-api.js" */

const form = byId("join", HTMLFormElement);
const tokenInput = byId("token", HTMLInputElement);
const nameInput = byId("name", HTMLInputElement);
const roomInput = byId("room", HTMLInputElement);
const tokenField = byId("token-field", HTMLElement);
const nameField = byId("name-field", HTMLElement);
const problemLine = byId("join-problem", HTMLElement);
const back = byId("join-back", HTMLButtonElement);

/** A JWT names its own user. Only an API key, or a gateway with no keys, needs a name. */
function fitNameToToken() {
  const { token } = readLink(tokenInput.value);
  nameField.hidden = !tokenField.hidden && (!token || token.startsWith("eyJ"));
}

/** @param {boolean} needed */
function askForToken(needed) {
  tokenField.hidden = !needed;
  byId("join-hint", HTMLElement).textContent = needed
    ? "This chat is by invitation. Open your personal link, or paste it here."
    : "Pick a name and a room. A room exists as soon as someone writes in it.";
  fitNameToToken();
}

/** @param {{ onJoin: (member: Member, room: string) => void, onBack: () => void }} listener */
export function watchJoinForm({ onJoin, onBack }) {
  tokenInput.addEventListener("input", () => {
    roomInput.value = readLink(tokenInput.value).room || roomInput.value;
    fitNameToToken();
  });
  back.addEventListener("click", onBack);
  onSubmit(form, () => {
    const { token } = readLink(tokenInput.value);
    const user = tokenUser(token) ?? (nameField.hidden ? "" : nameInput.value.trim().normalize("NFC"));
    problemLine.textContent = "";
    onJoin({ user, token }, roomName(roomInput.value));
  });
}

/**
 * Shows the form, or updates it.
 * @param {object} state
 * @param {string} state.room
 * @param {boolean} state.needsToken
 * @param {string} [state.token] One that is still of use, for want of a name or a connection.
 * @param {string} [state.problem]
 * @param {string} [state.signedIn] The user whom this tab can go back to.
 */
export function showJoinForm({ room, needsToken, token = "", problem = "", signedIn }) {
  if (form.hidden) roomInput.value = room;
  form.hidden = false;
  tokenInput.value = token;
  askForToken(needsToken);
  problemLine.textContent = problem;
  back.hidden = !signedIn;
  back.textContent = signedIn ? `Go back as ${isolated(signedIn)}` : "";
  (needsToken && (!token || nameField.hidden) ? tokenInput : nameInput).focus();
}

/** Empties it too, so that no token stays in the page. */
export function hideJoinForm() {
  form.reset();
  form.hidden = true;
  back.textContent = problemLine.textContent = "";
}
