/** The console page: asks for the API key if the gateway wants one, then keeps the live parts fresh. */

import { refusedWith } from "./api.js";
import { apiKey, explain, fetchMetrics, lacksScope, setApiKey } from "./console-api.js";
import { clearLookup, startLookup } from "./console-lookup.js";
import { Metrics } from "./console-metrics.js";
import { refreshPractice, startPractice, stopPractice } from "./console-practice.js";
import { showCurl, startPublish } from "./console-publish.js";
import { showTraffic } from "./console-traffic.js";
import { byId, onSubmit } from "./dom.js";
import { RamenError } from "./ramen.js";

const REFRESH_MS = 1000;

const signIn = byId("sign-in", HTMLFormElement);
const keyInput = byId("key", HTMLInputElement);
const signOut = byId("sign-out", HTMLButtonElement);
const panels = byId("console", HTMLElement);

/**
 * @param {"open" | "waiting"} state
 * @param {string} text
 */
function showConsole(state, text) {
  const label = byId("gateway-state", HTMLElement);
  label.dataset.state = state;
  // A screen reader would repeat the same words each time that they were set.
  if (label.textContent !== text) label.textContent = text;
  if (!panels.hidden) return;
  panels.hidden = false;
  signOut.hidden = !apiKey();
  showCurl();
}

/**
 * Resolves once a key has been entered.
 * @param {RamenError} refusal
 * @returns {Promise<unknown>}
 */
function askForKey(refusal) {
  byId("sign-in-problem", HTMLElement).textContent = apiKey() ? `The key was refused: ${refusal.message}` : "";
  setApiKey("");
  // The next key may be someone else's, with other scopes.
  clearLookup();
  void stopPractice();
  panels.hidden = true;
  signIn.hidden = false;
  keyInput.focus();
  return new Promise((resolve) => signIn.addEventListener("submit", resolve, { once: true }));
}

/** @param {string} problem Why the figures are not shown, or empty if they are. */
function showTrafficProblem(problem) {
  const note = byId("traffic-problem", HTMLElement);
  if (note.textContent !== problem) note.textContent = problem;
  byId("totals", HTMLElement).hidden = byId("charts", HTMLElement).hidden = problem !== "";
}

async function refreshTraffic() {
  try {
    const metrics = new Metrics(await fetchMetrics(), performance.now());
    if (metrics.empty) throw new RamenError("network", "the answer is not the gateway's");
    if (metrics.value("ramen_ready") === 0) showConsole("waiting", "Not ready");
    else showConsole("open", "Ready");
    showTrafficProblem("");
    showTraffic(metrics);
  } catch (error) {
    if (!lacksScope(error)) throw error;
    showConsole("open", "Answering");
    showTrafficProblem(`No totals or charts. ${explain(error)}`);
  }
}

async function refresh() {
  try {
    await refreshTraffic();
    await refreshPractice();
  } catch (error) {
    if (refusedWith(error, 401) || refusedWith(error, 403)) return askForKey(RamenError.wrap(error));
    showConsole("waiting", "Not answering");
    showTraffic(new Metrics("", performance.now()));
  }
  return new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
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
startPublish();
startPractice();
startLookup();
for (;;) await refresh();
