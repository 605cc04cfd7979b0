/** The API key that this tab holds, and what it may do. */

/** @typedef {"publish" | "users" | "inspect" | "metrics"} Scope */

/** A reload of the gateway may remove the key or change its scopes. A gain shows in no refusal, so it is asked for. */
const TRUSTED_MS = 30_000;

/** @type {Scope[] | undefined} */
let scopes;
let trustedUntilMs = 0;

/** Empty in open mode. */
export const apiKey = () => sessionStorage.getItem("api-key") ?? "";

/** @param {string} key */
export function setApiKey(key) {
  sessionStorage.setItem("api-key", key);
  scopes = undefined;
  doubtScopes();
}

/** For when the gateway has refused the key. */
export function doubtScopes() {
  trustedUntilMs = 0;
}

export const areScopesDue = () => Date.now() >= trustedUntilMs;

/**
 * Answers whether they are news.
 * @param {Scope[]} held
 */
export function setScopes(held) {
  const isNews = scopes?.join() !== held.join();
  scopes = held;
  trustedUntilMs = Date.now() + TRUSTED_MS;
  return isNews;
}

/**
 * Until the gateway has told the scopes, a request is tried and the gateway decides.
 * @param {Scope} scope
 */
export const may = (scope) => scopes?.includes(scope) ?? true;

/**
 * Why something is missing, or empty if the key has the scope.
 * @param {Scope} scope
 * @param {string} what Such as "Publishing".
 */
export const scopeNote = (scope, what) => (may(scope) ? "" : `${what} needs the scope ${scope}, which this key lacks.`);
