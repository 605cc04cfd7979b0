/** The console page: asks for the API key if the gateway wants one, then keeps the live parts fresh. */

import { explain, fetchKey, isKeyRefused } from "./console-api.js";
import { refreshBusiest } from "./console-busiest.js";
import { closeDialog } from "./console-dialog.js";
import { noteFailure, refreshHealth, showHealth } from "./console-health.js";
import { apiKey, areScopesDue, setApiKey, setScopes } from "./console-key.js";
import { clearLookup, lookUp, startLookup } from "./console-lookup.js";
import { refreshPractice, showPractice, startPractice, stopPractice } from "./console-practice.js";
import { showPublish, startPublish } from "./console-publish.js";
import { byId, onSubmit } from "./dom.js";

const REFRESH_MS = 1000;
/** They are counted over a minute. */
const BUSIEST_REFRESH_MS = 5000;

const signIn = byId("sign-in", HTMLFormElement);
const keyInput = byId("key", HTMLInputElement);
const signOut = byId("sign-out", HTMLButtonElement);
const panels = byId("console", HTMLElement);

/** Each has its own turn, so that a slow or failing one holds up no other. */
const liveParts = [
  { refresh: showHealth },
  { refresh: () => refreshHealth().catch((error) => isKeyRefused(error) || noteFailure(error)) },
  { refresh: refreshBusiest, pauseMs: BUSIEST_REFRESH_MS },
  { refresh: refreshPractice },
];

/** Shows each part as the key's scopes allow. */
function showConsole() {
  const isOpening = panels.hidden;
  panels.hidden = false;
  signOut.hidden = !apiKey();
  for (const { refresh } of liveParts) void refresh();
  showPublish();
  showPractice();
  void lookUp();
  if (isOpening) byId(location.hash ? "lookup-answer" : "lookup-user", HTMLElement).focus({ preventScroll: true });
}

/**
 * Resolves once a key has been entered.
 * @param {unknown} refusal
 * @returns {Promise<unknown>}
 */
function askForKey(refusal) {
  byId("sign-in-problem", HTMLElement).textContent = apiKey() ? `The key was refused: ${explain(refusal)}` : "";
  setApiKey("");
  // The next key may be someone else's, with other scopes.
  clearLookup();
  closeDialog();
  void stopPractice();
  panels.hidden = true;
  signIn.hidden = false;
  keyInput.focus();
  return new Promise((resolve) => signIn.addEventListener("submit", resolve, { once: true }));
}

/** @returns {Promise<void>} */
async function checkKey() {
  try {
    if (setScopes((await fetchKey()).scopes)) showConsole();
  } catch (error) {
    if (isKeyRefused(error)) return askForKey(error).then(checkKey);
    if (panels.hidden) showConsole();
    noteFailure(error);
  }
}

/** @param {() => unknown} refresh */
async function keepFresh(refresh, pauseMs = REFRESH_MS) {
  for (;;) {
    await refresh();
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
  }
}

onSubmit(signIn, () => {
  setApiKey(keyInput.value.trim());
  signIn.reset();
  signIn.hidden = true;
});
signOut.addEventListener("click", () => {
  setApiKey("");
  location.reload();
});
// A hidden tab's timers run late, so what it last showed may be old.
document.addEventListener("visibilitychange", showHealth);
startPublish();
startPractice();
startLookup();
void keepFresh(() => areScopesDue() && checkKey());
for (const { refresh, pauseMs } of liveParts) void keepFresh(() => panels.hidden || refresh(), pauseMs);
