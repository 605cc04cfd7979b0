// Whether each returning device costs more, the more of them return.

import { atMost, figure } from "../../report.js";
import { collect } from "./collect.js";
import { costOf, costTable, each, ratios, untilSaved } from "./cost.js";

/**
 * @typedef {import("./cost.js").Cost} Cost
 * @typedef {{few: Cost, many: Cost}} Homecoming For each device.
 */

const broadcasts = 9;
const devicesAtOnce = 32;
const mostRatio = 1.2;

/** Each group is every `step`th device from `first`, so none is in two. */
const groups = { warmUp: { first: 2, step: 500 }, few: { first: 1, step: 100 }, many: { first: 0, step: 10 } };

/**
 * @param {number} devices
 * @param {{step: number}} group
 */
const sizeOf = (devices, { step }) => Math.floor(devices / step);

/**
 * A hundredth of the crowd comes back for its messages, and then a tenth.
 * @param {number} pid
 * @param {import("./topic.js").Topic} crowd
 * @param {(user: string) => string} ownMessage The one that is already pending for each user.
 * @returns {Promise<Homecoming>}
 */
export async function comeHome(pid, crowd, ownMessage) {
  await crowd.prepare(broadcasts)();
  const backlog = crowd.backlog();
  /** @param {{first: number, step: number}} group */
  const collectAll = (group) =>
    collect(crowd.port, sizeOf(crowd.subscribers, group), devicesAtOnce, (nth) => {
      const user = crowd.user(group.first + nth * group.step);
      return { user, backlog: [ownMessage(user), ...backlog] };
    });
  /** @param {{first: number, step: number}} group */
  const measure = async (group) => each(await costOf(pid, () => collectAll(group)), sizeOf(crowd.subscribers, group));

  await collectAll(groups.warmUp);
  await untilSaved(pid);
  return { few: await measure(groups.few), many: await measure(groups.many) };
}

/**
 * @param {number} devices
 * @param {Homecoming[]} runs
 * @returns {import("../../report.js").Finding[]}
 */
export function homecomingFindings(devices, runs) {
  const [few, many] = [runs.map((run) => run.few), runs.map((run) => run.many)];
  const [fewName, manyName] = [groups.few, groups.many].map((group) => figure(sizeOf(devices, group)));
  const work = `Each of ${manyName} returning devices ÷ each of ${fewName}`;
  return [
    `Devices then connect, ${devicesAtOnce} at a time, to read and acknowledge ${1 + broadcasts} messages. For each:`,
    costTable("devices", [
      [{ name: fewName }, few],
      [{ name: manyName }, many],
    ]),
    atMost(mostRatio, `${work}: time`, ratios(many, few, "ms")),
    atMost(mostRatio, `${work}: server CPU`, ratios(many, few, "cpuMs")),
  ];
}
