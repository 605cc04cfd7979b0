/** The look-up of a topic: what is retained there, who is present, and how busy it is. */

import { withdrawButton } from "./console-actions.js";
import { fetchBusiest, fetchPresence, fetchRetained } from "./console-api.js";
import { typeCell } from "./console-device.js";
import { covers } from "./console-fates.js";
import { counted, listed, localTime, size, timeOfId, whole, words } from "./console-format.js";
import { may } from "./console-key.js";
import { named } from "./console-names.js";
import { box, fold, hint, section, table } from "./console-parts.js";
import { lookupLink, messageLink, topicLink, userLink } from "./console-query.js";

/** @import { Retained } from "./console-api.js" */
/** @import { Finding } from "./console-parts.js" */

const PAGE = 50;
const SHOWN_CHARACTERS = 160;

/** @param {string} payload As it was published. */
export function payloadCell(payload) {
  if (payload.length <= SHOWN_CHARACTERS) return box("code", "payload", payload);
  const start = box("code", "payload", `${payload.slice(0, SHOWN_CHARACTERS / 2)}…`);
  return fold([start, ` ${size(new Blob([payload]).size)}`], box("code", "payload", payload));
}

/** @param {Retained} message */
const retainedCells = ({ id, topic, type, from, payload }) => [
  topicLink(topic),
  words`${typeCell(type)}${from ? words` from ${userLink(from)}` : ""}`,
  payloadCell(payload),
  localTime(timeOfId(id)),
  [messageLink(id, { topic }), " ", may("publish") ? withdrawButton(id, { topic }, { type }) : ""],
];

/**
 * @param {string} topic
 * @param {{ count: number, users: string[] }} presence
 */
function presenceSection(topic, { count, users }) {
  const rest = count > users.length ? [`${whole(count - users.length)} more`] : [];
  return section("Present", box("p", "", count > 0 ? listed([...users.map((user) => userLink(user, { topic })), ...rest]) : "Nobody."));
}

/**
 * @param {string} topic
 * @param {string} [after] The last message of the page before.
 * @returns {Promise<Finding>}
 */
export async function findTopic(topic, after) {
  if (topic === "*") return { verdict: { tone: "unsure", text: ["The gateway cannot list all topics: name one."] }, parts: [] };
  const [{ messages, more, gap }, presence, busiest] = await Promise.all([
    fetchRetained(topic, PAGE, after),
    fetchPresence(topic),
    fetchBusiest(),
  ]);
  const recent = busiest.topics.filter((each) => covers(topic, each.topic)).reduce((sum, each) => sum + each.messages, 0);
  const facts = [
    `${more ? "over " : ""}${counted(messages.length, `${after ? "further " : ""}retained message`)}`,
    ...(presence ? [`${counted(presence.count, "user")} present`] : []),
    ...(recent > 0 ? [`at least ${counted(recent, "message")} published in about the last minute`] : []),
  ];
  const isBare = messages.length + recent === 0 && !presence?.count;
  const isPattern = topic.split("/").some((token) => ["*", "#", "+"].includes(token));
  const rule = isPattern ? "There are no patterns: a topic covers all beneath it." : "Topics are compared byte for byte, case included.";
  const retained = section(
    "Retained here and beneath",
    table("Oldest first", ["Topic", "Type", "Data", "Published", "Id"], messages.map(retainedCells)),
    more ? box("p", "", lookupLink({ topic, after: messages.at(-1)?.id }, "Later messages")) : "",
    gap ? hint(gap === "overflow" ? "Older ones were pushed out, as the topic was full." : "Older ones have expired.") : "",
  );
  const parts = [
    ...(messages.length > 0 || gap ? [retained] : []),
    ...(presence ? [presenceSection(topic, presence)] : []),
    hint(
      "A topic's other messages and its subscribers are not listed. ",
      "Add a user to see whether their devices are subscribed, or a message's id to see its fate.",
    ),
  ];
  return { verdict: { tone: "plain", text: words`${named(topic)} has ${listed(facts)}.${isBare ? ` ${rule}` : ""}` }, parts };
}
