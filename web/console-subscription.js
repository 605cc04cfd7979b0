/** The look-up of a user with a topic: whether each device is subscribed, and what it has of the topic's messages. */

import { fetchDevices, fetchGrants } from "./console-api.js";
import { deviceBox, mailboxTables } from "./console-device.js";
import { covers, heldBy, isCut, isLoss, isSubscribed } from "./console-fates.js";
import { counted, listed, words } from "./console-format.js";
import { difference, named, namedDevice } from "./console-names.js";
import { hint, section, verdictLine } from "./console-parts.js";
import { topicLink, userLink } from "./console-query.js";

/** @import { Device, MessageRecord } from "./console-api.js" */
/** @import { Finding, Verdict } from "./console-parts.js" */

/**
 * Keeps a room's member from being taken for one who got nothing.
 * @param {string} topic
 */
export const chatNotes = (topic) =>
  covers("chat", topic)
    ? [
        verdictLine({
          tone: "unsure",
          text: ["Only devices show here. A chat socket is none: it reads the room's history, and leaves no record of what it got."],
        }),
      ]
    : [];

/**
 * What a device holds that may have been meant to cover the topic, as the end of a sentence.
 * @param {Device[]} devices
 * @param {string} topic
 */
export function nearSubscription(devices, topic) {
  for (const held of devices.flatMap(heldBy)) {
    if (covers(topic, held)) return words`; there is a subscription to ${named(held)}, which is only a part of it`;
    const differs = difference(held, topic.split("/", held.split("/").length).join("/"));
    if (differs) return words`; there is a subscription to ${named(held)}, which differs ${differs}`;
  }
  return [];
}

/**
 * @param {Device} device
 * @param {string} topic
 * @returns {Verdict}
 */
export function subscriptionVerdict(device, topic) {
  const held = heldBy(device);
  const through = held.find((each) => covers(each, topic));
  if (through)
    return {
      tone: "good",
      text: words`It is subscribed now, by ${device.topics.includes(through) ? "its own subscription to" : "the user's grant of"} ${named(through)}.`,
    };
  const near = nearSubscription([device], topic);
  const holds = held.length > 0 ? words`: it holds only ${listed(held.map(named))}` : ": it holds no topic";
  return { tone: "bad", text: words`It is not subscribed now${near.length > 0 ? near : holds}.` };
}

/**
 * @param {string} user
 * @param {string} topic
 * @param {Device[]} devices Their mailboxes have only that topic's records.
 * @returns {Promise<Verdict>}
 */
async function summary(user, topic, devices) {
  if (devices.length === 0) {
    const isGranted = (await fetchGrants(user)).topics.some((held) => covers(held, topic));
    const grant = isGranted ? "though a grant would" : "and no grant that would";
    return { tone: "bad", text: words`${named(user)} has no device, ${grant} subscribe one to ${named(topic)}.` };
  }
  const missing = devices.filter((device) => !isSubscribed(device, topic));
  const pending = new Set(devices.flatMap(({ mailbox }) => mailbox.pending.map(({ id }) => id))).size;
  const lost = new Set(devices.flatMap(({ mailbox }) => mailbox.undelivered.filter(({ reason }) => isLoss(reason)).map(({ id }) => id))).size;
  const mail = `From there, the mailboxes have ${counted(pending, "message")} pending, and ${lost || "none"} on record as lost.`;
  if (missing.length === devices.length) {
    return {
      tone: "bad",
      text: words`No device of ${named(user)} is subscribed to ${named(topic)}${nearSubscription(devices, topic)}. ${pending + lost > 0 ? mail : ""}`,
    };
  }
  const except = missing.length > 0 ? words`, except for ${listed(missing.map(namedDevice))}` : "";
  const tone = lost > 0 ? "bad" : pending + missing.length > 0 ? "unsure" : "good";
  return { tone, text: words`Every device of ${named(user)} is subscribed to ${named(topic)} now${except}. ${mail}` };
}

/**
 * @param {string} user
 * @param {string} topic
 * @returns {Promise<Finding>}
 */
export async function findSubscription(user, topic) {
  /** @param {MessageRecord[]} records */
  const ofTopic = (records) =>
    records.filter(({ topic: its }) => its && (covers(topic, its) || (isCut(its) && topic.startsWith(its.slice(0, -1)))));
  const devices = (await fetchDevices(user)).map(({ mailbox, ...device }) => ({
    ...device,
    mailbox: { pending: ofTopic(mailbox.pending), undelivered: ofTopic(mailbox.undelivered) },
  }));
  const boxes = devices.map((device) =>
    deviceBox(device, device, verdictLine(subscriptionVerdict(device, topic)), mailboxTables(user, device.mailbox)),
  );
  const more = hint(
    "A device gets a topic's message if it is subscribed at the time, or later if that is retained. ",
    "It loses a subscription when it unsubscribes, when its token no longer covers the topic, or when a backend ends the grant. ",
    words`See all of ${userLink(user)}, or of ${topicLink(topic)}.`,
  );
  return { verdict: await summary(user, topic, devices), parts: [...chatNotes(topic), section("Devices", boxes, more)] };
}
