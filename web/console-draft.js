/** The message that the publish form describes. */

import { listed, words } from "./console-format.js";
import { hasStray, named } from "./console-names.js";
import { byId } from "./dom.js";

/** @import { Recipient } from "./console-api.js" */
/**
 * @typedef {object} Draft
 * @property {Recipient} recipient
 * @property {boolean} isVolatile
 * @property {boolean} hasOwnKey Whether the operator gave an idempotency key.
 * @property {(key?: string) => string} body The request's, with this idempotency key if it can take one and has none.
 */

export const form = byId("publish", HTMLFormElement);
export const fields = /** @type {Record<string, HTMLInputElement>} */ (/** @type {unknown} */ (form.elements));

const NAMES = ["device", "app", "type", "dedup", "idempotency_key"];
const DURATIONS = ["ttl", "fallback_after"];
const SWITCHES = ["receipt", "once", "retain", "volatile"];
/** @type {Record<string, string>} */
const ONLY_FOR = { device: "user", app: "user", once: "user", fallback_after: "user", retain: "topic" };
/** The gateway refuses these with `volatile`, or they do nothing. */
const ONLY_STORED = ["priority", "dedup", "idempotency_key", "receipt", "once", "fallback_after", "retain"];

/** Offers only the fields that fit the recipient, and the choice of volatile. */
export function fitFields() {
  for (const name of new Set([...Object.keys(ONLY_FOR), ...ONLY_STORED])) {
    const fits = (ONLY_FOR[name] ?? fields.kind.value) === fields.kind.value;
    fields[name].closest("label")?.toggleAttribute("hidden", !fits);
    fields[name].disabled = !fits || (fields.volatile.checked && ONLY_STORED.includes(name));
  }
}

/** @param {string} name */
const valueOf = (name) => (fields[name].disabled || !fields[name].value.trim() ? "" : fields[name].value);

/** A warning about the names that have stray characters, which may be meant and so are left in. */
export function strayWarning() {
  const names = ["recipient", ...NAMES].map(valueOf).filter(hasStray);
  return names.length > 0
    ? words`Names are sent as typed and compared byte for byte, with the stray characters in ${listed(names.map(named))}.`
    : [];
}

/**
 * What is left alone is left out, so that a type's defaults hold.
 * @returns {Draft | undefined} Undefined if the data is not one JSON value.
 */
export function readDraft() {
  // It is spliced in as typed, as parsing would round its numbers.
  const data = fields.data.value.trim();
  try {
    JSON.parse(data);
  } catch {
    return undefined;
  }
  const name = fields.recipient.value;
  const recipient = fields.kind.value === "user" ? { user: name } : { topic: name };
  const given = Object.fromEntries(
    [
      ...[...NAMES, "priority"].map((field) => [field, valueOf(field)]),
      ...DURATIONS.map((field) => [
        field,
        valueOf(field)
          .replace(/\s+(?=\D|$)/g, "")
          .trim()
          .toLowerCase(),
      ]),
      ...SWITCHES.map((field) => [field, !fields[field].disabled && fields[field].checked]),
    ].filter(([, value]) => value),
  );
  const isVolatile = fields.volatile.checked;
  return {
    recipient,
    isVolatile,
    hasOwnKey: "idempotency_key" in given,
    body: (key) => `${JSON.stringify({ ...recipient, idempotency_key: isVolatile ? undefined : key, ...given }).slice(0, -1)},"data":${data}}`,
  };
}
