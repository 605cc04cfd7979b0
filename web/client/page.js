/** Whether the client runs in a browser's page, and not in Node or a worker. */
export const inPage = typeof document !== "undefined";

/**
 * Follows the page's network, visibility and life cycle.
 * @param {object} listeners
 * @param {() => void} listeners.onOnline The network came back, or is another one.
 * @param {() => void} listeners.onVisible The tab is in view again. Its timers may have stood still meanwhile.
 * @param {() => void} listeners.onLeave The page is being unloaded or put in the back/forward cache.
 * @param {() => void} listeners.onReturn The page is back from that cache.
 * @param {AbortSignal} signal Removes the listeners.
 */
export function watchPage({ onOnline, onVisible, onLeave, onReturn }, signal) {
  addEventListener("online", onOnline, { signal });
  addEventListener("pagehide", onLeave, { signal });
  addEventListener("pageshow", ({ persisted }) => persisted && onReturn(), { signal });
  document.addEventListener("visibilitychange", () => document.hidden || onVisible(), { signal });
}
