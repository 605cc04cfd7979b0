/** The look-up of a message: finds whom it went to, and shows its fate there. */

import { withdrawButton } from "./console-actions.js";
import { fetchDevices, fetchFate, fetchRecipients, fetchTopicFate } from "./console-api.js";
import { covers, fatesInMailboxes, isAddressedTo, isCut, isPending, mayLackRecords } from "./console-fates.js";
import { counted, listed, localTime, timeOfId, words } from "./console-format.js";
import { may, scopeNote } from "./console-key.js";
import { difference, named } from "./console-names.js";
import { box, factList, hint, section } from "./console-parts.js";
import { messageIdIn, topicLink, userLink } from "./console-query.js";
import { chatNotes } from "./console-subscription.js";
import { deviceFates } from "./console-timeline.js";
import { noTracesVerdict, noTraceVerdict, topicVerdict } from "./console-topic-verdicts.js";
import { addressOf, nearMiss, userVerdict } from "./console-verdicts.js";

/** @import { Device, Fate, MessageFacts, TopicFate } from "./console-api.js" */
/** @import { Content, Finding, Verdict } from "./console-parts.js" */
/** @import { Query } from "./console-query.js" */

const ACK_NOTE = "If it was acknowledged and yet not seen, look at the app, or for a second client that uses the same device name.";

/**
 * @param {MessageFacts} message
 * @param {Record<string, Content | undefined>} recipient
 * @param {Content} withdrawal
 */
function messageSection(message, recipient, withdrawal) {
  const facts = factList({
    ...recipient,
    "Only for": message.device || message.app ? addressOf(message) : null,
    Type: message.type && named(message.type),
    Priority: message.priority,
    Published: localTime(message.published_at),
    "TTL ends": message.expires_at && localTime(message.expires_at),
    Id: box("code", "", message.id),
  });
  return section("Message", box("div", "row wrap", facts, withdrawal));
}

/**
 * For a device that the fate has no record of.
 * @param {Fate} fate
 * @param {Device} device
 * @returns {Verdict}
 */
function absenceVerdict(fate, device) {
  if (!fate.state) return { tone: "plain", text: ["Its mailbox has no record of the message, and keeps none of acks."] };
  if (isAddressedTo(fate, device)) {
    return {
      tone: "plain",
      text: [`There is no record for this device: it came later${mayLackRecords(fate) ? ", or the record is too old to be kept" : ""}.`],
    };
  }
  const near = nearMiss(fate, device);
  return { tone: near ? "bad" : "plain", text: words`It is for ${addressOf(fate)}, so not for this one${near ? `, ${near}` : ""}.` };
}

/**
 * For a user's message, or for any that only the user's mailboxes still tell of.
 * @param {string} user
 * @param {Fate} fate
 * @param {Device[]} devices
 * @returns {Finding}
 */
function userMessage(user, fate, devices) {
  const { id, topic } = fate;
  const pending = fate.devices.filter(({ state }) => isPending(state));
  const withdrawal =
    !topic && (pending.length > 0 || fate.state === "waiting") ? withdrawButton(id, { user }, { ...fate, devices: pending }) : "";
  const boxes = deviceFates(fate, devices, (device) => absenceVerdict(fate, device));
  const since = fate.known_since ? `Records are complete only since ${localTime(fate.known_since)}` : "Only the mailboxes still tell of it";
  const parts = [
    messageSection(fate, { User: userLink(user), Topic: topic ? topicLink(topic, { user }) : undefined }, withdrawal),
    ...(boxes.length > 0 ? [section("On each device", boxes)] : []),
    ...(fate.state === "acked" ? [hint(ACK_NOTE)] : []),
    ...(mayLackRecords(fate) ? [hint(`${since}, so an earlier ending, even an ack, may be missing.`)] : []),
  ];
  return { verdict: userVerdict(user, fate, devices), parts };
}

/**
 * @param {TopicFate} fate
 * @returns {Finding}
 */
function topicMessage(fate) {
  const { id, topic, kept, withdrawn, had_subscriber: hadSubscriber } = fate;
  const facts = { Topic: topicLink(topic), "Had a subscriber": hadSubscriber ? "yes" : "no", "Still stored": kept ? "yes" : "no" };
  const withdrawal = kept && !withdrawn ? withdrawButton(id, { topic }, fate) : "";
  return { verdict: topicVerdict(fate), parts: [...chatNotes(topic), messageSection(fate, facts, withdrawal)] };
}

/**
 * @param {string} user
 * @param {TopicFate} message
 * @param {Device[]} devices
 * @returns {Finding}
 */
