/** A device to watch priority, TTL and dedup act on. Its user is its own, so it takes no one's messages. */

import { gatewayUrl } from "./api.js";
import { apiKey, explain, fetchDevices, fetchMailbox, lacksScope, publish } from "./console-api.js";
import { addressForm } from "./console-publish.js";
import { localTime, mailboxTables, table } from "./console-tables.js";
import { byId, element } from "./dom.js";
import { RamenClient } from "./ramen.js";

/** @import { State } from "./ramen.js" */

const STATE_LABELS = { connecting: "Connecting…", open: "Online", waiting: "Reconnecting…", closed: "Offline" };
const KEPT_ROWS = 100;
const SAMPLE = [
  { type: "promo", priority: "low", data: "low priority, published first" },
  { type: "location", dedup: "location:driver-7", data: "1 of 3" },
  { type: "location", dedup: "location:driver-7", data: "2 of 3" },
  { type: "location", dedup: "location:driver-7", data: "3 of 3" },
  { type: "eta", ttl: 5, data: "lives for 5 seconds" },
  { type: "trip.offer", priority: "high", data: "high priority, published last" },
];

const toggle = byId("practice-toggle", HTMLButtonElement);
const sample = byId("practice-sample", HTMLButtonElement);
const address = byId("practice-address", HTMLButtonElement);
const problem = byId("practice-problem", HTMLElement);

const user = `practice-${Math.random().toString(36).slice(2, 8)}`;
// The user lasts as long as the page, so nothing is worth storing.
const storage = { getItem: () => null, setItem: () => {}, removeItem: () => {} };
const client = new RamenClient({ url: gatewayUrl, user, token: apiKey, device: "console", ephemeral: true, ackIntervalMs: 100, storage });
/** @type {string[][]} */
let received = [];
let started = false;
/** What the tables show. They are left alone while it is the same, so that their text can be selected. */
let shownMailbox = "";

/** @param {string[]} row */
function showReceived(row) {
  received = [...received, [...row, localTime(Date.now())]].slice(-KEPT_ROWS);
  const records = table("Received", ["No.", "Type", "Data", "Time"], received);
  byId("practice-received", HTMLElement).replaceChildren(records);
  records.scrollTop = records.scrollHeight;
}

/** @param {State} state */
function showState(state) {
  const label = byId("practice-state", HTMLElement);
  label.dataset.state = state;
  label.textContent = STATE_LABELS[state];
  toggle.textContent = state === "closed" ? "Bring back" : "Take offline";
  if (state !== "open") return;
  started = true;
  sample.disabled = address.disabled = false;
  problem.textContent = "";
}

/** Shows the device's mailbox as an operator sees it. */
export async function refreshPractice() {
  if (!started) return;
  try {
    const [device] = (await fetchDevices(user)).devices;
    const mailbox = device ? await fetchMailbox(user, device.id) : { pending: [], undelivered: [] };
    showMailbox(JSON.stringify(mailbox), mailboxTables(mailbox));
  } catch (error) {
    if (!lacksScope(error)) throw error;
    showMailbox(explain(error), [element("p", { className: "hint" }, explain(error))]);
  }
}

/**
 * @param {string} content Differs whenever the boxes do.
 * @param {HTMLElement[]} boxes
 */
function showMailbox(content, boxes) {
  if (shownMailbox !== content) byId("practice-mailbox", HTMLElement).replaceChildren(...boxes);
  shownMailbox = content;
}

/** Takes the device offline, so that it does not carry on under a key that the console has let go. */
export const stopPractice = () => client.close();

async function sendSample() {
  problem.textContent = "";
  try {
    await publish(JSON.stringify(SAMPLE.map((message) => ({ user, ...message }))));
    await refreshPractice();
  } catch (error) {
    problem.textContent = explain(error);
  }
}

export function startPractice() {
  byId("practice-user", HTMLElement).textContent = user;
  client.on("state", showState);
  client.on("error", (error) => (problem.textContent = explain(error)));
  client.on("gap", ({ seq, reason }) => showReceived([String(seq), "(gap)", reason]));
  client.on("withdrawn", ({ seq, message_id: id }) => showReceived([String(seq), "(withdrawn)", id]));
  client.on("message", ({ seq, type = "–", data, data_base64: bytes }) => {
    showReceived([String(seq ?? "–"), type, bytes ?? JSON.stringify(data)]);
  });
  toggle.addEventListener("click", () => (client.state === "closed" ? client.connect() : client.close()));
  sample.addEventListener("click", sendSample);
  address.addEventListener("click", () => addressForm(user));
}
