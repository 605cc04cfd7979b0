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
