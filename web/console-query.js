/** What a look-up asks. It is kept in the URL's fragment, so that Back works and it can be shared. */

import { isCut } from "./console-fates.js";
import { named } from "./console-names.js";
import { element } from "./dom.js";

/** @import { Content } from "./console-parts.js" */
/** @typedef {{ user?: string, id?: string, topic?: string, after?: string }} Query `after` pages through retained messages. */

/** @returns {Query} */
export const currentQuery = () => Object.fromEntries([...new URLSearchParams(location.hash.slice(1))].filter(([, value]) => value));

/** @param {Query} query */
export const fragmentOf = (query) => `#${new URLSearchParams(Object.entries(query).filter(([, value]) => value))}`;

/** @type {(query: Query, content: Content) => HTMLAnchorElement} */
export const lookupLink = (query, content) => element("a", { href: fragmentOf(query) }, ...[content].flat());

/** @type {(user: string, rest?: Query) => HTMLAnchorElement} */
export const userLink = (user, rest) => lookupLink({ ...rest, user }, named(user));

/** @type {(topic: string, rest?: Query) => HTMLElement} */
export const topicLink = (topic, rest) => (isCut(topic) ? named(topic) : lookupLink({ ...rest, topic }, named(topic)));

/**
 * It shows the end of the id, as ids that are close in time begin alike.
 * @param {string} id
 * @param {Query} recipient
 */
export const messageLink = (id, recipient) => lookupLink({ ...recipient, id }, element("code", { title: id }, `…${id.slice(-8)}`));

/**
 * The id in what was pasted, which may have quotes, spaces or capitals.
 * @param {string} text
 */
export const messageIdIn = (text) => /(?<![\da-f])[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}(?![\da-f])/i.exec(text)?.[0].toLowerCase();
