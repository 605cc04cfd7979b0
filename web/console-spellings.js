/**
 * Other spellings of a name that was looked up. The gateway has no list of names to search, so the usual slips are tried:
 * either the operator or the publisher may have made one.
 */

import { fetchBusiest, fetchDeviceList, fetchFates, fetchRetained } from "./console-api.js";
import { counted, listed, words } from "./console-format.js";
import { difference, hasStray, named, tidied } from "./console-names.js";
import { verdictLine } from "./console-parts.js";
import { topicLink, userLink } from "./console-query.js";
import { RamenError } from "./ramen.js";

/** @import { Query } from "./console-query.js" */
/** @typedef {{ name: string, has: string }} Spelling `has` says what is known under that name, and is empty if nothing is. */

/** @param {string} name */
function usualSlips(name) {
  const tidy = tidied(name);
  const lower = tidy.toLowerCase();
  const cases = [lower, lower.replace(/^./u, (first) => first.toUpperCase()), tidy.toUpperCase()];
  const slips = [
    tidy,
    ...cases,
    tidy.normalize("NFC"),
    tidy.normalize("NFD"),
    ` ${tidy}`,
    ...[" ", "\n", "\u00a0", "\u200b"].map((stray) => tidy + stray),
  ];
  return [...new Set(slips)].filter((slip) => tidy && slip !== name);
}

/**
 * A spelling that the gateway refuses, as for its length, has nothing.
 * @param {unknown} error
 */
function nothingIfRefused(error) {
  if (!RamenError.wrap(error).permanent) throw error;
  return "";
}

/** @param {string} user */
async function whatUserHas(user) {
  const [{ devices }, { messages }] = await Promise.all([fetchDeviceList(user), fetchFates(user, 1)]);
  return listed([...(devices.length > 0 ? [counted(devices.length, "device")] : []), ...(messages.length > 0 ? ["messages"] : [])]).join("");
}

/** @param {string} topic */
const whatTopicHas = async (topic) => ((await fetchRetained(topic, 1)).messages.length > 0 ? "retained messages" : "");

/** @type {(names: string[], whatItHas: (name: string) => Promise<string>) => Promise<Spelling[]>} */
const tried = (names, whatItHas) => Promise.all(names.map(async (name) => ({ name, has: await whatItHas(name).catch(nothingIfRefused) })));

/** @param {string} topic */
async function topicSpellings(topic) {
  const bare = tidied(topic).replace(/^\/+|\/+$/g, "");
  const [spellings, { topics }] = await Promise.all([
    tried(
      [...new Set([bare, ...usualSlips(topic)])].filter((name) => name && name !== topic),
      whatTopicHas,
    ),
    fetchBusiest(),
  ]);
  // Topics such as orders/7 and orders/8 are a slip apart, and yet no mistake.
  const busy = topics
    .map((each) => each.topic.split("/", bare.split("/").length).join("/"))
    .filter((name) => name !== topic && tidied(name).toLowerCase() === bare.toLowerCase());
  return [...new Set(busy)].map((name) => ({ name, has: "recent messages" })).concat(spellings.filter(({ name }) => !busy.includes(name)));
}

/**
 * @param {"user" | "topic"} kind
 * @param {string} asked
 * @param {Spelling[]} spellings
 * @param {(name: string) => Node} link
 */
function notices(kind, asked, spellings, link) {
  /** @param {string} name */
  const comparison = (name) =>
    words`That name differs ${difference(name, asked) ?? "a little"} from ${named(asked)}, so to the gateway it is another ${kind}.`;
  const lines = spellings.filter(({ has }) => has).map(({ name, has }) => words`The ${kind} ${link(name)} has ${has}. ${comparison(name)}`);
  if (lines.length === 0 && hasStray(asked) && tidied(asked)) {
    lines.push(words`${named(asked)} has stray characters, which count as part of the name. Did you mean ${link(tidied(asked))}?`);
  }
  return lines.map((text) => verdictLine({ tone: "unsure", text }));
}

/**
 * A notice for each other spelling that is in use, which links to the same look-up under it.
 * @param {Query} query
 */
export async function otherSpellings({ user, id, topic }) {
  const [users, topics] = await Promise.all([user ? tried(usualSlips(user), whatUserHas) : [], topic ? topicSpellings(topic) : []]);
  return [
    ...(user ? notices("user", user, users, (name) => userLink(name, { id, topic })) : []),
    ...(topic ? notices("topic", topic, topics, (name) => topicLink(name, { id, user })) : []),
  ];
}
