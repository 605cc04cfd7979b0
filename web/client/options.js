import { inPage } from "./page.js";

/** @import { Transport } from "./connection.js" */

/**
 * @typedef {object} Options
 * @property {string | URL} [url] The gateway, with any path prefix. In a page, its own origin by default.
 * @property {string} [user] The user's name, in open mode or beside an API key.
 * @property {string | (() => string | Promise<string>)} [token] A JWT or API key. A function is called by each
 *   `connect`, and again when its token has expired or is refused, or when it throws or does not answer.
 * @property {string} [device] By default a tab gets an ephemeral device of its own, and Node the device `default`.
 * @property {string} [app]
 * @property {boolean} [ephemeral] Whether the gateway forgets the device soon after its connection ends.
 * @property {{ platform?: string, version?: string, locale?: string }} [context] Shown to operators.
 * @property {string[]} [topics] Exactly the device's subscriptions. Left out, it keeps those that it has.
 * @property {Transport} [transport] By default WebSocket, falling back to SSE.
 * @property {new (url: string) => any} [WebSocket] For a runtime with no global one, such as Node 20.
 * @property {number} [silenceMs] Silence after which the link counts as dead: 7000. Keep it above `--heartbeat`.
 * @property {number} [ackIntervalMs] Longest wait before a handled message is acknowledged over SSE: 30000.
 */

/** @typedef {ReturnType<typeof resolveOptions>} Settings The options, checked and with their defaults. */

/**
 * Throws a TypeError that names the first mistake. `device` is left as given, because a tab's own may be restored
 * from before a reload.
 * @param {Options} options
 */
export function resolveOptions(options) {
  const { url = inPage ? "/" : undefined, user, token, device, topics, transport } = options;
  if (url === undefined) throw new TypeError("url is missing");
  if (!user && !token) throw new TypeError("give a user or a token");
  if (topics !== undefined && !Array.isArray(topics)) throw new TypeError("topics must be an array");
  if (transport !== undefined && transport !== "sse" && transport !== "ws") {
    throw new TypeError(`transport is "${transport}"; it must be "sse" or "ws", or left out`);
  }
  const socketClass = options.WebSocket ?? globalThis.WebSocket;
  if (transport === "ws" && !socketClass) {
    throw new TypeError("this runtime has no WebSocket; pass one as the WebSocket option");
  }
  return {
    ...options,
    url: baseUrl(url),
    ephemeral: options.ephemeral ?? (inPage && device === undefined),
    topics: topics && [...topics],
    WebSocket: socketClass,
    silenceMs: options.silenceMs ?? 7000,
    ackIntervalMs: options.ackIntervalMs ?? 30_000,
  };
}

/**
 * The URL made absolute and ending in a slash, so that paths resolve under its prefix.
 * @param {string | URL} url
 */
function baseUrl(url) {
  const base = new URL(url, globalThis.location?.href);
  if (!/^https?:$/.test(base.protocol)) throw new TypeError(`url is "${url}"; it must be http or https`);
  base.pathname = base.pathname.replace(/\/?$/, "/");
  return base;
}
