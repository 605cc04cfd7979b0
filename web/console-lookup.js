/** The look-up's form, and the place where its finding is shown. */

import { refusedWith } from "./api.js";
import { actions } from "./console-actions.js";
import { explain } from "./console-api.js";
import { localTime, whole, words } from "./console-format.js";
import { may, scopeNote } from "./console-key.js";
import { findMessage } from "./console-message.js";
import { revealed } from "./console-names.js";
import { hint, redraw, verdictLine } from "./console-parts.js";
import { currentQuery, fragmentOf } from "./console-query.js";
import { otherSpellings } from "./console-spellings.js";
import { findSubscription } from "./console-subscription.js";
import { findTopic } from "./console-topic.js";
import { findUser } from "./console-user.js";
import { byId, onSubmit } from "./dom.js";

/** @import { Words } from "./console-format.js" */
/** @import { Finding } from "./console-parts.js" */
/** @import { Query } from "./console-query.js" */
/** @import { Progress } from "./console-user.js" */

const form = byId("lookup-form", HTMLFormElement);
const inputs = /** @type {const} */ (["user", "id", "topic"]).map((field) => ({ field, input: byId(`lookup-${field}`, HTMLInputElement) }));
const answer = byId("lookup-answer", HTMLElement);
const details = byId("lookup-details", HTMLElement);

/** Counts look-ups, so that a slow answer cannot replace a later one. */
let latest = 0;

/**
 * @param {Query} query
 * @param {Progress} progress
 * @returns {Promise<Finding>}
 */
async function find(query, progress) {
  const { user, id, topic = "", after } = query;
  try {
    if (id) return await findMessage(id, query);
    if (user && !topic) return await findUser(user, progress);
    if (!may("inspect")) return { verdict: { tone: "unsure", text: [scopeNote("inspect", "Looking up a topic")] }, parts: [] };
    return await (user ? findSubscription(user, topic) : findTopic(topic, after));
  } catch (error) {
    // Another spelling may help if the name was refused, but not if the gateway is failing.
    const names = refusedWith(error, 400) ? query : {};
    return { verdict: { tone: "bad", text: words`The look-up failed: ${revealed(explain(error))}` }, parts: [], names };
  }
}

/**
 * Shows what the URL asks for.
 * @param {Words} [report] What the operator has just done.
 */
export async function lookUp(report) {
  const query = currentQuery();
  const hadFocus = details.contains(document.activeElement) || answer.contains(document.activeElement);
  clearLookup();
  const turn = latest;
  if (hadFocus) answer.focus();
  redraw(byId("lookup-scope", HTMLElement), scopeNote("inspect", "Most of the look-up"));
  for (const { field, input } of inputs) input.value = query[field] ?? "";
  if (!inputs.some(({ field }) => query[field])) return;

  const done = report ? [verdictLine({ tone: "good", text: report })] : [];
  answer.append(...done, hint("Looking…"));
  /** @type {Progress} */
  const progress = (count) => {
    if (turn === latest) details.replaceChildren(hint(`Read ${whole(count)} messages so far.`));
    return turn === latest;
  };
  const { verdict, parts, names = query } = await find(query, progress);
  if (turn !== latest) return;
  const spellings = may("inspect")
    ? await otherSpellings(names).catch((error) => [hint(`Other spellings could not be tried: ${explain(error)}`)])
    : [];
  if (turn !== latest) return;
  answer.replaceChildren(...done, verdictLine(verdict), ...spellings);
  details.replaceChildren(...parts, hint(`As of ${localTime(Date.now())}. Look up again to refresh.`));
  if (form.contains(document.activeElement) || answer === document.activeElement) answer.scrollIntoView({ block: "nearest" });
}

/** Takes away what was found, and ignores any answer still to come. */
export function clearLookup() {
  latest++;
  answer.replaceChildren();
  details.replaceChildren();
}

/**
 * The link or button that led here may be far away, or gone.
 * @param {Words} [report]
 */
function goToLookup(report) {
  void lookUp(report);
  if (form.contains(document.activeElement)) return;
  answer.focus({ preventScroll: true });
  form.scrollIntoView({ block: "nearest" });
}

function submit() {
  const fragment = fragmentOf(Object.fromEntries(inputs.map(({ field, input }) => [field, input.value.trim() && input.value])));
  if (fragment !== (location.hash || "#")) history.pushState(null, "", fragment);
  void lookUp();
  if (fragment === "#") answer.append(hint("Give a user, a message's id or a topic."));
}

export function startLookup() {
  // What was scrolled to is made afresh, so Back goes to the look-up's top.
  history.scrollRestoration = "manual";
  onSubmit(form, submit);
  addEventListener("hashchange", () => goToLookup());
  // A link to the present look-up changes no fragment.
  addEventListener("click", ({ target }) => target instanceof Element && target.closest("a")?.href === location.href && goToLookup());
  actions.addEventListener("done", (event) => goToLookup(/** @type {CustomEvent<Words>} */ (event).detail));
}
