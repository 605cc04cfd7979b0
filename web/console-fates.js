/** Works out from the gateway's records where messages stand. */

import { timeOfId } from "./console-format.js";

/** @import { Delivery, Device, DeviceName, Fate, MessageFacts, State } from "./console-api.js" */

/** @type {State[]} The first that holds on any device speaks for the message. A routine ending never hides a loss. */
const RANK = ["acked", "sent", "queued", "dropped", "expired", "withdrawn", "replaced"];

/** @param {string | undefined} state */
export const isLoss = (state) => state === "expired" || state === "dropped";

/** @param {string | undefined} state */
export const isPending = (state) => state === "sent" || state === "queued" || state === "waiting";

/** @type {<Item extends DeviceName>(items: Item[], name: DeviceName) => Item | undefined} */
export const withName = (items, { device, app }) => items.find((each) => each.device === device && each.app === app);

/** @type {(message: MessageFacts, name: DeviceName) => boolean} */
export const isAddressedTo = (message, { device, app }) => (message.device ?? device) === device && (message.app ?? app) === app;

/**
 * Undefined if it was queued for no device.
 * @param {Fate} fate
 */
export const leadingDelivery = ({ devices }) => [...devices].sort((a, b) => RANK.indexOf(a.state) - RANK.indexOf(b.state)).at(0);

/**
 * What went with forgotten devices is not lost while it is kept for the user's next one.
 * @param {Fate} fate
 * @param {Device[]} devices
 */
export function standing(fate, devices) {
  const isForNextDevice = fate.state === "waiting" && !fate.devices.some((delivery) => withName(devices, delivery));
  return fate.state === "acked" || isForNextDevice ? fate.state : (leadingDelivery(fate)?.state ?? fate.state);
}

/**
 * Whether an ending of the message, such as an ack, may be too old to be on record.
 * @param {Fate} fate
 */
export const mayLackRecords = ({ published_at: publishedAt, known_since: knownSince }) =>
  !knownSince || new Date(publishedAt) < new Date(knownSince);

/**
 * Whether a device lost it, or has yet to acknowledge it.
 * @param {Fate} fate
 */
export const isMissed = ({ devices }) => devices.some(({ state }) => isLoss(state) || isPending(state));

/**
 * Whether the device has been offline from that time, or earlier, until now.
 * @type {(device: Device | undefined, time: string | null) => boolean}
 */
export const isOfflineSince = (device, time) => Date.parse(device?.offline_since ?? "") <= Date.parse(time ?? "");

/**
 * When a device was last heard from, unless that was its going offline. An idle stream is not heard from.
 * @param {Device} device
 */
export const lastSignOfLife = ({ last_seen: lastSeen, offline_since: offlineSince }) =>
  lastSeen && offlineSince && Date.parse(offlineSince) - Date.parse(lastSeen) < 1000 ? null : lastSeen;

/**
 * Whether `topic` is `parent` or beneath it. `*` is above all but those that start with `$`.
 * @type {(parent: string, topic: string) => boolean}
 */
export const covers = (parent, topic) => (parent === "*" ? !topic.startsWith("$") : `${topic}/`.startsWith(`${parent}/`));

/** @param {Device} device */
export const heldBy = ({ topics, granted = [] }) => [...topics, ...granted];

/** @type {(device: Device, topic: string) => boolean} */
export const isSubscribed = (device, topic) => heldBy(device).some((held) => covers(held, topic));

/**
 * A topic's acks are not recorded, so any later ack may have been for its message.
 * @type {(device: Device, message: MessageFacts) => boolean}
 */
export const hasAckedSince = (device, message) => Date.parse(device.last_ack ?? "") >= Date.parse(message.published_at);

/**
 * Whether it is only the start of a topic: a mailbox's record keeps 128 bytes of one.
 * @param {string} topic
 */
export const isCut = (topic) => topic.endsWith("…") && new Blob([topic]).size >= 128;

/**
 * What the mailboxes tell of each message that is pending in one, or left one unacknowledged. For a topic's message there
 * is no other record by device.
 * @param {Device[]} devices
 */
export function fatesInMailboxes(devices) {
  /** @type {Map<string, Fate>} */
  const fates = new Map();
  for (const { device, app, mailbox } of devices) {
    // A replay can bring back a message that had left, so the latest record counts.
    for (const { id, time, reason, sent, maybe_sent, ...facts } of [...mailbox.pending, ...[...mailbox.undelivered].reverse()]) {
      const fate = { published_at: timeOfId(id), devices: [], ...fates.get(id), id, ...facts };
      /** @type {Delivery} */
      const delivery = { device, app, sent, maybe_sent, state: reason ?? (sent ? "sent" : "queued"), ended_at: reason ? time : null };
      fates.set(id, { ...fate, devices: withName(fate.devices, delivery) ? fate.devices : [...fate.devices, delivery] });
    }
  }
  return fates;
}
