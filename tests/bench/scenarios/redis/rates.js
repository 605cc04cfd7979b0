// Deliveries a second on Redis, with one gateway and with several, and Redis's own share of a user's message.

import { withDirectory } from "../../directory.js";
import { runLoad } from "../../load.js";
import { atMost, spread, table } from "../../report.js";
import { alternate } from "../../runs.js";
import { onMemory } from "../../servers/gateway.js";
import { nchanOnRedis, onRedis, severalOnRedis } from "../../servers/redis.js";
import { withServer } from "../../servers/server.js";
import { compareRates, throughput } from "../throughput.js";
import { bareAppendMicroseconds } from "./bare-append.js";
import { concurrency, exactly, saveDelayMs, scaled } from "./sizes.js";

/**
 * @typedef {import("../../settings.js").Settings} Settings
 * @typedef {import("../../report.js").Finding} Finding
 */

const mostOverBare = 3;

const overOneGateway = severalOnRedis.map((server) => ({ server, baseline: onRedis }));
const sharing =
  "Devices and publishers are spread evenly over the gateways. " +
  "All gateways share one core with Redis, so their ratio shows what a further gateway costs, not what it adds.";

/**
 * @param {Settings} settings
 * @returns {Promise<Finding[]>}
 */
export async function fanOut(settings) {
  const subscribers = scaled(settings, 1000);
  const flags = /** @type {const} */ ({ workload: "fan-out", transport: "websocket", subscribers });
  // Nchan on Redis fails the count of deliveries under this load.
  const servers = [onMemory, onRedis, ...severalOnRedis];
  const ratios = [{ server: onRedis, baseline: onMemory, atLeast: 0.5 }, ...overOneGateway];
  return [
    `One topic to ${exactly(subscribers)} WebSocket devices. ${sharing}`,
    ...(await throughput(settings, servers, flags, ratios)),
  ];
}

/**
 * @param {Settings} settings
 * @param {import("../../servers/server.js").Server} server
 * @param {import("../../load.js").LoadFlags} flags
 */
function runPerUser(settings, server, flags) {
  return withDirectory(settings, (directory) =>
    withServer(settings, server, directory, (instance) =>
      runLoad(settings, server, instance, {
        ...flags,
        ...([onRedis, ...severalOnRedis].includes(server) && { "save-delay": saveDelayMs / 1000 }),
        ...(server === onRedis && { "store-pid": Number(instance.storePid) }),
      }),
    ),
  );
}

/**
 * @param {number[]} own Microseconds, in each run.
 * @param {number[]} bare
 * @returns {Finding[]}
 */
function redisShare(own, bare) {
  const ratios = own.map((microseconds, run) => microseconds / bare[run]);
  return [
    "All of Redis's CPU under one gateway, until the last save, beside a function that only appends and publishes, " +
      `called ${concurrency} at a time:`,
    table(["a user's message, µs", "the function, µs", "ratio"], [[spread(own), spread(bare), spread(ratios)]]),
    atMost(mostOverBare, "Redis CPU for a user's message ÷ for appending and publishing", ratios),
  ];
}

/**
 * @param {Settings} settings
 * @returns {Promise<Finding[]>}
 */
export async function perUser(settings) {
  const subscribers = scaled(settings, 10_000);
  const { seconds } = settings;
  const flags = /** @type {const} */ ({ workload: "per-user", transport: "websocket", subscribers, seconds });
  /** @type {number[][]} */
  const [own, bare] = [[], []];
  const servers = [onMemory, onRedis, nchanOnRedis, ...severalOnRedis];
  const results = await alternate(settings.runs, servers, async (server) => {
    const report = await runPerUser(settings, server, flags);
    if (server === onRedis) {
      own.push(report.store_cpu_seconds_per_message * 1e6);
      bare.push(await bareAppendMicroseconds(settings, subscribers));
    }
    return report;
  });
  return [
    `${exactly(subscribers)} users on WebSocket, one message a request. ${sharing}`,
    ...compareRates(results, flags, [
      { server: onRedis, baseline: onMemory, atLeast: 0.45 },
      { server: onRedis, baseline: nchanOnRedis, atLeast: 1 },
      ...overOneGateway,
    ]),
    ...redisShare(own, bare),
  ];
}
