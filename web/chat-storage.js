/** The browser's storages, which may be denied or full. Keys name the gateway, as several may share an origin. */

import { gatewayUrl } from "./api.js";

/** @typedef {"localStorage" | "sessionStorage"} Area */

/** @param {string[]} parts */
export const storageKey = (...parts) => `ramen-chat ${JSON.stringify([gatewayUrl.href, ...parts])}`;

/**
 * @template T
 * @param {() => T} use
 */
function attempt(use) {
  try {
    return use();
  } catch {
    return undefined;
  }
}

/**
 * @param {Area} area
 * @param {string} key
 * @returns {any} Undefined if it is absent or damaged.
 */
export const load = (area, key) => attempt(() => JSON.parse(window[area].getItem(key) ?? "null")) ?? undefined;

/**
 * Answers whether it worked.
 * @param {Area} area
 * @param {string} key
 * @param {unknown} value Undefined removes it.
 */
export function save(area, key, value) {
  const saved = attempt(() => {
    if (value === undefined) window[area].removeItem(key);
    else window[area].setItem(key, JSON.stringify(value));
    return true;
  });
  return saved ?? false;
}

export const localKeys = () => attempt(() => Object.keys(localStorage)) ?? [];

/**
 * For whoever has just read localStorage and relies on `storage` events from then on. Firefox sends none for what
 * another tab writes in a task that began before this page listened, as when a browser restores both. A storage that
 * is known to be cleared or denied since is not read again: what it lacks was not removed by the user.
 * @param {() => void} reread
 * @param {AbortSignal} [signal]
 */
export function rereadSoon(reread, signal) {
  let isCleared = false;
  addEventListener("storage", ({ key }) => (isCleared ||= key === null), { signal });
  const isWanted = () => !signal?.aborted && !isCleared && attempt(() => localStorage.length) !== undefined;
  for (const delayMs of [500, 2000, 10_000]) setTimeout(() => isWanted() && reread(), delayMs);
}
