// Whether an array to a crowd of offline devices delays the users who are connected.

import { setTimeout as sleep } from "node:timers/promises";

import { call } from "../../http.js";
import { runLoad } from "../../load.js";
import { inParallel } from "../../parallel.js";
import { atMost, figure } from "../../report.js";
import { alternate } from "../../runs.js";
import { latencyTable, p99 } from "../latency.js";
import { untilSaved } from "./cost.js";
import { largestArray } from "./topic.js";

/**
 * @typedef {import("../../settings.js").Settings} Settings
 * @typedef {import("./index.js").Stage} Stage
 */

export const connectedUsers = 1000;
const mostRatio = 2;

const flags = /** @type {const} */ ({
  workload: "per-user",
  transport: "websocket",
  subscribers: connectedUsers,
  rate: 1000,
  "warm-up": 1,
});

/**
 * The devices of ramen-load leave messages unacknowledged, which its next run would take for repeats.
 * @param {number} port
 */
function eraseUsers(port) {
  return inParallel(connectedUsers, 32, async (index) => {
    await call(port, "DELETE", `/ramen/users/u${index}`);
  });
}

/**
 * @param {Settings} settings
 * @param {Stage} stage
 * @param {{topic?: import("./topic.js").Topic, repeats?: boolean}} disturbance The topic gets an array in the middle of
 *   the measured span, or with `repeats`, of each second.
 */
async function serveUsers(settings, { server, instance }, { topic, repeats }) {
  const seconds = Math.ceil(settings.seconds);
  const eachSecond = Array.from({ length: flags["warm-up"] + seconds }, (_, second) => second + 0.5);
  const times = repeats ? eachSecond : [flags["warm-up"] + seconds / 2];
  const arrays = topic ? times.map((time) => ({ time, publish: topic.prepare(largestArray) })) : [];
  await untilSaved(instance.child.pid);
  const start = performance.now();
  async function disturb() {
    for (const { time, publish } of arrays) {
      await sleep(Math.max(0, start + time * 1000 - performance.now()));
      await publish();
    }
  }
  const [report] = await Promise.all([runLoad(settings, server, instance, { ...flags, seconds }), disturb()]);
  await topic?.verify();
  await eraseUsers(instance.port);
  return report;
}

/**
 * @param {Settings} settings
 * @param {Stage} stage
 * @returns {Promise<import("../../report.js").Finding[]>}
 */
export async function bystanders(settings, stage) {
  /** @param {import("./topic.js").Topic} topic */
  const nameOf = (topic) => `${figure(largestArray)} messages to ${figure(topic.subscribers)} offline`;
  const subjects = [
    { name: "nothing", topic: undefined, repeats: false },
    { name: nameOf(stage.crowd), topic: stage.crowd, repeats: false },
    ...[stage.crowd, stage.empty].map((topic) => ({ name: `${nameOf(topic)}, each second`, topic, repeats: true })),
  ];
  const results = await alternate(settings.runs, subjects, (subject) => serveUsers(settings, stage, subject));

  const [undisturbed, disturbed] = results.values();
  const growth = disturbed.map((report, run) => p99(report) / p99(undisturbed[run]));
  return [
    `Publish to receipt, at ${figure(flags.rate)} messages a second among ${figure(connectedUsers)} connected users:`,
    latencyTable(results, "beside it"),
    atMost(mostRatio, `Connected users' p99 beside ${subjects[1].name} ÷ undisturbed`, growth),
  ];
}
