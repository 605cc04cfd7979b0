// The Redis store: against Nchan on the same Redis, and what each kind of work costs, for sizing a fleet.

import { setTimeout as sleep } from "node:timers/promises";

import { withDirectory } from "../directory.js";
import { call, open } from "../http.js";
import { cpuMicroseconds, residentBytes } from "../process.js";
import { spread, table } from "../report.js";
import { gateway, onSqlite } from "../servers/gateway.js";
import { nchanOnRedis, onRedis, startRedis } from "../servers/redis.js";
import { withServer } from "../servers/server.js";
import { payload } from "./device.js";
import { throughput } from "./throughput.js";

/**
 * @typedef {import("../settings.js").Settings} Settings
 * @typedef {number[]} Cost In the order of `costColumns`.
 * @typedef {(name: string, count: number, work: () => Promise<unknown>) => Promise<void>} Meter
 */

const users = Array.from({ length: 4000 }, (_, i) => `u${i}`);
const messagesEach = 5;
const costColumns = ["Redis CPU, µs", "gateway CPU, µs", "Redis memory, bytes", "gateway memory, bytes"];

/**
 * Calls `step` for every user, 64 at a time.
 * @template T
 * @param {(user: string) => Promise<T>} step
 */
async function forUsers(step) {
  const results = [];
  for (let i = 0; i < users.length; i += 64) results.push(...(await Promise.all(users.slice(i, i + 64).map(step))));
  return results;
}

/**
 * Connects every user over SSE. `received` resolves once each has had that many messages.
 * @param {number} port
 */
async function connectAll(port) {
  let count = 0;
  const streams = await forUsers((user) => open(port, "GET", `/ramen/receive?user=${user}`));
  for (const stream of streams) {
    stream.on("error", () => {}).on("data", (bytes) => (count += `${bytes}`.split("}\n").length - 1));
  }
  return {
    /** @param {number} each */
    async received(each) {
      for (const deadline = Date.now() + 20_000; count < each * users.length; await sleep(5)) {
        if (Date.now() > deadline) throw new Error(`${count} of ${each * users.length} messages arrived`);
      }
    },
    checkOpen() {
      if (streams.some((stream) => stream.destroyed)) throw new Error("a stream ended while it was idle");
    },
    close: () => streams.forEach((stream) => stream.destroy()),
  };
}

/**
 * @param {number} port
 * @param {Meter} meter
 */
async function deliver(port, meter) {
  /** @type {Awaited<ReturnType<typeof connectAll>>} */
  let devices;
  await meter("a new device connects", users.length, async () => (devices = await connectAll(port)));
  await meter("a message is published and sent", users.length * messagesEach, async () => {
    for (let round = 0; round < messagesEach; round++) {
      await forUsers((user) => call(port, "POST", "/ramen/publish", { user, data: payload(user) }));
    }
    await devices.received(messagesEach);
  });
  await meter(`a message is acknowledged, ${messagesEach} to an ack`, users.length * messagesEach, () =>
    forUsers((user) => call(port, "POST", `/ramen/ack?user=${user}&seq=${messagesEach}`)),
  );
  await meter("a device subscribes to a shared topic", users.length, () =>
    forUsers((user) => call(port, "PUT", `/ramen/subscriptions?user=${user}&topic=news`)),
  ).finally(() => devices.close());
}

/**
 * A script that times two periods in which the devices do nothing.
 * @param {string} name What happens to each of them once in a period.
 * @param {number} periodSeconds
 * @returns {(port: number, meter: Meter) => Promise<void>}
 */
const stayIdle = (name, periodSeconds) => async (port, meter) => {
  const devices = await connectAll(port);
  await sleep(periodSeconds * 1000);
  await meter(name, 2 * users.length, () => sleep(2 * periodSeconds * 1000));
  devices.checkOpen();
  devices.close();
};

/**
 * Runs `script` against a fresh gateway and Redis, and adds what its steps cost to `costs`.
 * @param {Settings} settings
 * @param {string[]} flags
 * @param {(port: number, meter: Meter) => Promise<void>} script
 * @param {Map<string, Cost[]>} costs
 */
function measureCosts(settings, flags, script, costs) {
  return withDirectory(settings, async (directory) => {
    const store = await startRedis(settings, directory);
    const server = gateway(onRedis.name, ["--store", store.url, ...flags]);
    await withServer(settings, server, directory, ({ port, child }) => {
      const read = () => [
        cpuMicroseconds(store.child.pid),
        cpuMicroseconds(child.pid),
        store.info("used_memory") - store.info("mem_clients_normal"),
        residentBytes(child.pid),
      ];
      return script(port, async (name, count, work) => {
        const before = read();
        await work();
        costs.set(name, [...(costs.get(name) ?? []), read().map((now, i) => (now - before[i]) / count)]);
      });
    }).finally(() => store.child.stop());
  });
}

/** @param {Settings} settings */
async function costTable(settings) {
  /** @type {Map<string, Cost[]>} */
  const costs = new Map();
  for (let run = 1; run <= settings.runs; run++) {
    console.error(`  run ${run} of ${settings.runs}: costs`);
    await measureCosts(settings, [], deliver, costs);
    const [leases, heartbeats] = [stayIdle("a device stays for one lease", 3), stayIdle("a heartbeat is sent", 1)];
    await measureCosts(settings, ["--redis-lease", "3s", "--heartbeat", "1m"], leases, costs);
    await measureCosts(settings, ["--redis-lease", "1h", "--heartbeat", "1s"], heartbeats, costs);
  }
  return table(
    ["each time that", ...costColumns],
    [...costs].map(([name, runs]) => [name, ...costColumns.map((_, i) => spread(runs.map((cost) => cost[i])))]),
  );
}

/** @param {Settings} settings */
export async function redis(settings) {
  const transport = "websocket";
  return [
    "10,000 users on WebSocket, one message a request:",
    ...(await throughput(settings, [onRedis, nchanOnRedis], { workload: "per-user", transport, subscribers: 10_000 }, [
      { server: onRedis, baseline: nchanOnRedis, atLeast: 1 },
    ])),
    // Nchan on Redis fails the count of deliveries under this load.
    "One topic to 1,000 WebSocket devices:",
    ...(await throughput(settings, [onRedis, onSqlite], { workload: "fan-out", transport, subscribers: 1000 }, [
      { server: onRedis, baseline: onSqlite },
    ])),
    `Costs among ${users.length.toLocaleString("en-US")} users on SSE, with 100 bytes of data in a message:`,
    await costTable(settings),
  ];
}
