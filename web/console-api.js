/** The operator's requests, and the shapes of their answers. */

import { apiUrl, refusedWith, requestJson, requestText } from "./api.js";
import { apiKey, doubtScopes } from "./console-key.js";
import { RamenError } from "./ramen.js";

/** @import { Scope } from "./console-key.js" */

/** @typedef {{ device: string, app: string }} DeviceName */
/**
 * @typedef {object} Device
 * @property {string} id
 * @property {string} device
 * @property {string} app
 * @property {Record<string, string>} context
 * @property {boolean} ephemeral
 * @property {boolean} online Whether it has an open stream, whose link may have died unnoticed.
 * @property {string | null} last_seen When it last connected, acknowledged or closed its stream. Null if it never has.
 * @property {string | null} offline_since When its last stream ended, or was found to have. Null while it has one.
 * @property {string | null} last_ack
 * @property {number | null} rtt_ms The round trip to the device, where it has been measured.
 * @property {string[]} topics
 * @property {string[]} [granted] The user's grants, if there are any.
 * @property {Mailbox} mailbox
 */
/** @typedef {"acked" | "sent" | "queued" | "expired" | "dropped" | "replaced" | "withdrawn"} State */
/** @typedef {{ sent: boolean, maybe_sent?: boolean }} Sending `sent` does not show that it arrived. */
/**
 * A message in a mailbox, with the `time` of its publishing; or one that left for a `reason`, with the time of that.
 * @typedef {Sending & { id: string, type: string | null, topic: string | null, time: string, priority?: string,
 *   expires_at?: string, reason?: State }} MessageRecord
 */
/** @typedef {{ pending: MessageRecord[], undelivered: MessageRecord[] }} Mailbox */
/** @typedef {DeviceName & Sending & { state: State, ended_at: string | null }} Delivery A message's fate on one device. */
/**
 * @typedef {object} MessageFacts
 * @property {string} id
 * @property {string | null} type
 * @property {string | null} [topic]
 * @property {string | null} [device] With `app`, what the publisher narrowed it to.
 * @property {string | null} [app]
 * @property {string} [priority]
 * @property {string} published_at
 * @property {string} [expires_at]
 */
/**
 * One that was pieced together from mailboxes has no `state`, since they keep no record of acks.
 * @typedef {MessageFacts & { state?: State | "waiting", devices: Delivery[], known_since?: string }} Fate
 */
/** @typedef {MessageFacts & { topic: string, kept: boolean, had_subscriber: boolean, withdrawn: boolean }} TopicFate */
/** @typedef {{ user: string } | { topic: string }} Recipient */
/** @typedef {{ id: string, topic: string, type?: string, from?: string, payload: string }} Retained */
/** @typedef {[upperBound: number, count: number][]} Histogram */
/**
 * @typedef {object} Report One gateway's.
 * @property {string} id New at each start, so the counts under one id never fall.
 * @property {string} name
 * @property {boolean} answering
 * @property {"ready" | "not_ready" | "silent"} state
 * @property {string} reported_at
 * @property {number} uptime_ms
 * @property {{ code: string, message: string }[]} problems
 * @property {Record<string, number>} connections
 * @property {Record<string, number>} counts
 * @property {Histogram} send_seconds
 * @property {Histogram} commit_seconds
 */
/** @typedef {{ complete: boolean, shared: boolean, store: Record<string, number>, gateways: Report[] }} Cluster `shared` is true on Redis. */

const STRING_OR_BRACE = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}]/g;
const DATA = ',"data":';

export const publishUrl = apiUrl(["ramen", "publish"]);

/**
 * What to tell the operator of a failed request. A fault of the page's own is thrown on.
 * @param {unknown} error
 */
export function explain(error) {
  if (!(error instanceof RamenError)) throw error;
  return error.message;
}

/**
 * Makes a `catch` handler that gives undefined for the gateway's refusal with this code.
 * @type {(code: string) => (error: unknown) => undefined}
 */
const noneIf = (code) => (error) => {
  if (RamenError.wrap(error).code !== code) throw error;
};

/** @param {unknown} error */
export const isKeyRefused = (error) => refusedWith(error, 401) || refusedWith(error, 403);

/** @type {(error: unknown) => never} */
function noteRefusal(error) {
  if (isKeyRefused(error)) doubtScopes();
  throw error;
}

/**
 * @param {string} field One that the answer must have. A success without it came from a proxy.
 * @param {string[]} path
 * @param {Record<string, string | number | undefined>} [query]
 * @param {{ method: string, body?: string }} [init]
 */
async function call(field, path, query, init) {
  const answer = await requestJson(apiUrl(path, query), apiKey(), init).catch(noteRefusal);
  if (answer?.[field] === undefined) throw notTheGateways();
  return answer;
}

const notTheGateways = () => new RamenError("network", "the answer is not the gateway's");

