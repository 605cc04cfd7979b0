import { readFileSync } from "node:fs";

/**
 * The text of a page's code blocks in one language, in order.
 * @param {string} page A file in docs/.
 * @param {string} language
 * @param {string} [heading] Of the one section to look in.
 */
export function codeBlocks(page, language, heading) {
  const whole = readFileSync(new URL(`../../../docs/${page}`, import.meta.url), "utf8");
  const text = heading ? whole.split(/^## /m).find((section) => section.startsWith(`${heading}\n`)) : whole;
  if (!text) throw new Error(`${page} has no section "${heading}"`);
  return [...text.matchAll(/^```(\w*)\n(.*?)^```$/gms)].flatMap(([, tag, code]) => (tag === language ? [code] : []));
}

/** Matches output as a page shows it, where … stands for anything within a line. */
export function shown(text) {
  const escaped = text.trim().replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");
  return new RegExp(`^${escaped.replaceAll("…", ".+").replaceAll("\n", "\n?")}$`, "m");
}
