/** A message's way to each of a user's devices, step by step. */

import { deliveryClause, toneOf } from "./console-delivery.js";
import { deviceBox } from "./console-device.js";
import { lastSignOfLife, withName } from "./console-fates.js";
import { localTime, sentence } from "./console-format.js";
import { box, verdictLine } from "./console-parts.js";

/** @import { Delivery, Device, Fate } from "./console-api.js" */
/** @import { Verdict } from "./console-parts.js" */
/** @typedef {{ time?: string | null, text: string, tone?: string }} Step The gateway does not record when it writes. */

/** @type {Record<string, string>} */
const ENDINGS = {
  acked: "Acknowledged by the device",
  expired: "Expired: its TTL ended",
  dropped: "Dropped from the mailbox, then or earlier",
  replaced: "Replaced by a newer message",
  withdrawn: "Withdrawn",
};

/**
 * @param {Delivery} delivery
 * @returns {Step}
 */
function sending({ state, sent, maybe_sent: maybeSent, ended_at: endedAt }) {
  if (state === "acked") return { text: "Written to the device's connection" };
  if (sent) return { text: "Written to the device's connection, which does not show that it arrived", tone: "unsure" };
  if (maybeSent) return { text: "Perhaps written: the gateway that had the device crashed", tone: "unsure" };
  return {
    text: endedAt ? "Queued in the mailbox, and never written to the device" : "Queued in the mailbox, and not yet written",
    tone: "unsure",
  };
}

/**
 * @param {Fate} fate
 * @param {Delivery} delivery
 * @param {Device | undefined} device
 */
function timeline(fate, delivery, device) {
  const { state, ended_at: endedAt } = delivery;
  /** @type {Step[]} */
  const steps = [
    { time: fate.published_at, text: "Published" },
    sending(delivery),
    endedAt
      ? { time: endedAt, text: ENDINGS[state], tone: toneOf(state) }
      : { time: fate.expires_at, text: "Will expire, unless it is acknowledged first", tone: "future" },
  ];
  /** @type {Step[]} */
  const ofDevice = device
    ? [
        { time: lastSignOfLife(device), text: "Last sign of life from the device" },
        { time: device.offline_since, text: "The device's last stream ended" },
      ]
    : [];
  for (const { time, text } of ofDevice) {
    if (!time || state === "acked") continue;
    const next = steps.findIndex((step) => step.time && Date.parse(step.time) > Date.parse(time));
    steps.splice(next < 0 ? steps.length : next, 0, { time, text });
  }
  return box(
    "ol",
    "timeline",
    steps.map(({ time, text, tone = "plain" }) => box("li", tone, box("time", "", time ? localTime(time) : ""), box("span", "", text))),
  );
}

/**
 * A box for each device that the message was queued for, and then one for each of the user's others.
 * @param {Fate} fate
 * @param {Device[]} devices
 * @param {(device: Device) => Verdict} explainAbsence
 */
export function deviceFates(fate, devices, explainAbsence) {
  const others = devices.filter((device) => !withName(fate.devices, device));
  const queued = fate.devices.map((delivery) => {
    const device = withName(devices, delivery);
    const verdict = verdictLine({ tone: toneOf(delivery.state), text: sentence(deliveryClause(fate, delivery, device)) });
    // With one device, the look-up's own verdict says the same.
    return deviceBox(delivery, device, fate.devices.length > 1 ? verdict : "", timeline(fate, delivery, device));
  });
  return [...queued, ...others.map((device) => deviceBox(device, device, verdictLine(explainAbsence(device))))];
}