function topicMessageFor(user, message, devices) {
  const fate = { ...message, devices: fatesInMailboxes(devices).get(message.id)?.devices ?? [] };
  const boxes = deviceFates(fate, devices, (device) => noTraceVerdict(device, message));
  const parts = [...topicMessage(message).parts, ...(boxes.length > 0 ? [section("On each device", boxes)] : [])];
  return { verdict: fate.devices.length > 0 ? userVerdict(user, fate, devices) : noTracesVerdict(user, message, devices), parts };
}

/**
 * @param {string} id
 * @param {Query} query
 * @returns {Finding}
 */
function unknownMessage(id, { user, topic }) {
  const recipient = listed([user, topic].flatMap((name) => (name ? named(name) : [])));
  const next =
    recipient.length > 0
      ? words`It is not on record for ${recipient} either.`
      : "On a busy gateway the search by id reaches less far back than a fate does, so add its user or topic.";
  const why =
    "A fate is kept for an hour after the message ends, or less if room runs out. A volatile message has none, and each region keeps its own.";
  const origin = id[14] === "7" ? `The id dates from ${localTime(timeOfId(id))}. ` : "The gateway makes no ids of that kind. ";
  return { verdict: { tone: "unsure", text: words`No message with the id ${box("code", "", id)} was found. ${origin}${next}` }, parts: [hint(why)] };
}

/**
 * For a message that went to others than were asked about, or to several.
 * @param {string} id
 * @param {Query} query
 * @param {{ users: string[], topics: string[], more?: boolean }} recipients
 * @returns {Finding}
 */
function otherRecipients(id, { user, topic }, { users, topics, more }) {
  const links = [...users.map((each) => userLink(each, { id })), ...topics.map((each) => topicLink(each, { id, user }))];
  const names = [...users, ...topics];
  const whom =
    names.length === 1
      ? words`the ${users.length > 0 ? "user" : "topic"} ${links[0]}`
      : `${more ? "over " : ""}${counted(names.length, "recipient")}`;
  const parts = names.length === 1 ? [] : [section("Recipients", box("p", "", listed(links)))];
  const asked = topics.length > 0 ? (topic ?? user) : (user ?? topic);
  if (!asked) return { verdict: { tone: "plain", text: words`It was published to ${whom}: choose one to see its fate there.` }, parts };
  const near = names.find((name) => difference(name, asked));
  const guess = near ? words`: ${named(near)} differs ${difference(near, asked) ?? ""}, and names are compared byte for byte` : "";
  return { verdict: { tone: "bad", text: words`It was published to ${whom}, and is not on record for ${named(asked)}${guess}.` }, parts };
}

/**
 * @param {string} id
 * @param {Query} query
 * @returns {Promise<Finding | undefined>} Undefined if neither the user nor the topic has it.
 */
async function findAt(id, { user, topic }) {
  const [fate, devices] = user ? await Promise.all([fetchFate(id, user), fetchDevices(user)]) : [undefined, []];
  if (user && fate) return userMessage(user, fate, devices);
  const traces = fatesInMailboxes(devices).get(id);
  const place = traces?.topic && !isCut(traces.topic) ? traces.topic : topic;
  const message = place ? await fetchTopicFate(id, place) : undefined;
  if (message) return user ? topicMessageFor(user, message, devices) : topicMessage(message);
  return user && traces ? userMessage(user, traces, devices) : undefined;
}

/**
 * @param {string} text What was given as the id.
 * @param {Query} query
 * @returns {Promise<Finding>}
 */
export async function findMessage(text, query) {
  const { user, topic } = query;
  const id = messageIdIn(text);
  if (!id)
    return {
      verdict: { tone: "bad", text: words`${named(text)} is not a message's id, which is the UUID that publishing answers with.` },
      parts: [],
    };
  if (!may("inspect")) {
    const recipient = topic ? { topic } : user && { user };
    return {
      verdict: { tone: "unsure", text: [scopeNote("inspect", "Seeing a message's fate")] },
      parts: recipient ? [box("div", "", withdrawButton(id, recipient))] : [],
    };
  }
  const found = await findAt(id, query);
  if (found) return found;
  const recipients = await fetchRecipients(id);
  if (!recipients) return unknownMessage(id, query);
  const { users, topics } = recipients;
  // A topic's message may well be for the user who was asked about, or beneath the topic.
  const fits = topics.length > 0 ? !topic || covers(topic, topics[0]) : !user && !topic;
  if (!fits || users.length + topics.length > 1) return otherRecipients(id, query, recipients);
  const only = { user: user ?? users.at(0), topic: topics.at(0) };
  return { ...((await findAt(id, only)) ?? unknownMessage(id, only)), names: { ...only, id } };
}
