// Whether a topic's messages cost more to expire when a crowd of offline devices was owed them.

import { setTimeout as sleep } from "node:timers/promises";

import { call } from "../../http.js";
import { atMost, figure } from "../../report.js";
import { alternate } from "../../runs.js";
import { connectDevice, payload } from "../device.js";
import { costOf, costTable, pageBytes, ratios, untilSaved } from "./cost.js";
import { largestArray } from "./topic.js";

const ttlSeconds = 3;
const mostRatio = 2;

const messages = Array.from({ length: largestArray }, (_, serial) => payload(`brief/${serial}`));

/** @param {number} pid */
const costOfWaiting = (pid) => costOf(pid, () => sleep(ttlSeconds * 1000));

/**
 * One subscriber reads the messages but does not acknowledge them, which shows that they came, and then that they went.
 * @param {number} pid
 * @param {import("./topic.js").Topic} topic Without lasting messages.
 */
async function expire(pid, topic) {
  const { port, name } = topic;
  const array = messages.map((data) => ({ topic: name, ttl: ttlSeconds, data }));
  await call(port, "POST", "/ramen/publish", array);
  const user = topic.subscribers === 1 ? topic.user(0) : topic.witness();
  const device = await connectDevice(port, "sse", `user=${user}`);
  await device.expect(messages);
  device.close();

  const cost = await costOfWaiting(pid);
  const { pending } = JSON.parse(await call(port, "POST", `/ramen/ack?user=${user}&seq=0`));
  if (pending !== 0) throw new Error(`${user} still has ${pending} messages that should have expired`);
  await untilSaved(pid);
  return cost;
}

/**
 * @param {import("../../settings.js").Settings} settings
 * @param {import("./index.js").Stage} stage
 * @returns {Promise<import("../../report.js").Finding[]>}
 */
export async function expiry(settings, { instance: { child }, crowd, alone }) {
  const subjects = [
    ...[crowd, alone].map((topic) => ({ name: figure(topic.subscribers), run: () => expire(child.pid, topic) })),
    { name: "nothing published", run: () => costOfWaiting(child.pid) },
  ];
  const results = await alternate(settings.runs, subjects, ({ run }) => run());

  // To write nothing is no reason for an infinite ratio.
  const [own, baseline] = [...results.values()].map((costs) =>
    costs.map((cost) => ({ ...cost, bytes: Math.max(cost.bytes, pageBytes) })),
  );
  const work = `Expiry for ${figure(crowd.subscribers)} offline ÷ for one`;
  return [
    `While ${figure(messages.length)} messages with a TTL of ${ttlSeconds} s expire:`,
    costTable("offline subscribers", results),
    atMost(mostRatio, `${work}: server CPU`, ratios(own, baseline, "cpuMs")),
    atMost(mostRatio, `${work}: bytes written`, ratios(own, baseline, "bytes")),
  ];
}
