/** Looks up a user's devices and mailboxes. */

import { explain, fetchDevices, fetchMailbox, forgetDevice } from "./console-api.js";
import { localTime, mailboxTables } from "./console-tables.js";
import { byId, element, onSubmit } from "./dom.js";

/** @import { Device } from "./console-api.js" */

const userInput = byId("lookup-user", HTMLInputElement);
const problem = byId("lookup-problem", HTMLElement);
const summary = byId("lookup-summary", HTMLElement);
const list = byId("lookup-devices", HTMLElement);

/** Counts look-ups, so that a slow answer cannot replace a later one. */
let latest = 0;

const milliseconds = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${count || "no"} ${noun}${count === 1 ? "" : "s"}`;

/**
 * @param {string} user
 * @param {Device} device
 */
async function renderDevice(user, device) {
  const facts = {
    App: device.app,
    Id: device.id,
    "Last seen": localTime(device.last_seen),
    "Last ack": device.last_ack ? localTime(device.last_ack) : "never",
    ...(typeof device.rtt_ms === "number" && { "Round trip": `${milliseconds(device.rtt_ms)} ms` }),
    Topics: device.topics.join(", ") || "none",
    ...(device.granted && { Granted: device.granted.join(", ") }),
    Context: Object.values(device.context).filter(Boolean).join(" · ") || "none",
  };
  const state = element("p", { className: "state" }, device.online ? "Online" : "Offline");
  state.dataset.state = device.online ? "open" : "closed";
  const forget = element("button", { className: "small", type: "button", onclick: () => confirmForget(user, device) }, "Forget");
  return element(
    "article",
    { className: "device stack", ariaLabel: device.device },
    element("div", { className: "row" }, element("h3", {}, device.device), state, forget),
    element(
      "dl",
      { className: "facts" },
      ...Object.entries(facts).map(([name, fact]) => element("div", {}, element("dt", {}, name), element("dd", {}, fact))),
    ),
    ...mailboxTables(await fetchMailbox(user, device.id)),
  );
}

/**
 * @param {string} user
 * @param {Device} device
 */
async function confirmForget(user, device) {
  const question = `Forget "${device.device}" of ${user}? Its mailbox and subscriptions are deleted, and its connection ends.`;
  if (!confirm(question)) return;
  await forgetDevice(user, device.id).then(
    () => lookUp(user),
    (error) => (problem.textContent = explain(error)),
  );
}

/** @param {string} user */
async function lookUp(user) {
  const turn = ++latest;
  try {
    const { waiting, devices } = await fetchDevices(user);
    const rendered = await Promise.all(devices.map((device) => renderDevice(user, device)));
    if (turn !== latest) return;
    problem.textContent = "";
    const unmatched = waiting > 0 ? `, and ${counted(waiting, "message")} waiting for a matching device` : "";
    const held = counted(devices.length, "device") + unmatched;
    summary.replaceChildren(`At ${localTime(Date.now())}, `, element("bdi", {}, user), ` has ${held}.`);
    list.replaceChildren(...rendered);
  } catch (error) {
    if (turn !== latest) return;
    clearLookup();
    problem.textContent = explain(error);
  }
}

/** Takes away what was found, and ignores any answer still to come. */
export function clearLookup() {
  latest++;
  for (const box of [problem, summary, list]) box.replaceChildren();
}

export function startLookup() {
  onSubmit(byId("lookup-form", HTMLFormElement), () => lookUp(userInput.value));
}
