/**
 * One of the page's storages, unless it is denied, as in sandboxed frames and by some privacy settings.
 * @param {"localStorage" | "sessionStorage"} name
 * @returns {Storage | undefined}
 */
export function browserStorage(name) {
  try {
    return globalThis[name] ?? undefined;
  } catch {
    return undefined;
  }
}

/**
 * @param {"localStorage" | "sessionStorage"} name
 * @param {string} key
 * @returns {any} Undefined if it is absent or damaged.
 */
export function readItem(name, key) {
  try {
    return JSON.parse(browserStorage(name)?.getItem(key) ?? "null") ?? undefined;
  } catch {
    return undefined;
  }
}

/**
 * Answers whether it is stored, which it is not in a storage that is full or denied.
 * @param {"localStorage" | "sessionStorage"} name
 * @param {string} key
 * @param {object} value
 */
export function writeItem(name, key, value) {
  try {
    browserStorage(name)?.setItem(key, JSON.stringify(value));
    return browserStorage(name) !== undefined;
  } catch {
    return false;
  }
}
