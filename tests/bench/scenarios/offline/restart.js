// How long the gateway takes to start after kill -9, with a message pending for each of a crowd of devices.

import { copyStore, directoryBytes, withDirectory } from "../../directory.js";
import { call } from "../../http.js";
import { inParallel } from "../../parallel.js";
import { pipeline, request } from "../../pipeline.js";
import { residentBytes } from "../../process.js";
import { atMost, figure, mebibytes, spread, table } from "../../report.js";
import { alternate } from "../../runs.js";
import { withServer } from "../../servers/server.js";
import { connectDevice, payload } from "../device.js";
import { comeHome, homecomingFindings } from "./homecoming.js";
import { largestArray, longTtl, names, Topic } from "./topic.js";

/**
 * @typedef {import("../../settings.js").Settings} Settings
 * @typedef {import("../../servers/server.js").Server} Server
 */

const sampledDevices = 100;
const mostSeconds = 5;

/**
 * Publishes to each user, and kills the gateway as soon as the last publish is answered.
 * @param {Settings} settings
 * @param {import("../../servers/server.js").Instance} instance
 */
async function fillAndKill({ devices }, { port, child }) {
  const crowd = new Topic(port, names.crowd, devices);
  /** @param {number} array */
  function publish(array) {
    const first = array * largestArray;
    const users = Array.from({ length: Math.min(largestArray, devices - first) }, (_, i) => crowd.user(first + i));
    const messages = users.map((user) => ({ user, ttl: longTtl, data: payload(user) }));
    return request("POST", "/ramen/publish", messages);
  }
  await pipeline(port, Math.ceil(devices / largestArray), publish, { connections: 4 });
  await child.stop("SIGKILL");
}

/**
 * Rejects unless devices from the first to the last still have their subscription and their message.
 * @param {Topic} crowd
 */
function checkSample(crowd) {
  return inParallel(sampledDevices, 8, async (sample) => {
    const user = crowd.user(Math.round((sample * (crowd.subscribers - 1)) / (sampledDevices - 1)));
    const { topics } = JSON.parse(await call(crowd.port, "GET", `/ramen/subscriptions?user=${user}`));
    if (`${topics}` !== crowd.name) throw new Error(`${user} holds [${topics}] in place of ${crowd.name}`);

    const device = await connectDevice(crowd.port, "sse", `user=${user}`);
    await device.expect([payload(user)]);
    device.close();
  });
}

/**
 * Starts on a copy of the files, so that every run recovers from the same crash.
 * @param {Settings} settings
 * @param {Server} server
 * @param {string} crashed
 */
function recover(settings, server, crashed) {
  return withDirectory(settings, (directory) => {
    copyStore(crashed, directory);
    const start = performance.now();
    return withServer(settings, server, directory, async ({ port, child }) => {
      const [seconds, resident] = [(performance.now() - start) / 1000, residentBytes(child.pid)];
      const crowd = new Topic(port, names.crowd, settings.devices);
      await checkSample(crowd);
      return { seconds, resident, ...(await comeHome(child.pid, crowd, payload)) };
    });
  });
}

/**
 * @param {Settings} settings
 * @param {Server} server
 * @param {string} directory A store that holds the crowd, and no message.
 * @returns {Promise<import("../../report.js").Finding[]>}
 */
export async function restart(settings, server, directory) {
  const name = `${figure(settings.devices)} messages for as many devices`;
  console.error(`  storing ${name}`);
  await withServer(settings, server, directory, (instance) => fillAndKill(settings, instance));
  const [runs] = (await alternate(settings.runs, [{ name }], () => recover(settings, server, directory))).values();

  const seconds = runs.map((run) => run.seconds);
  const resident = runs.map((run) => run.resident);
  return [
    "Starting after kill -9:",
    table(
      ["pending", "seconds to ready", "resident MiB", "store MiB"],
      [[name, spread(seconds), spread(resident, mebibytes), mebibytes(directoryBytes(directory))]],
    ),
    atMost(mostSeconds, `Starting with ${name}: seconds`, seconds),
    ...homecomingFindings(settings.devices, runs),
  ];
}
