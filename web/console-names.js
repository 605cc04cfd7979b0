/** Names, which the gateway compares byte for byte: shows what cannot be seen in one, and finds those that are nearly alike. */

import { words } from "./console-format.js";
import { element } from "./dom.js";

/** @import { DeviceName } from "./console-api.js" */

/** All but a single plain space between two words. */
const STRAY = /((?<=^|[\s/]) | (?=$|[\s/])|[^\S ]|[\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}\u2800])/u;
const INVISIBLE = /[\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** @type {Record<string, string>} */
const CHARACTERS = {
  " ": "space",
  "\t": "tab",
  "\n": "line feed",
  "\r": "carriage return",
  "\u00a0": "no-break space",
  "\u200b": "zero-width space",
};

/** @param {string} character */
function mark(character) {
  const code = `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
  const title = CHARACTERS[character] ?? `invisible character ${code}`;
  return element("mark", { role: "img", ariaLabel: title, title }, character === " " ? "␣" : `‹${code}›`);
}

/**
 * The text with a mark in place of each stray or invisible character.
 * @param {string} text
 */
export const revealed = (text) => text.split(STRAY).map((part, index) => (index % 2 ? mark(part) : part));

/** @param {string} text */
export const named = (text) => element("bdi", { className: "name" }, ...revealed(text));

/**
 * The same as plain text, for a label.
 * @param {string} text
 */
export const spelled = (text) => named(text).textContent ?? "";

/**
 * For a sentence, in which a bare "default" would not read as a device.
 * @param {DeviceName} name
 */
export function namedDevice({ device, app }) {
  if (app !== "default") return namedWithApp({ device, app });
  return device === "default" ? words`the ${named(device)} device` : [named(device)];
}

/** @param {DeviceName} name */
export const namedWithApp = ({ device, app }) => words`${named(device)} (app ${named(app)})`;

/** @param {string} text */
export const hasStray = (text) => STRAY.test(text);

/**
 * Without its stray and invisible characters.
 * @param {string} text
 */
export const tidied = (text) =>
  text
    .replace(/[^\S\ufeff]/g, " ")
    .replace(INVISIBLE, "")
    .replace(/ +/g, " ")
    .replace(/ ?\/ ?/g, "/")
    .trim();

/** @param {string} text */
const folded = (text) => tidied(text).normalize("NFKC").toLowerCase();

/**
 * Whether one slip of the fingers makes one from the other: a letter added, left out, changed, or swapped with the next.
 * @param {string} a
 * @param {string} b
 */
function isSlip(a, b) {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  const isSwap = a[at] === b[at + 1] && a[at + 1] === b[at] && a.slice(at + 2) === b.slice(at + 2);
  return isSwap || a.slice(at + 1) === b.slice(at + 1) || a.slice(at + 1) === b.slice(at) || a.slice(at) === b.slice(at + 1);
}

/**
 * How two names differ, in words that follow "differs"; or undefined if they are the same or not much alike.
 * @param {string} a
 * @param {string} b
 */
export function difference(a, b) {
  if (a === b) return undefined;
  if (tidied(a) === tidied(b)) return "only in spaces or invisible characters";
  if (a.toLowerCase() === b.toLowerCase()) return "only in case";
  if (a.normalize() === b.normalize()) return "only in how its letters are encoded";
  if (folded(a) === folded(b)) return "only in case, spaces or encoding";
  return Math.max(a.length, b.length) > 2 && isSlip(folded(a), folded(b)) ? "by one typo" : undefined;
}

/**
 * In hex. `crypto.randomUUID` would need HTTPS.
 * @param {number} bytes
 */
export const randomName = (bytes) =>
  Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (byte) => byte.toString(16).padStart(2, "0")).join("");
