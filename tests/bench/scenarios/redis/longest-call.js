// The longest that one call holds Redis, which answers no one else meanwhile.

import { atMost, figure, spread, table } from "../../report.js";
import { alternate } from "../../runs.js";
import { hardInputs } from "./hard-inputs.js";
import { withStage } from "./stage.js";

/**
 * @typedef {import("../../settings.js").Settings} Settings
 * @typedef {{ms: number, command: string, remark: string | void}} Longest
 */

const mostMs = 10;

/** Shorter calls are not logged, and count as this long. */
const thresholdMicroseconds = 100;
const logLength = 200_000;

/**
 * @param {import("./stage.js").Stage} stage
 * @param {import("./hard-inputs.js").Input} input
 * @returns {Promise<Longest>}
 */
async function longestOf({ redis, gateways, port }, input) {
  redis.ask("CONFIG", "SET", "slowlog-log-slower-than", `${thresholdMicroseconds}`, "slowlog-max-len", `${logLength}`);
  redis.ask("SLOWLOG", "RESET");
  const remark = await input.run(port);
  // A gateway that stops saves all that it has put off.
  await gateways[0].child.stop();

  /** @type {[id: number, time: number, microseconds: number, words: string[]][]} */
  const log = redis.ask("SLOWLOG", "GET", "-1");
  if (log.length === logLength) throw new Error(`${input.name}: the slow log overflowed`);
  const [, , microseconds = thresholdMicroseconds, words = []] = log.sort((a, b) => b[2] - a[2])[0] ?? [];
  const command = words.slice(0, /^fcall/i.test(words[0]) ? 2 : 1).join(" ");
  return { ms: microseconds / 1000, command, remark };
}

/**
 * @param {Settings} settings
 * @returns {Promise<import("../../report.js").Finding[]>}
 */
export async function longestCall(settings) {
  // The slow log goes by the clock, so on one core it would count the gateway's turns too.
  const apart = { core: settings.cores.load };
  const results = await alternate(settings.runs, hardInputs(settings), (input) =>
    withStage(settings, apart, (stage) => longestOf(stage, input)),
  );

  const rows = [...results].map(([{ name }, runs]) => {
    const remark = runs.find((run) => run.remark)?.remark;
    const commands = new Set(runs.map(({ command }) => command || `none over ${figure(thresholdMicroseconds)} µs`));
    return [remark ? `${name} (${remark})` : name, spread(runs.map(({ ms }) => ms)), [...commands].join(", ")];
  });
  const longest = Array.from({ length: settings.runs }, (_, run) =>
    Math.max(...[...results.values()].map((runs) => runs[run].ms)),
  );
  return [
    "The longest call in Redis's slow log, with the setting up of each input. Here Redis has its core to itself:",
    table(["input", "ms", "call"], rows),
    atMost(mostMs, "The longest call to Redis, ms", longest),
  ];
}
