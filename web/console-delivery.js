/** Says what became of a message on one device that it was queued for, and why. */

import { isCut, isLoss, isOfflineSince, isPending, isSubscribed, lastSignOfLife, mayLackRecords } from "./console-fates.js";
import { localTime, words } from "./console-format.js";
import { namedDevice } from "./console-names.js";

/** @import { Delivery, Device, Fate } from "./console-api.js" */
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
 * Why a lost message was never written. A device's present state is no reason if it began after the loss.
 * @type {(device: Device | undefined, endedAt: string | null) => string}
 */
const whyUnsent = (device, endedAt) =>
  device?.last_seen && !isOfflineSince(device, endedAt) ? "which was offline then, or read too slowly" : whereabouts(device);

/**
 * The gateway does not record which of its causes it was.
 * @param {Fate} fate
 * @param {Delivery} delivery
 * @param {Device | undefined} device
 */
function whyDropped({ topic }, { ended_at: endedAt }, device) {
  if (!topic) return isOfflineSince(device, endedAt) ? "the mailbox overflowed" : "the mailbox overflowed or was deleted";
  const right = "a narrower token or the end of a grant took the topic away";
  const hasLeft = device && !isCut(topic) && !isSubscribed(device, topic);
  return hasLeft ? `the device is no longer subscribed: ${right}, or else the mailbox overflowed` : `the mailbox overflowed, or ${right}`;
}

/**
 * @param {Fate} fate
 * @param {Delivery} delivery
 * @param {Device | undefined} device
 * @returns {Words}
 */
export function deliveryClause(fate, delivery, device) {
  const { state, sent, maybe_sent: maybeSent, ended_at: endedAt } = delivery;
  const name = namedDevice(delivery);
  // An offline device's overflow is dated when its mailbox is next read.
  const at = endedAt ? ` ${state === "dropped" ? "by" : "at"} ${localTime(endedAt)}` : "";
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
  const mayBeOnce = !fate.topic && (fate.state !== "withdrawn" || mayLackRecords(fate));
  const ending = {
    expired: `expired${at}`,
    dropped: `was dropped${at} (${whyDropped(fate, delivery, device)})`,
    replaced: `was replaced${at} by a newer one with its dedup key`,
    withdrawn: `was withdrawn${at} ${mayBeOnce ? "(by another device's ack if it had “once”, or by a backend)" : "by a backend"}`,
  }[state];
  if (sent) return words`it ${ending}; it was written to ${name}, but never acknowledged, so it may not have arrived`;
  if (maybeSent) return words`it ${ending} with no ack from ${name}; ${crash}`;
  return words`it ${ending} before it could be sent to ${name}${isLoss(state) ? `, ${whyUnsent(device, endedAt)}` : ""}`;
}
