import { browserStorage } from "./browser-storage.js";
import { inPage } from "./page.js";
import { normalTopic } from "./topic.js";

/** @import { Transport } from "./connection.js" */

/**
 * Where progress is kept: `localStorage`, or anything of its shape. Each function may give a promise.
 * @typedef {object} ProgressStorage
 * @property {(key: string) => string | null | undefined | Promise<string | null | undefined>} getItem
 * @property {(key: string, value: string) => unknown} setItem
 * @property {(key: string) => unknown} removeItem
 */

/**
 * @typedef {object} Options
 * @property {string | URL} [url] The gateway, with any path prefix. In a page, its own origin by default.
 * @property {string} [user] The user's name, in open mode or beside an API key.
 * @property {string | (() => string | Promise<string>)} [token] A JWT or API key. A function is called by each
 *   `connect`, and again before its token expires, when that is refused, and when it throws or does not answer.
 * @property {string} [device] By default the token's claim; else an ephemeral one for each tab, and in Node `default`.
 * @property {string} [app]
 * @property {boolean} [ephemeral] Whether the gateway forgets the device soon after its connection ends.
 * @property {{ platform?: string, version?: string, locale?: string }} [context] Shown to operators.
 * @property {string[]} [topics] The topics that the app starts with. Those that a backend has added stay too.
 * @property {string} [replay] `start`, or a message's id: the first connection brings the retained messages after it.
 * @property {ProgressStorage} [storage] In a page, `localStorage` by default. Elsewhere progress is only in memory.
 * @property {boolean} [bigint] Gives the integers in `data` that are too large for a number as BigInts.
 * @property {Transport} [transport] By default WebSocket, falling back to SSE.
 * @property {new (url: string) => any} [WebSocket] For a runtime with no global one, such as Node 20.
 * @property {number} [silenceMs] Silence after which the link counts as dead: 7000, or 3000 above `--heartbeat`.
 * @property {number} [ackIntervalMs] Longest wait before a handled message is acknowledged over SSE: 30000.
 */

/** @typedef {ReturnType<typeof resolveOptions>} Settings The options, checked and with their defaults. */

/**
 * Throws a TypeError that names the first mistake. The defaults that depend on a token or on the gateway are left out.
 * @param {Options} options
 */
export function resolveOptions(options) {
  const { url = inPage ? "/" : undefined, user, token, topics, transport, storage } = options;
  if (url === undefined) throw new TypeError("url is missing");
  if (!user && !token) throw new TypeError("give a user or a token");
  if (topics !== undefined && !Array.isArray(topics)) throw new TypeError("topics must be an array");
  if (transport !== undefined && transport !== "sse" && transport !== "ws") {
    throw new TypeError(`transport is "${transport}"; it must be "sse" or "ws", or left out`);
  }
  if (storage && ![storage.getItem, storage.setItem, storage.removeItem].every((each) => typeof each === "function")) {
    throw new TypeError("storage must have getItem, setItem and removeItem, as the result of fileStorage(directory) has");
  }
  const socketClass = options.WebSocket ?? globalThis.WebSocket;
  if (transport === "ws" && !socketClass) {
    throw new TypeError("this runtime has no WebSocket; pass one as the WebSocket option");
  }
  return {
    ...options,
    url: baseUrl(url),
    topics: topics?.filter((topic) => topic !== "").map(normalTopic),
    storage: storage ?? (inPage ? browserStorage("localStorage") : undefined),
    WebSocket: socketClass,
    ackIntervalMs: options.ackIntervalMs ?? 30_000,
  };
}

/**
 * The URL made absolute and ending in a slash, so that paths resolve under its prefix.
 * @param {string | URL} url
 */
function baseUrl(url) {
  const wrong = new TypeError(`url is "${url}"; it must be http or https, such as http://127.0.0.1:8080`);
  let base;
  try {
    base = new URL(url, globalThis.location?.href);
  } catch {
    throw wrong;
  }
  if (!/^https?:$/.test(base.protocol)) throw wrong;
  base.pathname = base.pathname.replace(/\/?$/, "/");
  return base;
}
