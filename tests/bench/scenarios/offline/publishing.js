// Whether publishing costs more when a crowd of offline devices holds the topic.

import { atMost, figure } from "../../report.js";
import { alternate } from "../../runs.js";
import { costOf, costTable, ratios, untilSaved } from "./cost.js";

const mostRatio = 1.2;

const works = [
  { name: "one message a request", messages: 3000, arraySize: 1 },
  { name: "arrays of 100", messages: 50_000, arraySize: 100 },
];

/**
 * @param {import("../../settings.js").Settings} settings
 * @param {import("./index.js").Stage} stage
 * @returns {Promise<import("../../report.js").Finding[]>}
 */
export function publishing(settings, { instance: { child }, crowd, empty }) {
  const subjects = [crowd, empty].map((topic) => ({ name: figure(topic.subscribers), topic }));
  const caption = `Publishing to ${figure(crowd.subscribers)} offline ÷ to none`;
  return comparePublishing(settings, child.pid, subjects, "offline subscribers", caption);
}

/**
 * The first subject's cost, over the second's.
 * @param {import("../../settings.js").Settings} settings
 * @param {number} pid The gateway's.
 * @param {{name: string, topic: import("./topic.js").Topic}[]} subjects
 * @param {string} heading Of their names.
 * @param {string} caption
 * @returns {Promise<import("../../report.js").Finding[]>}
 */
export async function comparePublishing(settings, pid, subjects, heading, caption) {
  // The target is narrow, and the disk's flushes vary.
  const runs = 2 * settings.runs - 1;
  const findings = [];
  for (const { name, messages, arraySize } of works) {
    await untilSaved(pid);
    const results = await alternate(runs, subjects, ({ topic }) => costOf(pid, topic.prepare(messages, arraySize)));
    await subjects[0].topic.verify();

    const [own, baseline] = results.values();
    const work = `${caption}, ${name}`;
    findings.push(
      `Publishing ${figure(messages)} messages, ${name}; runs: ${runs}.`,
      costTable(heading, results),
      atMost(mostRatio, `${work}: time`, ratios(own, baseline, "ms")),
      atMost(mostRatio, `${work}: bytes written`, ratios(own, baseline, "bytes")),
    );
  }
  return findings;
}
