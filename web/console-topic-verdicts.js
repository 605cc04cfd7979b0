/** Says what became of a topic's message where no mailbox tells of it. Its acks are not recorded, nor are past subscriptions. */

import { hasAckedSince, isSubscribed } from "./console-fates.js";
import { localTime, words } from "./console-format.js";
import { named } from "./console-names.js";
import { nearSubscription, subscriptionVerdict } from "./console-subscription.js";

/** @import { Device, TopicFate } from "./console-api.js" */
/** @import { Verdict } from "./console-parts.js" */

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

/**
 * For one device.
 * @param {Device} device
 * @param {TopicFate} message
 * @returns {Verdict}
 */
export function noTraceVerdict(device, message) {
  if (!isSubscribed(device, message.topic)) return subscriptionVerdict(device, message.topic);
  const start = "It is subscribed now, and the message is neither pending nor among its latest losses";
  if (hasAckedSince(device, message)) {
    const ack = `its last ack, at ${localTime(device.last_ack ?? 0)}, may have covered it`;
    return { tone: "unsure", text: [`${start}: ${ack}, but a topic's acks are not recorded.`] };
  }
  return { tone: "bad", text: [`${start}, and no ack is on record since: it subscribed too late, or the record of its ending has gone.`] };
}

/**
 * For all of a user's devices.
 * @param {string} user
 * @param {TopicFate} message
 * @param {Device[]} devices
 * @returns {Verdict}
 */
export function noTracesVerdict(user, message, devices) {
  const { topic, had_subscriber: hadSubscriber } = message;
  const start = words`It was published to ${named(topic)}, `;
  if (devices.length === 0) return { tone: "bad", text: words`${start}and ${named(user)} has no device.` };
  const subscribed = devices.filter((device) => isSubscribed(device, topic));
  const mayBeAcked = (subscribed.length > 0 ? subscribed : devices).some((device) => hasAckedSince(device, message));
  if (subscribed.length === 0) {
    const doubt = hadSubscriber && mayBeAcked ? " If one was subscribed then, it may have acknowledged it: neither is recorded." : "";
    return { tone: "bad", text: words`${start}to which no device of ${named(user)} is subscribed now${nearSubscription(devices, topic)}.${doubt}` };
  }
  if (message.withdrawn || !hadSubscriber) {
    const { tone, text } = topicVerdict(message);
    const when = message.withdrawn ? "before that" : "since, if it was retained";
    return mayBeAcked ? { tone: "unsure", text: words`${text} A device of ${named(user)} may have acknowledged it ${when}.` } : { tone, text };
  }
  const ack = mayBeAcked ? "a device may have acknowledged it, which is not recorded for a topic; if not" : "with no ack on record since";
  const why = `${ack}, the subscription came too late, or the record of its ending has gone`;
  return { tone: mayBeAcked ? "unsure" : "bad", text: words`${start}and is neither pending for ${named(user)} nor on record as lost: ${why}.` };
}
