/** JSON that keeps integers past 2^53, which `JSON.parse` rounds. */

import { randomName } from "./random.js";

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/**
 * Like `JSON.parse`, but an integer that a number cannot hold becomes a BigInt.
 * @param {string} text
 */
export function parseExactly(text) {
  const mark = randomName();
  const isBig = (/** @type {string} */ token) => /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
  const marked = text.replace(STRING_OR_NUMBER, (token) => (isBig(token) ? `"${mark}${token}"` : token));
  return JSON.parse(marked, (_, value) => (typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value));
}

/**
 * Like `JSON.stringify`, but a BigInt is written as an integer.
 * @param {object} value
 */
export function stringifyExactly(value) {
  const mark = randomName();
  const marked = JSON.stringify(value, (_, each) => (typeof each === "bigint" ? `${mark}${each}` : each));
  return marked.replace(new RegExp(`"${mark}(-?\\d+)"`, "g"), "$1");
}
