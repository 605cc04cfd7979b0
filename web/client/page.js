/** Whether the client runs in a browser's page, and not in Node or a worker. */
export const inPage = typeof document !== "undefined";

/**
 * Follows the page's network, visibility and life cycle.
 * @param {object} listeners
 * @param {() => void} listeners.onOnline The network came back, or is another one.
 * @param {() => void} listeners.onVisible The tab is in view again. Its timers may have stood still meanwhile.
 * @param {() => void} listeners.onLeave The page is going, or is out of view and may be ended without notice. One
 *   departure may call it several times.
 * @param {() => void} listeners.onReturn The page is back from the back/forward cache.
 * @param {AbortSignal} signal Removes the listeners.
 */
export function watchPage({ onOnline, onVisible, onLeave, onReturn }, signal) {
  addEventListener("online", onOnline, { signal });
  // Firefox often drops a request that is made later than this, even with `keepalive`.
  addEventListener("beforeunload", onLeave, { signal });
  addEventListener("pagehide", onLeave, { signal });
  addEventListener("pageshow", ({ persisted }) => persisted && onReturn(), { signal });
  document.addEventListener("visibilitychange", () => (document.hidden ? onLeave() : onVisible()), { signal });
}
