/** Says what became of a message, and claims no more than the gateway knows. */

import { deliveryClause, toneOf } from "./console-delivery.js";
import { hasAckedSince, isAddressedTo, isMissed, isSubscribed, leadingDelivery, mayLackRecords, standing, withName } from "./console-fates.js";
import { listed, localTime, sentence, words } from "./console-format.js";
import { difference, named, namedDevice } from "./console-names.js";

/** @import { Delivery, Device, Fate, MessageFacts, State } from "./console-api.js" */
/** @import { Words } from "./console-format.js" */
/** @import { Verdict } from "./console-parts.js" */

/** @param {MessageFacts} message */
export const addressOf = ({ device, app }) =>
  words`${device ? words`the device ${named(device)}` : "devices"}${app ? words` in the app ${named(app)}` : ""}`;

/**
 * How a device's name differs from a message's address, if only a little.
 * @param {MessageFacts} message
 * @param {Device} device
 */
export function nearMiss(message, device) {
  const wrong = /** @type {const} */ (["device", "app"]).filter((field) => message[field] && message[field] !== device[field]);
  const differences = wrong.map((field) => difference(message[field] ?? "", device[field]));
  if (wrong.length > 0 && differences.every(Boolean)) return `whose ${wrong[0] === "app" ? "app" : "name"} differs ${differences[0]}`;
  return message.device === device.device && wrong.length > 0 ? "which is in another app" : undefined;
}

/**
 * For a message that was queued for no device.
 * @param {string} user
 * @param {Fate} fate
 * @param {Device[]} devices
 * @returns {Words}
 */
function unmatchedClause(user, fate, devices) {
  const at = localTime(fate.expires_at ?? 0);
  const outcome = fate.state === "waiting" ? `it waits until ${at}` : fate.state === "expired" ? `it expired at ${at}` : `it was ${fate.state}`;
  if (devices.length === 0) return words`${outcome} with no device to go to: ${named(user)} has none`;
  const matching = devices.filter((device) => isAddressedTo(fate, device)).map(namedDevice);
  if (matching.length > 0) {
    if (mayLackRecords(fate)) return words`${outcome}, and there is no record that it was queued for any device`;
    const when = fate.state === "waiting" ? "came later, and a device gets it when it first connects" : "first connected only later, if at all";
    return words`${outcome} with no device to go to: ${listed(matching)} ${when}`;
  }
  const near = devices.find((device) => nearMiss(fate, device));
  const guess = near ? words`; the publisher may have meant ${namedDevice(near)}, ${nearMiss(fate, near) ?? ""}` : "";
  const has = words`${named(user)} has only ${listed(devices.map(namedDevice))}`;
  return words`${outcome} with no device to go to: it is for ${addressOf(fate)}, but ${has}${guess}`;
}

/** @type {Record<State, string>} */
const IN_BRIEF = {
  acked: "was acknowledged by",
  sent: "awaits an ack from",
  queued: "waits for",
  dropped: "was dropped with no ack from",
  expired: "expired with no ack from",
  withdrawn: "was withdrawn from",
  replaced: "was replaced with no ack from",
};

/**
 * The sentences that keep one device's story from passing for the whole.
 * @param {Fate} fate
 * @param {Delivery} leading
 * @param {Device[]} devices
 */
function elsewhere(fate, leading, devices) {
  const briefs = Object.entries(IN_BRIEF).flatMap(([state, brief]) => {
    const names = fate.devices.filter((delivery) => delivery !== leading && delivery.state === state).map(namedDevice);
    return names.length > 0 ? [words`it ${brief} ${listed(names)}`] : [];
  });
  const { topic } = fate;
  const silent = devices.filter((device) => topic && !withName(fate.devices, device) && isSubscribed(device, topic) && hasAckedSince(device, fate));
  return [
    briefs.length > 0 ? words` Elsewhere, ${briefs.flatMap((brief, index) => (index > 0 ? ["; ", ...brief] : brief))}.` : [],
    silent.length > 0 ? words` It may have reached ${listed(silent.map(namedDevice))}: a topic's acks are not recorded.` : [],
    fate.state === "waiting" ? [` It is still kept until ${localTime(fate.expires_at ?? 0)}, for a device that connects for the first time.`] : [],
  ].flat();
}

/**
 * For a message and all of a user's devices.
 * @param {string} user
 * @param {Fate} fate
 * @param {Device[]} devices
 * @returns {Verdict}
 */
export function userVerdict(user, fate, devices) {
  const leading = leadingDelivery(fate);
  const state = standing(fate, devices);
  const tone = state === "acked" && isMissed(fate) ? "unsure" : toneOf(state);
  if (state === "acked" && leading?.state !== "acked") return { tone, text: words`A device acknowledged it, but there is no record of which.` };
  if (!leading) return { tone, text: sentence(unmatchedClause(user, fate, devices)) };
  const noAck = mayLackRecords(fate) ? "no ack is on record; " : "no device has acknowledged it; ";
  const clause = words`${state !== "acked" && fate.devices.length > 1 ? noAck : ""}${deliveryClause(fate, leading, withName(devices, leading))}`;
  return { tone, text: [...sentence(clause), ...elsewhere(fate, leading, devices)] };
}
