// Servers that keep their messages in a Redis of their own, which shares their core and counts as part of them.

import { execFileSync } from "node:child_process";

import { freePort, host } from "../http.js";
import { startPinned } from "../process.js";
import { gateway } from "./gateway.js";
import { nchanWith } from "./nchan.js";
import { whenStarted } from "./server.js";

/**
 * @typedef {import("./server.js").Server} Server
 * @typedef {import("../settings.js").Settings} Settings
 * @typedef {Awaited<ReturnType<typeof startRedis>>} Redis
 */

/**
 * @param {Settings} settings
 * @param {string} directory
 */
export async function startRedis(settings, directory) {
  const port = await freePort();
  const command = ["redis-server", "--bind", host, "--port", `${port}`, "--save", ""];
  const child = startPinned(settings.cores.server, command, { cwd: directory });
  await whenStarted(child, () => /Ready to accept connections/.exec(child.stdout())?.[0]);

  /** @param {string[]} args */
  const cli = (...args) =>
    execFileSync("redis-cli", ["-e", "-h", host, "-p", `${port}`, ...args], { encoding: "utf8", maxBuffer: Infinity });
  return {
    url: `redis://${host}:${port}`,
    port,
    child,
    /** @param {string[]} words A command. */
    ask: (...words) => JSON.parse(cli("--json", ...words)),
    /** @param {string[]} fields Some of `INFO`'s numbers, which are read at one moment. */
    info(...fields) {
      const text = cli("INFO");
      return fields.map((field) => Number(new RegExp(`^${field}:(.*)$`, "m").exec(text)?.[1]));
    },
  };
}

/**
 * @param {string} name
 * @param {(url: string) => Server} serverOn
 * @param {{count?: number, isReady?: (redis: Redis) => boolean}} options `count` servers share the Redis.
 * @returns {Server}
 */
function withRedis(name, serverOn, { count = 1, isReady = () => true }) {
  return {
    ...serverOn(""),
    name,
    async start(settings, directory) {
      const redis = await startRedis(settings, directory);
      /** @type {import("./server.js").Instance[]} */
      const fronts = [];
      /** @type {import("../process.js").Child["stop"]} */
      async function stop(signal) {
        await Promise.all(fronts.map(({ child }) => child.stop(signal)));
        await redis.child.stop();
      }
      try {
        while (fronts.length < count) fronts.push(await serverOn(redis.url).start(settings, directory));
        await whenStarted(fronts[0].child, () => isReady(redis) || undefined);
      } catch (error) {
        await stop();
        throw error;
      }
      const [port, ...otherPorts] = fronts.map((front) => front.port);
      return {
        port,
        otherPorts,
        pids: [...fronts.flatMap((front) => front.pids), redis.child.pid],
        storePid: redis.child.pid,
        child: { ...fronts[0].child, stderr: () => fronts.map(({ child }) => child.stderr()).join(""), stop },
      };
    },
  };
}

/** One gateway, two and three, each group on one Redis. */
export const [onRedis, ...severalOnRedis] = ["", ", two gateways", ", three gateways"].map((suffix, i) =>
  withRedis(`Ramen, Redis${suffix}`, (url) => gateway("Ramen", ["--store", url]), { count: i + 1 }),
);

/** In Nchan's default storage mode, `distributed`, where every message goes through Redis. */
export const nchanOnRedis = withRedis("Nchan, Redis", nchanWith, {
  // Nchan listens before it has Redis, and would do without it in silence if it were wrongly configured.
  isReady: (redis) => redis.info("pubsub_channels", "pubsubshard_channels").some((channels) => channels > 0),
});
