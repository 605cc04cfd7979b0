/** Says in one sentence what became of a message, and claims no more than the gateway knows. */

import { isAddressedTo, isLoss, isPending, lastSignOfLife, leadingDelivery, standing, withName } from "./console-fates.js";
import { listed, localTime, sentence, words } from "./console-format.js";
import { difference, named, namedDevice } from "./console-names.js";

/** @import { Delivery, Device, Fate, MessageFacts, TopicFate } from "./console-api.js" */
/** @import { Words } from "./console-format.js" */
/** @import { Verdict } from "./console-parts.js" */

/** @type {(state: string | undefined) => Verdict["tone"]} */
export const toneOf = (state) => (state === "acked" ? "good" : isLoss(state) ? "bad" : isPending(state) ? "unsure" : "plain");

/** @param {Device | undefined} device As it is now. */
function whereabouts(device) {
  if (!device) return "which has since been forgotten";
  if (!device.last_seen) return "which has never connected";
  const heard = lastSignOfLife(device);
  const offline = device.offline_since ? `has been offline since ${localTime(device.offline_since)}` : "is offline";
  return `which ${device.online ? "has an open stream" : offline}${heard ? ` and was last heard from at ${localTime(heard)}` : ""}`;
}

/**
 * @param {MessageFacts} message
 * @param {Delivery} delivery
 * @param {Device | undefined} device
 * @returns {Words}
 */
function deliveryClause(message, delivery, device) {
  const { state, sent, maybe_sent: maybeSent, ended_at: endedAt } = delivery;
  const name = namedDevice(delivery);
  const at = endedAt ? ` at ${localTime(endedAt)}` : "";
  const crash = "a gateway crashed, so nobody can tell whether it was sent";
  if (state === "acked") return words`it reached ${name}, which acknowledged it${at}`;
  if (state === "sent") {
    const next = device?.online
      ? "the client may not have acknowledged it yet, or the link may be dead"
      : "it is sent again if the device returns in time";
    return words`it was written to ${name}, ${whereabouts(device)}, but may not have arrived: ${next}`;
  }
  if (state === "queued") {
    const cause = maybeSent ? `; ${crash}` : device?.online ? ": it reads too slowly, or the link is dead" : "";
    return words`it waits for ${name}, ${whereabouts(device)}${cause}`;
  }
  const ending = {
    expired: `expired${at}`,
    dropped: `was dropped${at} (the mailbox overflowed${message.topic ? ", or a token no longer covered the topic" : " or was deleted"})`,
    replaced: `was replaced${at} by a newer one with its dedup key`,
    withdrawn: `was withdrawn${at} (by a backend${message.topic ? "" : ", or by another device's ack if it had “once”"})`,
  }[state];
  if (sent) return words`it ${ending}; it was written to ${name}, but never acknowledged, so it may not have arrived`;
  if (maybeSent) return words`it ${ending} with no ack from ${name}; ${crash}`;
  return words`it ${ending} before it could be sent to ${name}${isLoss(state) && !device?.online ? `, ${whereabouts(device)}` : ""}`;
}

/** @type {(message: MessageFacts, delivery: Delivery, device: Device | undefined) => Verdict} */
export const deliveryVerdict = (message, delivery, device) => ({
  tone: toneOf(delivery.state),
  text: sentence(deliveryClause(message, delivery, device)),
});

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
  if (devices.some((device) => isAddressedTo(fate, device))) return words`${outcome}, and there is no record that it was queued for any device`;
  const near = devices.find((device) => nearMiss(fate, device));
  const guess = near ? words`; the publisher may have meant ${namedDevice(near)}, ${nearMiss(fate, near) ?? ""}` : "";
  const has = words`${named(user)} has only ${listed(devices.map(namedDevice))}`;
  return words`${outcome} with no device to go to: it is for ${addressOf(fate)}, but ${has}${guess}`;
}

/**
 * Whether an ending of the message, such as an ack, may be too old to be on record.
 * @param {Fate} fate
 */
export const mayLackRecords = ({ published_at: publishedAt, known_since: knownSince }) =>
  !knownSince || new Date(publishedAt) < new Date(knownSince);

/**
 * For a message and all of a user's devices.
 * @param {string} user
 * @param {Fate} fate
 * @param {Device[]} devices
 * @returns {Verdict}
 */
export function userVerdict(user, fate, devices) {
  const leading = leadingDelivery(fate);
  const tone = toneOf(standing(fate));
  if (fate.state === "acked" && leading?.state !== "acked")
    return { tone, text: words`A device acknowledged it, but there is no record of which.` };
  if (!leading) return { tone, text: sentence(unmatchedClause(user, fate, devices)) };
  const clause = deliveryClause(fate, leading, withName(devices, leading));
  const rest = fate.devices.filter(({ state }) => state !== "acked");
  if (leading.state !== "acked") {
    const all = mayLackRecords(fate) ? "no ack is on record" : "no device has acknowledged it";
    return { tone, text: sentence(rest.length > 1 ? words`${all}; ${clause}` : clause) };
  }
  if (rest.length === 0) return { tone, text: sentence(clause) };
  const isMissed = rest.some(({ state }) => toneOf(state) !== "plain");
  return { tone: isMissed ? "unsure" : tone, text: sentence(words`${clause}, but there is no ack from ${listed(rest.map(namedDevice))}`) };
}

/**
 * @param {TopicFate} fate
 * @returns {Verdict}
 */
export function topicVerdict({ topic, withdrawn, had_subscriber: hadSubscriber, kept }) {
  if (withdrawn) return { tone: "plain", text: words`A backend withdrew it from ${named(topic)}.` };
  if (hadSubscriber)
    return {
      tone: "plain",
      text: words`It was published to ${named(topic)}, which had a subscriber; add a user to see where it stands on their devices.`,
    };
  const outcome = kept ? "only a later subscriber can get it, if it is retained" : "it was queued for nobody then";
  return { tone: kept ? "unsure" : "bad", text: words`Nothing was subscribed to ${named(topic)} when it was published, so ${outcome}.` };
}
