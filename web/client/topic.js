export const PRESENCE = "$presence/";

/**
 * The topic as the gateway writes it, which is with any room's name composed.
 * @param {string} topic
 */
export function normalTopic(topic) {
  return String(topic).replace(/^(\$presence\/)?chat\/[^/]*/, (room) => room.normalize());
}

/**
 * Whether `topic` is `parent` or below it. `*` is above every topic but those that start with `$`.
 * @param {string} parent
 * @param {string} topic
 */
export function covers(parent, topic) {
  return parent === "*" ? !topic.startsWith("$") : topic === parent || topic.startsWith(`${parent}/`);
}

/**
 * @param {Iterable<string>} parents
 * @param {string} topic
 */
export function anyCovers(parents, topic) {
  return [...parents].some((parent) => covers(parent, topic));
}
