/** Publishes what the form describes, once; and shows the curl command that does the same. */

import { explain, publish, publishUrl } from "./console-api.js";
import { confirmed } from "./console-dialog.js";
import { fields, fitFields, form, readDraft, strayWarning } from "./console-draft.js";
import { localTime, words } from "./console-format.js";
import { apiKey, may, scopeNote } from "./console-key.js";
import { randomName, revealed } from "./console-names.js";
import { box, redraw } from "./console-parts.js";
import { lookupLink } from "./console-query.js";
import { byId, copyOnClick, onSubmit } from "./dom.js";
import { RamenError } from "./ramen.js";

/** @import { Draft } from "./console-draft.js" */
/** @typedef {{ key: string, startedMs: number }} Attempt */

/** The gateway keeps an idempotency key for 5 minutes, and a request may take a while to get there. */
const SAFE_RETRY_MS = 4 * 60_000;
/** The same content is one press within this time, as from a bouncing or held key. */
const SAME_PRESS_MS = 600;

const button = byId("publish-button", HTMLButtonElement);
const problem = byId("publish-problem", HTMLElement);
const result = byId("publish-result", HTMLElement);
const curl = byId("curl", HTMLElement);

/** @type {Map<string, Attempt>} Those that may or may not have been published, by their body with no key. */
const unsettled = new Map();
/** @type {Set<string>} The ids that came back for keys of the operator's own. */
const keyedIds = new Set();
let lastPress = { content: "", timeMs: 0 };
let isBusy = false;

/** @param {string} text */
const shellQuoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/**
 * The API key is left to a variable, so that the command can be shown and passed on.
 * @param {Draft} draft
 */
function curlCommand(draft) {
  const authorization = apiKey() ? [`-H "Authorization: Bearer $RAMEN_API_KEY"`] : [];
  const body = draft.body(unsettled.get(draft.body())?.key);
  return [`curl ${shellQuoted(publishUrl.href)}`, ...authorization, `-d ${shellQuoted(body)}`].join(" \\\n  ");
}

export function showPublish() {
  fitFields();
  const draft = readDraft();
  curl.textContent = draft ? curlCommand(draft) : "# The data is not JSON.";
  fields.data.setCustomValidity(draft ? "" : 'The data must be one JSON value, such as {"fare":12.50} or "hello".');
  redraw(byId("publish-warning", HTMLElement), strayWarning());
  redraw(byId("publish-scope", HTMLElement), scopeNote("publish", "Publishing"));
  button.disabled = !may("publish");
  // Unlike `disabled`, this leaves the focus on the button.
  button.ariaDisabled = String(isBusy);
}

/** @param {string} user */
export function addressForm(user) {
  fields.kind.value = "user";
  fields.recipient.value = user;
  fields.device.value = fields.app.value = "";
  showPublish();
  fields.data.focus();
}

/**
 * Asks first if no idempotency key can make the retry safe.
 * @param {Draft} draft
 * @param {Attempt} earlier
 */
async function mayRetry({ isVolatile }, { startedMs }) {
  if (!isVolatile && Date.now() - startedMs < SAFE_RETRY_MS) return true;
  const why = isVolatile ? "A volatile message takes no idempotency key" : "The gateway keeps an idempotency key for only 5 minutes";
  const effects = [words`The try at ${localTime(startedMs)} may have worked. ${why}, so the message may arrive twice.`];
  return confirmed({ title: words`Publish it again?`, effects, verb: "Publish again" });
}

/**
 * @param {Draft} draft
 * @param {string} id
 */
function acceptance({ recipient, isVolatile, hasOwnKey }, id) {
  if (isVolatile) return words`Accepted as ${box("code", "", id)}. A volatile message has no fate to look up.`;
  const start = keyedIds.has(id) ? "Nothing new was published: that idempotency key was used for" : "Accepted as";
  if (hasOwnKey) keyedIds.add(id);
  return words`${start} ${box("code", "", id)}. ${lookupLink({ ...recipient, id }, "See its fate")}`;
}

/** @param {Draft} draft */
async function send(draft) {
  const content = draft.body();
  const earlier = unsettled.get(content);
  if (earlier && !(await mayRetry(draft, earlier))) return;
  const attempt = earlier ?? { key: `console-${randomName(16)}`, startedMs: Date.now() };
  problem.textContent = "";
  result.textContent = "Publishing…";
  try {
    result.replaceChildren(...acceptance(draft, (await publish(draft.body(attempt.key))).id));
    unsettled.delete(content);
  } catch (error) {
    const { permanent, code, status } = RamenError.wrap(error);
    const isRefusal = permanent || (status === 429 && code !== "http_error");
    // A refusal says nothing of an earlier try.
    if (!isRefusal) unsettled.set(content, attempt);
    const retry = draft.isVolatile ? "" : " Press Publish again: a prompt retry cannot publish it twice.";
    const cause = revealed(explain(error));
    result.textContent = "";
    problem.replaceChildren(...(isRefusal ? words`Refused: ${cause}` : words`It may or may not have been published: ${cause}.${retry}`));
    lastPress.content = "";
  }
}

async function submit() {
  const draft = readDraft();
  if (!draft) return;
  const press = { content: draft.body(), timeMs: performance.now() };
  const isSamePress = press.content === lastPress.content && press.timeMs - lastPress.timeMs < SAME_PRESS_MS;
  if (isBusy && press.content !== lastPress.content) return;
  lastPress = press;
  if (isBusy || isSamePress) return;
  isBusy = true;
  showPublish();
  await send(draft);
  isBusy = false;
  showPublish();
}

export function startPublish() {
  form.addEventListener("input", showPublish);
  // The answer to a double click's first half may come before its second.
  button.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
  onSubmit(form, submit);
  copyOnClick(byId("copy-curl", HTMLButtonElement), () => curl.textContent ?? "");
}