/** @type {() => Promise<{ scopes: Scope[] }>} */
export const fetchKey = () => call("scopes", ["ramen", "key"]);

/** Rejects with the cause if the gateway is not ready. */
export const fetchReadiness = () => call("status", ["readyz"]);

/** @type {() => Promise<Cluster>} */
export const fetchCluster = () => call("gateways", ["ramen", "gateways"]);

/** @type {() => Promise<{ complete: boolean, topics: { topic: string, messages: number, bytes: number }[] }>} */
export const fetchBusiest = () => call("topics", ["ramen", "topics"]);

/** @type {(user: string) => Promise<{ waiting: number, devices: Omit<Device, "mailbox">[] }>} */
export const fetchDeviceList = (user) => call("devices", ["ramen", "users", user, "devices"]);

/**
 * A user's devices with their mailboxes, less any that is forgotten meanwhile.
 * @param {string} user
 * @returns {Promise<Device[]>}
 */
export async function fetchDevices(user) {
  const { devices } = await fetchDeviceList(user);
  const mailboxes = await Promise.all(
    devices.map(({ id }) => call("pending", ["ramen", "users", user, "devices", id, "messages"]).catch(noneIf("unknown_device"))),
  );
  return devices.map((device, index) => ({ ...device, mailbox: mailboxes[index] })).filter(({ mailbox }) => mailbox);
}

/** @type {(user: string) => Promise<{ topics: string[] }>} */
export const fetchGrants = (user) => call("topics", ["ramen", "users", user, "topics"]);

/** @type {(user: string, limit: number, before?: string) => Promise<{ messages: Fate[], next: string | null, known_since: string }>} */
export const fetchFates = (user, limit, before) => call("messages", ["ramen", "messages"], { user, limit, before });

/** @type {(field: string, path: string[], recipient?: Recipient) => Promise<any>} */
const askOfMessage = (field, path, recipient) => call(field, ["ramen", "messages", ...path], recipient).catch(noneIf("unknown_message"));

/** @type {(id: string, user: string) => Promise<Fate | undefined>} */
export const fetchFate = (id, user) => askOfMessage("devices", [id], { user });

/** @type {(id: string, topic: string) => Promise<TopicFate | undefined>} */
export const fetchTopicFate = (id, topic) => askOfMessage("kept", [id], { topic });

/** @type {(id: string) => Promise<{ users: string[], topics: string[], more?: boolean } | undefined>} */
export const fetchRecipients = (id) => askOfMessage("users", [id, "recipients"]);

/**
 * Each payload is cut from the answer's text, as parsing would round its numbers.
 * @param {string} topic
 * @param {number} limit
 * @param {string} [after]
 * @returns {Promise<{ messages: Retained[], more?: boolean, gap?: string }>}
 */
export async function fetchRetained(topic, limit, after) {
  const text = await requestText(apiUrl(["ramen", "messages"], { topic, limit, after }), apiKey()).catch(noteRefusal);
  if (!text.startsWith('{"messages":[')) throw notTheGateways();
  const messages = [];
  let depth = 0;
  let start = 0;
  for (const { 0: token, index } of text.matchAll(STRING_OR_BRACE)) {
    if (token === "{" && ++depth === 2) start = index;
    if (token !== "}" || --depth !== 1) continue;
    const message = JSON.parse(text.slice(start, index + 1));
    // The payload comes last, and a quote inside an earlier string is escaped.
    const payload = "data" in message ? text.slice(text.indexOf(DATA, start) + DATA.length, index) : `base64: ${message.data_base64}`;
    messages.push({ ...message, payload });
  }
  return { ...JSON.parse(text), messages };
}

/** @type {(topic: string) => Promise<{ count: number, users: string[] } | undefined>} Undefined if it has no presence. */
export const fetchPresence = (topic) => call("users", ["ramen", "presence"], { topic, limit: 100 }).catch(noneIf("invalid_topic"));

/** @type {(body: string) => Promise<{ id: string }>} */
export const publish = (body) => call("id", ["ramen", "publish"], {}, { method: "POST", body });

/** @type {(messages: object[]) => Promise<unknown>} */
export const publishAll = (messages) => call("ids", ["ramen", "publish"], {}, { method: "POST", body: JSON.stringify(messages) });

/** @type {(id: string, recipient: Recipient) => Promise<unknown>} */
export const withdraw = (id, recipient) => call("withdrawn", ["ramen", "messages", id], recipient, { method: "DELETE" });

/** @type {(user: string) => Promise<unknown>} */
export const revoke = (user) => call("revoked", ["ramen", "users", user, "revoke"], {}, { method: "POST" });

/** @type {(user: string, id: string) => Promise<unknown>} */
export const forgetDevice = (user, id) => call("deleted", ["ramen", "users", user, "devices", id], {}, { method: "DELETE" });
