/** The operator's requests, under the API key that this tab holds. */

import { apiUrl, requestJson, requestText } from "./api.js";
import { RamenError } from "./ramen.js";

/**
 * @typedef {object} Device
 * @property {string} id
 * @property {string} device
 * @property {string} app
 * @property {Record<string, string>} context
 * @property {boolean} online
 * @property {string} last_seen
 * @property {string | null} last_ack
 * @property {number | null} [rtt_ms] The round trip to the device, where it has been measured.
 * @property {number} pending
 * @property {string[]} topics
 * @property {string[]} [granted] The user's grants, if there are any.
 */
/** @typedef {{ id: string, type?: string, time: string, sent: boolean, reason?: string }} MessageRecord */
/** @typedef {{ pending: MessageRecord[], undelivered: MessageRecord[] }} Mailbox */

export const publishUrl = apiUrl(["ramen", "publish"]);

/** Empty in open mode. */
export const apiKey = () => sessionStorage.getItem("api-key") ?? "";

/** @param {string} key */
export const setApiKey = (key) => sessionStorage.setItem("api-key", key);

/** @param {unknown} error */
export const lacksScope = (error) => RamenError.wrap(error).code === "scope_required";

/**
 * What to tell the operator of a failed request.
 * @param {unknown} error
 */
export const explain = (error) => `${lacksScope(error) ? "The key is valid, but lacks a scope: " : ""}${RamenError.wrap(error).message}`;

export const fetchMetrics = () => requestText(apiUrl(["metrics"]), apiKey());

/** @type {(body: string) => Promise<{ id?: string, ids?: string[] }>} */
export const publish = (body) => requestJson(publishUrl, apiKey(), { method: "POST", body });

/** @type {(user: string, ...rest: string[]) => URL} */
const devicesUrl = (user, ...rest) => apiUrl(["ramen", "users", user, "devices", ...rest]);

/** @type {(user: string) => Promise<{ waiting: number, devices: Device[] }>} */
export const fetchDevices = (user) => requestJson(devicesUrl(user), apiKey());

/** @type {(user: string, id: string) => Promise<Mailbox>} */
export const fetchMailbox = (user, id) => requestJson(devicesUrl(user, id, "messages"), apiKey());

/** @type {(user: string, id: string) => Promise<unknown>} */
export const forgetDevice = (user, id) => requestJson(devicesUrl(user, id), apiKey(), { method: "DELETE" });
