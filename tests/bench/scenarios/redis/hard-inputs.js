// Work at the gateway's default limits, which could keep Redis in one call for long.

import { setTimeout as sleep } from "node:timers/promises";

import { call } from "../../http.js";
import { request } from "../../pipeline.js";
import { largestArray, mailboxMessages } from "../offline/topic.js";
import { connectAudience, counted } from "./audience.js";
import { checkPending, devicesOf, pendingOf, sendAll } from "./requests.js";
import { exactly, saveDelayMs, scaled } from "./sizes.js";

/**
 * @typedef {object} Input
 * @property {string} name
 * @property {(port: number) => Promise<string | void>} run On a fresh gateway. Resolves to a remark, if it has one.
 */

const user = "alice";
const largestPayload = 256 * 1024;

/** Long enough to fill a user's mailboxes in. */
const fillSeconds = 6;

/** @param {number} index */
const device = (index) => `user=${user}&device=d${index}`;

/**
 * Makes the user's first devices, or adds to their topics.
 * @param {number} port
 * @param {number} devices
 * @param {string[]} topics
 */
function subscribe(port, devices, topics) {
  return sendAll(port, devices * topics.length, (i) =>
    request("PUT", `/ramen/subscriptions?${device(i % devices)}&topic=${topics[Math.floor(i / devices)]}`),
  );
}

/**
 * Publishes in the largest arrays, each when the last is answered.
 * @param {number} port
 * @param {number} count
 * @param {(index: number) => object} fieldsOf
 */
async function publish(port, count, fieldsOf) {
  for (let first = 0; first < count; first += largestArray) {
    const length = Math.min(largestArray, count - first);
    const array = Array.from({ length }, (_, i) => ({ data: counted, ...fieldsOf(first + i) }));
    await call(port, "POST", "/ramen/publish", array);
  }
}

/**
 * The first device connects, reads exactly so many messages, and acknowledges them at once.
 * @param {number} port
 * @param {number} messages
 */
async function collect(port, messages) {
  const audience = await connectAudience(port, 1, () => device(0));
  await audience.received(messages);
  const { pending } = JSON.parse(await call(port, "POST", audience.ackPath(0)));
  if (pending !== 0) throw new Error(`the last ack left ${pending} messages`);
  return audience;
}

/**
 * As `collect`, and stays until that is saved.
 * @param {number} port
 * @param {number} messages
 */
async function collectAndStay(port, messages) {
  const audience = await collect(port, messages);
  await sleep(saveDelayMs);
  audience.close();
}

/**
 * All expire within a second of each other. A store may leave them until the user is next touched, so that is done too.
 * @param {number} port
 * @param {number} devices
 * @param {number} each
 */
async function expire(port, devices, each) {
  await subscribe(port, devices, ["news"]);
  const deadline = Date.now() + fillSeconds * 1000;
  const secondsLeft = () => Math.max(1, Math.floor((deadline - Date.now()) / 1000));
  await publish(port, devices * each, (i) => ({ user, device: `d${i % devices}`, ttl: secondsLeft() }));
  const pending = await pendingOf(port, user);
  await sleep(secondsLeft() * 1000 + saveDelayMs);

  await publish(port, 1, () => ({ user }));
  (await collect(port, 1)).close();
  await checkPending(port, user, devices - 1);
  if (pending < devices * each) return `only ${exactly(pending)} messages were pending at once`;
}

/**
 * @param {number} port
 * @param {number} size
 */
async function arrays(port, size) {
  await subscribe(port, 1, ["news"]);
  await publish(port, size, () => ({ user }));
  await publish(port, size, () => ({ topic: "news" }));
  await publish(port, size, (i) => ({ user: `u${i}` }));
  await publish(port, size, (i) => ({ user, dedup: `key${i}`, idempotency_key: `first${i}` }));
  await publish(port, size, (i) => ({ user, dedup: `key${i}`, idempotency_key: `second${i}` }));
  (await collect(port, 3 * size)).close();
}

