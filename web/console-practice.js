/** A device to watch priority, TTL and dedup act on. Its user is its own, so it takes no one's messages. */

import { gatewayUrl } from "./api.js";
import { explain, fetchDevices, publishAll } from "./console-api.js";
import { ENDED_HEADINGS, PENDING_HEADINGS, recordCells, typeCell } from "./console-device.js";
import { localTime, whole } from "./console-format.js";
import { apiKey, may, scopeNote } from "./console-key.js";
import { randomName } from "./console-names.js";
import { hint, redraw, table } from "./console-parts.js";
import { addressForm } from "./console-publish.js";
import { userLink } from "./console-query.js";
import { payloadCell } from "./console-topic.js";
import { byId } from "./dom.js";
import { RamenClient } from "./ramen.js";

/** @import { MessageRecord } from "./console-api.js" */
/** @import { Content } from "./console-parts.js" */
/** @import { State } from "./ramen.js" */

const STATE_LABELS = { connecting: "Connecting…", open: "Online", waiting: "Reconnecting…", closed: "Offline" };
const KEPT_ROWS = 20;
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

// A browser keeps to one user, so that it leaves one device in the store however often the page is opened.
const user = localStorage.getItem("practice-user") ?? `practice-${randomName(3)}`;
localStorage.setItem("practice-user", user);
// A new page shows again what was not acknowledged, so no progress is worth storing.
const storage = { getItem: () => null, setItem: () => {}, removeItem: () => {} };
// A WebSocket could carry the key only in its URL, which proxies log.
const client = new RamenClient({ url: gatewayUrl, user, token: apiKey, device: "console", transport: "sse", ackIntervalMs: 100, storage });
/** @type {Content[][]} */
let received = [];
let started = false;

/** @param {Content[]} row */
function showReceived(row) {
  received = [...received, [...row, localTime(Date.now())]].slice(-KEPT_ROWS);
  const count = received.length === KEPT_ROWS ? `the last ${KEPT_ROWS}` : undefined;
  byId("practice-received", HTMLElement).replaceChildren(table("Received", ["No.", "Type", "Data", "Time"], received, count));
}

/** @param {State} state */
function showState(state) {
  const label = byId("practice-state", HTMLElement);
  label.dataset.state = state;
  label.textContent = STATE_LABELS[state];
  toggle.textContent = state === "closed" ? "Bring back" : "Take offline";
  if (state !== "open") return;
  started = true;
  problem.textContent = "";
  showPractice();
}

/** Offers what the key may do. */
export function showPractice() {
  toggle.disabled = !may("users");
  sample.disabled = address.disabled = !started || !may("publish");
  const notes = [scopeNote("publish", "Sending it a message"), scopeNote("inspect", "Seeing its mailbox")];
  redraw(byId("practice-scope", HTMLElement), scopeNote("users", "The practice device") || notes.join(" ").trim());
}

/** @type {(title: string, headings: string[], records: MessageRecord[]) => HTMLElement} */
function recordTable(title, headings, records) {
  const count = records.length > KEPT_ROWS ? `${KEPT_ROWS} of ${whole(records.length)}` : undefined;
  return table(title, headings, records.slice(0, KEPT_ROWS).map(recordCells(user)), count);
}

async function mailboxTables() {
  const { pending = [], undelivered = [] } = (await fetchDevices(user)).find(({ device }) => device === client.device)?.mailbox ?? {};
  return [recordTable("Mailbox", PENDING_HEADINGS, pending), recordTable("Undelivered", ENDED_HEADINGS, undelivered.reverse())];
}

/** Shows the device's mailbox as an operator sees it. */
export async function refreshPractice() {
  const tables = started && may("inspect") ? await mailboxTables().catch((error) => hint(`Its mailbox cannot be read: ${explain(error)}`)) : [];
  redraw(byId("practice-mailbox", HTMLElement), tables);
}

/** Takes the device offline, so that it does not carry on under a key that the console has let go. */
export const stopPractice = () => client.close();

/** @param {MouseEvent} click */
async function sendSample({ detail: clicks }) {
  if (clicks > 1) return;
  problem.textContent = "";
  await publishAll(SAMPLE.map((message) => ({ user, ...message }))).then(refreshPractice, (error) => (problem.textContent = explain(error)));
}

export function startPractice() {
  byId("practice-user", HTMLElement).append(userLink(user));
  client.on("state", showState);
  client.on(
    "error",
    (error) => (problem.textContent = error.code === "replaced" ? "Another tab has taken the practice device." : explain(error)),
  );
  client.on("gap", ({ seq, reason }) => showReceived([String(seq), "(gap)", reason]));
  client.on("withdrawn", ({ seq, message_id: id }) => showReceived([String(seq), "(withdrawn)", id]));
  client.on("message", ({ seq, type, dataJson, data_base64: bytes }) => {
    showReceived([String(seq ?? "–"), typeCell(type), payloadCell(dataJson ?? `base64: ${bytes}`)]);
  });
  toggle.addEventListener("click", () => (client.state === "closed" ? client.connect() : client.close()));
  sample.addEventListener("click", sendSample);
  address.addEventListener("click", () => addressForm(user));
}
