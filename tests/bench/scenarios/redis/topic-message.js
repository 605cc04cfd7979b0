// Whether a topic's message costs Redis more, the more subscribers it has.

import { setTimeout as sleep } from "node:timers/promises";

import { request } from "../../pipeline.js";
import { atMost, spread, table } from "../../report.js";
import { connectAudience, counted } from "./audience.js";
import { meterOf } from "./meter.js";
import { checkPending, sendAll } from "./requests.js";
import { concurrency, exactly, saveDelayMs, scaled } from "./sizes.js";
import { quietFlags, withSeveral, withStage } from "./stage.js";

/**
 * @typedef {import("../../settings.js").Settings} Settings
 * @typedef {import("./stage.js").Stage} Stage
 * @typedef {import("./meter.js").Cost} Cost
 * @typedef {{state: "offline" | "connected", subscribers: number}} Subject
 */

const mostRatio = 1.5;

// A batch has a cost of its own, and a busier gateway would make smaller ones of single messages.
const publish = request("POST", "/ramen/publish", Array(concurrency).fill({ topic: "news", data: counted }));

/** @param {number} index */
const subscriber = (index) => `user=u${index}&topic=news`;

/**
 * Makes the subscribers, and sends them their first messages, which would cost more than later ones.
 * @param {Stage} stage
 * @param {Subject} subject
 */
async function prepare(stage, { state, subscribers }) {
  const { port } = stage;
  const meter = await meterOf(stage);
  const audience = await connectAudience(port, state === "connected" ? subscribers : 0, subscriber);
  if (state === "offline") {
    await sendAll(port, subscribers, (i) => request("PUT", `/ramen/subscriptions?${subscriber(i)}`));
  }

  let published = 0;
  /** @param {number} messages */
  async function broadcast(messages) {
    for (let sent = 0; sent < messages; sent += concurrency) await sendAll(port, 1, () => publish);
    await audience.received((published += messages));
  }
  await broadcast(concurrency);
  const verify = () => checkPending(port, `u${subscribers - 1}`, published).finally(audience.close);
  return { meter, broadcast, verify };
}

/**
 * Each subject has a Redis of its own, so one can publish while the one before it waits for its saves.
 * @param {Stage[]} stages
 * @param {Subject[]} subjects
 * @param {number} messages
 */
async function measureAll(stages, subjects, messages) {
  const topics = await Promise.all(subjects.map((subject, i) => prepare(stages[i], subject)));
  await sleep(saveDelayMs);
  const waiting = [];
  for (const { meter, broadcast } of topics) {
    const finish = meter();
    await broadcast(messages);
    waiting.push(sleep(saveDelayMs).then(() => finish(messages)));
  }
  const costs = await Promise.all(waiting);
  for (const { verify } of topics) await verify();
  return costs;
}

/**
 * @param {Settings} settings
 * @returns {Promise<import("../../report.js").Finding[]>}
 */
export async function topicMessage(settings) {
  // A mailbox has room for them all.
  const messages = concurrency * Math.min(scaled(settings, 60), 62);
  /** @type {Subject[]} In pairs. */
  const subjects = [
    { state: "offline", subscribers: 1 },
    { state: "offline", subscribers: scaled(settings, 5000) },
    { state: "connected", subscribers: 1 },
    { state: "connected", subscribers: scaled(settings, 1000) },
  ];
  /** @type {Cost[][]} */
  const runs = [];
  while (runs.length < settings.runs) {
    console.error(`  run ${runs.length + 1} of ${settings.runs}: a topic's message`);
    const costs = await withSeveral(
      subjects.length,
      // On one core, a long fan-out would empty the caches between any two of Redis's turns.
      (use) => withStage(settings, { flags: quietFlags, core: settings.cores.load }, use),
      (/** @type {Stage[]} */ stages) => measureAll(stages, subjects, messages),
    );
    runs.push(costs);
  }

  const names = subjects.map(({ state, subscribers }) => `${exactly(subscribers)} ${state}`);
  const keys = /** @type {const} */ (["redisCpu", "redisBytes"]);
  const targets = [1, 3].flatMap((many) =>
    keys.map((key) => {
      const work = `A topic's message, ${names[many]} ÷ one: Redis ${key === "redisCpu" ? "CPU" : "memory"}`;
      // A cost that is lost in the noise can come out below 0, and then gives no ratio.
      const ratios = runs.map((costs) => (costs[many - 1][key] > 0 ? costs[many][key] / costs[many - 1][key] : NaN));
      return atMost(mostRatio, work, ratios);
    }),
  );
  return [
    `Each of ${exactly(messages)} messages to a topic, ${concurrency} a request, which no subscriber acknowledges. ` +
      "Here Redis has its core to itself:",
    table(
      ["subscribers", "Redis CPU, µs", "Redis memory, bytes"],
      names.map((name, i) => [name, ...keys.map((key) => spread(runs.map((costs) => costs[i][key])))]),
    ),
    ...targets,
  ];
}
