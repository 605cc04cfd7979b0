/** A device, and the tables of its mailbox. */

import { forgetButton } from "./console-actions.js";
import { isLoss } from "./console-fates.js";
import { duration, listed, localTime, whole } from "./console-format.js";
import { named, namedWithApp, revealed, spelled } from "./console-names.js";
import { box, factList, fold, longTable, stateLabel } from "./console-parts.js";
import { messageLink, topicLink } from "./console-query.js";
import { element } from "./dom.js";

/** @import { Device, DeviceName, Mailbox, MessageRecord } from "./console-api.js" */
/** @import { Content } from "./console-parts.js" */

export const PENDING_HEADINGS = ["Type", "Priority", "Topic", "Written", "Expires", "Id"];
export const ENDED_HEADINGS = ["Type", "Why", "Topic", "Written", "When", "Id"];

/** @param {string | null | undefined} type */
export const typeCell = (type) => (type ? named(type) : "–");

/**
 * The cells under either set of headings.
 * @type {(user: string) => (record: MessageRecord) => Content[]}
 */
export const recordCells = (user) => (record) => [
  typeCell(record.type),
  record.reason ?? record.priority ?? "",
  record.topic ? topicLink(record.topic, { user }) : "–",
  record.sent ? "yes" : record.maybe_sent ? "maybe" : "no",
  localTime(record.expires_at ?? record.time),
  messageLink(record.id, { user }),
];

/**
 * @param {string} user
 * @param {Mailbox} mailbox
 */
export function mailboxTables(user, { pending, undelivered }) {
  const cells = recordCells(user);
  const newestFirst = [...undelivered].reverse();
  const routine = newestFirst.filter(({ reason }) => !isLoss(reason));
  return [
    longTable("Mailbox", PENDING_HEADINGS, pending, cells),
    longTable(
      "Latest losses",
      ENDED_HEADINGS,
      newestFirst.filter(({ reason }) => isLoss(reason)),
      cells,
    ),
    routine.length > 0
      ? fold(`Latest replaced or withdrawn · ${whole(routine.length)}`, longTable("Routine endings", ENDED_HEADINGS, routine, cells))
      : "",
  ];
}

/** @param {Device | undefined} device */
function deviceState(device) {
  if (!device) return stateLabel("closed", "Forgotten");
  if (device.online) return Object.assign(stateLabel("open", "Stream open"), { title: "Its link may have died unnoticed." });
  return stateLabel("closed", device.last_seen ? "Offline" : "Never connected");
}

/**
 * @param {DeviceName} name
 * @param {Device | undefined} device Undefined if the gateway no longer has it.
 * @param {...Content} content
 */
export function deviceBox(name, device, ...content) {
  const heading = box("div", "row wrap", box("h4", "", namedWithApp(name)), deviceState(device));
  return element(
    "article",
    { className: "device stack", ariaLabel: `${spelled(name.device)} (app ${spelled(name.app)})` },
    heading,
    ...content.flat(),
  );
}

/**
 * @param {string} user
 * @param {Device} device
 */
export function deviceCard(user, device) {
  const facts = factList({
    "Last heard from": device.last_seen ? localTime(device.last_seen) : "never",
    "Offline since": device.offline_since && localTime(device.offline_since),
    "Last ack": device.last_ack ? localTime(device.last_ack) : "never",
    "Round trip": device.rtt_ms ? duration(device.rtt_ms / 1000) : null,
    Topics: device.topics.length > 0 ? listed(device.topics.map((topic) => topicLink(topic, { user }))) : "none",
    Ephemeral: device.ephemeral ? "yes" : null,
    Id: box("code", "", device.id),
    Context: revealed(Object.values(device.context).join(" · ") || "none"),
  });
  const card = deviceBox(device, device, facts, mailboxTables(user, device.mailbox));
  card.firstElementChild?.append(forgetButton(user, device));
  return card;
}
