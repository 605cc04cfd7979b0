/** What the browser keeps about its tabs' devices, and how the tabs hear of a sign-out. */

import { browserStorage, readItem, writeItem } from "./browser-storage.js";
import { deviceKey } from "./progress.js";

/** @import { Settings } from "./options.js" */

const PREFIX = "ramen-tab:";
/** In `sessionStorage`: the devices that this tab has let go of. One in use is not there, since a duplicated tab gets a copy. */
const LEFT = "ramen-left";
const MOST_LEFT = 8;

/**
 * What `localStorage` says of a tab's device.
 * @typedef {object} Entry
 * @property {string} scope The `url` and `app`.
 * @property {string | undefined} user
 * @property {string} device
 * @property {string} [topics] The option, as JSON.
 * @property {string} owner The client that had it last.
 * @property {boolean} open False once that client has let go. A tab that crashed never says so.
 * @property {number} at When it was last known to be in use.
 */

/** @typedef {{ scope: string, user: string | undefined }} Whose With no user, it is anyone's. */

/** @type {Set<(whose: Whose) => void>} */
const signOutListeners = new Set();
/** @type {BroadcastChannel | undefined} */
let channel;

/** @param {Settings} settings */
export const scopeOf = ({ url, app }) => JSON.stringify([url, app ?? "default"]);

/**
 * The name of a device's entry, and of its lock.
 * @param {Settings} settings
 * @param {string | undefined} user
 * @param {string} device
 */
export const keyOf = (settings, user, device) => PREFIX + deviceKey(settings, user, device);

/**
 * @param {Whose} entry
 * @param {Whose} whose
 */
export const isOf = (entry, { scope, user }) => entry.scope === scope && (user === undefined || entry.user === user);

/**
 * Every tab's entry, the latest first.
 * @returns {(Entry & { key: string })[]}
 */
export function allEntries() {
  return Object.keys(browserStorage("localStorage") ?? {})
    .filter((key) => key.startsWith(PREFIX))
    .map((key) => ({ ...readItem("localStorage", key), key }))
    .sort((a, b) => b.at - a.at);
}

/**
 * @param {{ key: string }[]} entries
 * @returns {string[]} Their `deviceKey`s.
 */
export function unlist(entries) {
  for (const { key } of entries) browserStorage("localStorage")?.removeItem(key);
  return entries.map(({ key }) => key.slice(PREFIX.length));
}

/**
 * The latest first.
 * @returns {Entry[]}
 */
export function leftByThisTab() {
  const entries = readItem("sessionStorage", LEFT);
  return Array.isArray(entries) ? entries : [];
}

/** @param {Entry[]} entries */
export function setLeftByThisTab(entries) {
  if (entries.length > 0) writeItem("sessionStorage", LEFT, entries.slice(0, MOST_LEFT));
  else browserStorage("sessionStorage")?.removeItem(LEFT);
}

/**
 * @param {(whose: Whose) => void} listener
 * @returns {() => void} Removes it.
 */
export function onSignOut(listener) {
  openChannel();
  signOutListeners.add(listener);
  return () => void signOutListeners.delete(listener);
}

/**
 * Tells every tab, since one that has no stream just now would not hear it from the gateway.
 * @param {Whose} whose
 */
export function announceSignOut(whose) {
  openChannel()?.postMessage(whose);
  hearSignOut(whose);
}

/** @param {Whose} whose */
function hearSignOut(whose) {
  for (const listener of [...signOutListeners]) listener(whose);
  setLeftByThisTab(leftByThisTab().filter((entry) => !isOf(entry, whose)));
}

function openChannel() {
  // With no storage, tabs share nothing. Safari lacked the channel until 15.4.
  if (channel || !browserStorage("localStorage") || !globalThis.BroadcastChannel) return channel;
  channel = new BroadcastChannel("ramen-sign-out");
  channel.onmessage = ({ data }) => hearSignOut(data);
  return channel;
}
