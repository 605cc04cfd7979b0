// What each kind of work costs, for sizing a fleet.

import { setTimeout as sleep } from "node:timers/promises";

import { request } from "../../pipeline.js";
import { spread, table } from "../../report.js";
import { connectAudience, counted } from "./audience.js";
import { meterOf } from "./meter.js";
import { checkPending, sendAll } from "./requests.js";
import { exactly, saveDelayMs, scaled } from "./sizes.js";
import { quietFlags, withStage } from "./stage.js";

/**
 * @typedef {import("../../settings.js").Settings} Settings
 * @typedef {import("./meter.js").Cost} Cost
 * @typedef {[name: string, cost: Cost]} Row
 */

const messagesToAck = 5;

/** @type {[string, keyof Cost][]} */
const columns = [
  ["Redis CPU, µs", "redisCpu"],
  ["gateway CPU, µs", "gatewayCpu"],
  ["Redis memory, bytes", "redisBytes"],
  ["gateway memory, bytes", "gatewayBytes"],
];

/** Each happens to every device once in a period. */
const idleWorks = [
  { name: "a device stays for one lease", periodMs: 3000, flags: ["--redis-lease", "3s", "--heartbeat", "1m"] },
  { name: "a heartbeat is sent", periodMs: 1000, flags: ["--redis-lease", "1h", "--heartbeat", "1s"] },
];

/** A whole number of each period, and longer than a save is put off. */
const idleMs = 3000;

/** @param {number} index */
const identity = (index) => `user=u${index}`;

/** @param {number} index */
const publishTo = (index) => request("POST", "/ramen/publish", { user: `u${index}`, data: counted });

/**
 * @param {import("./stage.js").Stage} stage With two gateways. The second gets nothing but acknowledgements.
 * @param {number} users
 */
async function deliver(stage, users) {
  const [own, other] = stage.gateways.map(({ port }) => port);
  const meter = await meterOf(stage);
  /** @type {Row[]} */
  const rows = [];

  /**
   * @template T
   * @param {string} name
   * @param {number} parts
   * @param {() => Promise<T>} work
   */
  async function step(name, parts, work) {
    const finish = meter();
    const result = await work();
    await sleep(saveDelayMs);
    rows.push([name, finish(parts)]);
    return result;
  }

  const audience = await step("a new device connects", users, () => connectAudience(own, users, identity));

  // Before the messages, or it would be credited with memory that Redis gives back late.
  await step("a device subscribes to a shared topic", users, () =>
    sendAll(own, users, (i) => request("PUT", `/ramen/subscriptions?${identity(i)}&topic=news`)),
  );

  const each = 2 * messagesToAck;
  await step("a message is published and sent", users * each, async () => {
    await sendAll(own, users * each, (i) => publishTo(i % users));
    await audience.received(each);
  });

  for (const { name, port, spared } of [
    { name: `a message is acknowledged, ${messagesToAck} to an ack`, port: own, spared: messagesToAck },
    { name: "the same, at another gateway than the device's", port: other, spared: 0 },
  ]) {
    await step(name, users * messagesToAck, () =>
      sendAll(port, users, (i) => request("POST", audience.ackPath(i, spared))),
    );
    await checkPending(own, "u0", spared);
  }

  audience.checkOpen();
  audience.close();
  return rows;
}

/**
 * @param {import("./stage.js").Stage} stage
 * @param {number} users
 * @param {{name: string, periodMs: number}} work
 * @returns {Promise<Row>}
 */
async function stayIdle(stage, users, { name, periodMs }) {
  const meter = await meterOf(stage);
  const audience = await connectAudience(stage.port, users, identity);
  await sleep(idleMs);
  const finish = meter();
  await sleep(idleMs);
  const cost = finish((users * idleMs) / periodMs);
  audience.checkOpen();
  audience.close();
  return [name, cost];
}

/**
 * @param {Settings} settings
 * @returns {Promise<import("../../report.js").Finding[]>}
 */
export async function costs(settings) {
  const users = scaled(settings, 4000);
  /** @type {Row[][]} */
  const runs = [];
  while (runs.length < settings.runs) {
    console.error(`  run ${runs.length + 1} of ${settings.runs}: costs`);
    const busy = await withStage(settings, { flags: quietFlags, count: 2 }, (stage) => deliver(stage, users));
    // These leave the core nearly idle, so they can share it.
    const idle = idleWorks.map((work) => withStage(settings, work, (stage) => stayIdle(stage, users, work)));
    runs.push([...busy, ...(await Promise.all(idle))]);
  }
  return [
    `Costs among ${exactly(users)} users on SSE, with 100 bytes of data in a message. ` +
      "Each includes the saving that it puts off, and leaves out what the processes use at rest:",
    table(
      ["each time that", ...columns.map(([heading]) => heading)],
      runs[0].map(([name], row) => [name, ...columns.map(([, key]) => spread(runs.map((rows) => rows[row][1][key])))]),
    ),
  ];
}
