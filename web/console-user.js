/** The look-up of a user: what became of their messages, and their devices and grants. */

import { revokeButton } from "./console-actions.js";
import { fetchDevices, fetchFates, fetchGrants } from "./console-api.js";
import { deviceCard, typeCell } from "./console-device.js";
import { fatesInMailboxes, isLoss, isMissed, isPending, standing } from "./console-fates.js";
import { counted, listed, localTime, whole, words } from "./console-format.js";
import { may, scopeNote } from "./console-key.js";
import { named } from "./console-names.js";
import { box, factList, fold, hint, longTable, section } from "./console-parts.js";
import { lookupLink, messageIdIn, messageLink, topicLink } from "./console-query.js";
import { userVerdict } from "./console-verdicts.js";

/** @import { Device, Fate } from "./console-api.js" */
/** @import { Finding, Verdict } from "./console-parts.js" */
/** @typedef {Record<"lost" | "pending" | "partly" | "acked" | "routine", Fate[]>} Groups */
/** @typedef {(count: number) => boolean} Progress Is told how many messages have been read, and answers whether to go on. */

const PAGE = 1000;

/**
 * Reads every page, since a loss may lie behind any number of routine endings.
 * @param {string} user
 * @param {Progress} progress
 */
async function readFates(user, progress) {
  /** @type {Map<string, Fate>} */
  const fates = new Map();
  for (let before; ;) {
    const { messages, next, known_since: knownSince } = await fetchFates(user, PAGE, before);
    for (const fate of messages) fates.set(fate.id, { ...fate, known_since: knownSince });
    if (!next || !progress(fates.size)) return { fates, knownSince };
    before = next;
  }
}

/**
 * @param {Iterable<Fate>} fates
 * @param {Device[]} devices
 */
function grouped(fates, devices) {
  /** @type {Groups} */
  const groups = { lost: [], pending: [], partly: [], acked: [], routine: [] };
  for (const fate of [...fates].sort((a, b) => (a.id < b.id ? 1 : -1))) {
    const state = standing(fate, devices);
    if (state === "acked") groups[isMissed(fate) ? "partly" : "acked"].push(fate);
    else groups[isLoss(state) ? "lost" : isPending(state) ? "pending" : "routine"].push(fate);
  }
  return groups;
}

/**
 * @param {string} user
 * @param {Device[]} devices
 * @param {Groups} groups
 * @param {string} knownSince
 * @returns {Verdict}
 */
function summary(user, devices, { lost, pending, partly, acked, routine }, knownSince) {
  const online = devices.filter((device) => device.online).length;
  const has = words`${named(user)} has ${counted(devices.length, "device")}${devices.length > 0 ? `, ${online || "none"} with an open stream` : ""}`;
  const counts = Object.entries({
    lost: lost.length,
    "still waiting": pending.length,
    "acknowledged by only some devices": partly.length,
    acknowledged: acked.length,
    "replaced or withdrawn": routine.length,
  }).flatMap(([what, count]) => (count > 0 ? `${whole(count)} ${what}` : []));
  if (counts.length > 0) {
    const tone = lost.length > 0 ? "bad" : pending.length + partly.length > 0 ? "unsure" : "plain";
    return { tone, text: words`${has}. Messages: ${listed(counts)}.` };
  }
  const none = `no message to that name is on record since ${localTime(knownSince)}`;
  if (devices.length > 0)
    return { tone: "plain", text: words`${has}, but ${none}. If it went to a topic, add the topic; or look up the message's id.` };
  const id = messageIdIn(user);
  const next = id ? words`If this is a message's id, ${lookupLink({ id }, "look it up as one")}.` : "A message's id would show whom it went to.";
  return { tone: "unsure", text: words`${has}, and ${none}. Names are compared byte for byte, case included. ${next}` };
}

/**
 * @param {string} user
 * @param {Device[]} devices
 * @param {Groups} groups
 */
function messageTables(user, devices, groups) {
  /** @param {Fate} fate */
  const cells = (fate) => [
    localTime(fate.published_at),
    fate.topic ? words`${fate.type ? [named(fate.type), " "] : ""}on ${topicLink(fate.topic, { user })}` : typeCell(fate.type),
    userVerdict(user, fate, devices).text,
    messageLink(fate.id, { user }),
  ];
  /** @type {(title: string, fates: Fate[]) => HTMLElement[]} */
  const tables = (title, fates) => (fates.length > 0 ? [longTable(title, ["Published", "Type", "What happened", "Id"], fates, cells)] : []);
  return [
    ...tables("Lost", groups.lost),
    ...tables("Still waiting", groups.pending),
    ...tables("Acknowledged by only some devices", groups.partly),
    ...tables("Acknowledged", groups.acked),
    ...tables("Routine", groups.routine).map((made) => fold(`Replaced or withdrawn · ${whole(groups.routine.length)}`, made)),
  ];
}

/**
 * @param {string} user
 * @param {string[]} grants
 * @param {Device[]} devices
 */
function accessSection(user, grants, devices) {
  const facts = factList({ Grants: grants.length > 0 ? listed(grants.map((topic) => topicLink(topic, { user }))) : "none" });
  return section("Access", box("div", "row wrap", facts, revokeButton(user, devices)));
}

/**
 * @param {string} user
 * @param {Progress} progress
 * @returns {Promise<Finding>}
 */
export async function findUser(user, progress) {
  if (!may("inspect")) {
    const parts = may("users") ? [accessSection(user, (await fetchGrants(user)).topics, [])] : [];
    return { verdict: { tone: "unsure", text: [scopeNote("inspect", "Seeing a user's devices and messages")] }, parts };
  }
  const [devices, grants, { fates, knownSince }] = await Promise.all([fetchDevices(user), fetchGrants(user), readFates(user, progress)]);
  const groups = grouped(new Map([...fatesInMailboxes(devices), ...fates]).values(), devices);
  const reach = hint(
    `Complete for messages to this user that ended since ${localTime(knownSince)}. `,
    "A topic's message shows only if it is pending, or lately left a mailbox unacknowledged; a volatile one never does.",
  );
  const parts = [
    section("Messages", messageTables(user, devices, groups), reach),
    ...(devices.length > 0
      ? [
          section(
            "Devices",
            devices.map((device) => deviceCard(user, device)),
          ),
        ]
      : []),
    accessSection(user, grants.topics, devices),
  ];
  return { verdict: summary(user, devices, groups, knownSince), parts };
}
