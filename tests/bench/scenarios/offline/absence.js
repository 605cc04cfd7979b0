// Whether a returning device costs more, the more broadcasts it has missed.

import { atMost, figure } from "../../report.js";
import { costOf, costTable, each, ratios, untilSaved } from "./cost.js";
import { mailboxMessages } from "./topic.js";

/** @typedef {import("./cost.js").Cost} Cost */

const absences = [mailboxMessages, 10_000, 100_000];
const devicesInRun = 20;
const mostRatio = 2;

const exactly = new Intl.NumberFormat("en-US").format;

/**
 * @param {import("../../settings.js").Settings} settings
 * @param {import("./index.js").Stage} stage Whose crowd has had no lasting message.
 * @returns {Promise<import("../../report.js").Finding[]>}
 */
export async function absence(settings, { instance: { child }, crowd }) {
  /** @type {[{name: string}, Cost[]][]} */
  const results = [];
  for (const missed of absences) {
    console.error(`  returning after ${exactly(missed)} broadcasts`);
    await crowd.prepare(missed - crowd.published)();
    const comeBack = () => crowd.verify(devicesInRun);
    await comeBack();
    await untilSaved(child.pid);

    const costs = [];
    while (costs.length < settings.runs) costs.push(each(await costOf(child.pid, comeBack), devicesInRun));
    const got = `${missed > mailboxMessages ? "a gap and " : ""}${exactly(crowd.backlog().length)} messages`;
    results.push([{ name: `${exactly(missed)}, and got ${got}` }, costs]);
  }

  const [baseline, ...longer] = results.map(([, costs]) => costs);
  const targets = longer.flatMap((costs, i) => {
    const work = `Returning after ${figure(absences[i + 1])} broadcasts ÷ after ${exactly(absences[0])}`;
    return [
      atMost(mostRatio, `${work}: time`, ratios(costs, baseline, "ms")),
      atMost(mostRatio, `${work}: server CPU`, ratios(costs, baseline, "cpuMs")),
    ];
  });
  return ["A device connects, reads its backlog and acknowledges it:", costTable("missed", results), ...targets];
}