/**
 * @param {number} port
 * @param {number} arraySize
 */
async function largePayloads(port, arraySize) {
  const data = counted.padEnd(largestPayload - '""'.length, ".");
  await subscribe(port, 1, ["news"]);
  await publish(port, arraySize, () => ({ user, data }));
  await publish(port, arraySize, () => ({ topic: "news", data }));
  (await collect(port, 2 * arraySize)).close();
}

/**
 * @param {number} port
 * @param {number} messages
 */
async function comeBack(port, messages) {
  await subscribe(port, 1, ["news"]);
  await publish(port, messages, () => ({ user }));
  await collectAndStay(port, messages);
}

/**
 * @param {number} port
 * @param {number} count
 * @param {number} messages
 */
async function manyTopics(port, count, messages) {
  const topics = Array.from({ length: count }, (_, i) => `trip/${i}`);
  await subscribe(port, 1, topics);
  await publish(port, messages, (i) => ({ topic: topics[i % count] }));
  await collectAndStay(port, messages);
  await call(port, "DELETE", `/ramen/subscriptions?${device(0)}&topic=trip`);
}

/**
 * The device leaves without an ack, and so keeps what it needs for each receipt.
 * @param {number} port
 * @param {number} messages
 */
async function leaveReceipts(port, messages) {
  const topic = Array.from({ length: 16 }, () => "t".repeat(250)).join("/");
  await subscribe(port, 1, [topic]);
  await publish(port, messages, (i) => ({ topic, type: `${i}`.padEnd(250, "."), receipt: true }));
  const audience = await connectAudience(port, 1, () => device(0));
  await audience.received(messages);
  audience.close();
  await sleep(saveDelayMs);
  await checkPending(port, user, messages);
}

/**
 * @param {number} port
 * @param {number} topicCount
 * @param {number} messages
 */
async function deleteDevice(port, topicCount, messages) {
  const topics = Array.from({ length: topicCount }, (_, i) => `trip/${i}`);
  await subscribe(port, 1, topics);
  await publish(port, messages, () => ({ user, device: "d0" }));
  await checkPending(port, user, messages);
  const [{ id }] = await devicesOf(port, user);
  await call(port, "DELETE", `/ramen/users/${user}/devices/${id}`);
  await sleep(saveDelayMs);
  await checkPending(port, user, 0);
}

/**
 * @param {import("../../settings.js").Settings} settings
 * @returns {Input[]}
 */
export function hardInputs(settings) {
  // 31 of the largest payloads fit in a request, and twice that in a mailbox.
  const limits = [32, mailboxMessages, largestArray, 256, 31];
  const [devices, mailbox, array, topics, payloads] = limits.map((most) => Math.min(most, scaled(settings, most)));
  // Each message names its topic, so no more fit the bytes of a mailbox.
  const receipts = Math.min(mailbox, 3500);
  const backlog = `${exactly(mailbox)} messages`;
  return [
    { name: `one user's ${devices} mailboxes of ${backlog} expire`, run: (port) => expire(port, devices, mailbox) },
    {
      name: `arrays of ${exactly(array)}: to a user, a topic and many users, and with keys`,
      run: (port) => arrays(port, array),
    },
    { name: `payloads of 256 KiB, ${payloads} to an array`, run: (port) => largePayloads(port, payloads) },
    { name: `a device returns to ${backlog}`, run: (port) => comeBack(port, mailbox) },
    { name: `a device with ${topics} topics returns to ${backlog}`, run: (port) => manyTopics(port, topics, mailbox) },
    {
      name: `a device leaves ${exactly(receipts)} receipts owed, of a topic of 4 KB`,
      run: (port) => leaveReceipts(port, receipts),
    },
    {
      name: `a device with ${topics} topics and ${backlog} is deleted`,
      run: (port) => deleteDevice(port, topics, mailbox),
    },
  ];
}
