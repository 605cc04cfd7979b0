/** The publish form, and the curl command that does the same. */

import { apiKey, explain, publish, publishUrl } from "./console-api.js";
import { byId, copyOnClick, onSubmit } from "./dom.js";

const form = byId("publish", HTMLFormElement);
const fields = /** @type {Record<string, HTMLInputElement>} */ (/** @type {unknown} */ (form.elements));
const problem = byId("publish-problem", HTMLElement);
const result = byId("publish-result", HTMLElement);
const curl = byId("curl", HTMLElement);

/** @param {string} text */
const shellQuoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/** Throws if the data is not one JSON value. It is spliced in as typed, as parsing would round its numbers. */
function requestBody() {
  const data = fields.data.value.trim();
  JSON.parse(data);
  const envelope = JSON.stringify({
    [fields.kind.value]: fields.recipient.value,
    device: (!fields.device.disabled && fields.device.value) || undefined,
    type: fields.type.value || undefined,
    priority: fields.priority.value,
    ttl: fields.ttl.value.trim() || undefined,
    dedup: fields.dedup.value || undefined,
    receipt: fields.receipt.checked || undefined,
  });
  return `${envelope.slice(0, -1)},"data":${data}}`;
}

/** The key is left to a variable, so that the command can be shown and passed on. */
export function showCurl() {
  fields.device.disabled = fields.kind.value === "topic";
  try {
    const authorization = apiKey() ? [`-H "Authorization: Bearer $RAMEN_API_KEY"`] : [];
    const lines = [`curl ${shellQuoted(publishUrl.href)}`, ...authorization, `-d ${shellQuoted(requestBody())}`];
    curl.textContent = lines.join(" \\\n  ");
    fields.data.setCustomValidity("");
  } catch {
    curl.textContent = "# The data is not JSON.";
    fields.data.setCustomValidity('The data must be one JSON value, such as {"fare":12.50} or "hello".');
  }
}

/** @param {string} user */
export function addressForm(user) {
  fields.kind.value = "user";
  fields.recipient.value = user;
  fields.device.value = "";
  showCurl();
  fields.data.focus();
}

async function submit() {
  problem.textContent = result.textContent = "";
  await publish(requestBody()).then(
    ({ id }) => (result.textContent = `Accepted as ${id}`),
    (error) => (problem.textContent = explain(error)),
  );
}

export function startPublish() {
  form.addEventListener("input", showCurl);
  onSubmit(form, submit);
  copyOnClick(byId("copy-curl", HTMLButtonElement), () => curl.textContent ?? "");
}
