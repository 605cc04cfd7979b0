// Whether a new device waits longer for a topic's latest value when a million other topics have one.

import { setTimeout as sleep } from "node:timers/promises";

import { withDirectory } from "../../directory.js";
import { call } from "../../http.js";
import { pipeline, request } from "../../pipeline.js";
import { residentBytes } from "../../process.js";
import { atMost, figure, mebibytes, spread, table } from "../../report.js";
import { alternate } from "../../runs.js";
import { withServer } from "../../servers/server.js";
import { connectDevice, payload } from "../device.js";

/** @typedef {{name: string, port: number, pid: number, topics: number}} Subject */

const arraySize = 1000;
const gainsInARun = 300;
let users = 0;

/** @param {Subject} subject */
function fill({ port, topics }) {
  /** @param {number} n */
  const latest = (n) => ({ topic: `order/${n}`, retain: true, dedup: "position", ttl: "2h", data: payload(`${n}`) });
  /** @param {number} index */
  const array = (index) => Array.from({ length: arraySize }, (_, each) => latest(index * arraySize + each));
  return pipeline(port, topics / arraySize, (index) => request("POST", "/ramen/publish", array(index)));
}

/**
 * Milliseconds for each device, from connecting until it has the message.
 * @param {Subject} subject
 */
async function gainOne({ port, topics }) {
  const start = performance.now();
  for (let count = 0; count < gainsInARun; count++) {
    const n = Math.floor(Math.random() * topics);
    const device = await connectDevice(port, "sse", `user=u${users++}&topic=order/${n}`);
    await device.expect([payload(`${n}`)]);
    device.close();
  }
  return (performance.now() - start) / gainsInARun;
}

/**
 * Milliseconds to subscribe to all of them.
 * @param {Subject} subject
 */
async function gainAll({ port }) {
  const start = performance.now();
  await call(port, "PUT", `/ramen/subscriptions?user=u${users++}&topic=order`);
  return performance.now() - start;
}

/**
 * @param {import("../../settings.js").Settings} settings
 * @param {import("../../servers/server.js").Server} server
 * @returns {Promise<import("../../report.js").Finding[]>}
 */
export function gaining(settings, server) {
  /**
   * @template T
   * @param {number} topics
   * @param {(subject: Subject) => Promise<T>} use
   */
  const withTopics = (topics, use) =>
    withDirectory(settings, (directory) =>
      withServer(settings, server, directory, async ({ port, child }) => {
        const subject = { name: figure(topics), port, pid: child.pid, topics };
        console.error(`  retaining on ${subject.name} topics`);
        await fill(subject);
        return use(subject);
      }),
    );
  const most = Math.ceil((1_000_000 * settings.scale) / arraySize) * arraySize;
  return withTopics(most, (many) =>
    withTopics(arraySize, async (few) => {
      // The last of the filling is saved meanwhile.
      await sleep(3000);
      const one = await alternate(settings.runs, [many, few], gainOne);
      const all = await alternate(settings.runs, [many, few], gainAll);
      const [own, baseline] = [...one.values()];
      return [
        table(
          ["retained topics", "one topic, ms", "their parent, ms", "the gateway's memory, MiB"],
          [many, few].map((each) => [
            each.name,
            ...[one, all].map((results) => spread(results.get(each) ?? [])),
            mebibytes(residentBytes(each.pid)),
          ]),
        ),
        atMost(
          3,
          `${server.name}: gaining one of ${many.name} retained topics ÷ one of ${few.name}`,
          own.map((ms, run) => ms / baseline[run]),
        ),
      ];
    }),
  );
}
