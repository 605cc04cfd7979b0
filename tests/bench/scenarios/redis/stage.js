// A fresh Redis with its gateways, for work that this process drives.

import { withDirectory } from "../../directory.js";
import { gateway } from "../../servers/gateway.js";
import { onRedis, startRedis } from "../../servers/redis.js";
import { withServer } from "../../servers/server.js";

/**
 * @typedef {import("../../settings.js").Settings} Settings
 * @typedef {import("../../servers/redis.js").Redis} Redis
 *
 * @typedef {object} Stage
 * @property {Redis} redis
 * @property {import("../../servers/server.js").Instance[]} gateways
 * @property {number} port Of the first gateway.
 */

/** Keeps what merely staying connected costs out of a measurement. */
export const quietFlags = ["--redis-lease", "1h", "--heartbeat", "1m"];

/**
 * Lends `use` several of what `lend` lends one of.
 * @template Item, T
 * @param {number} count
 * @param {(use: (item: Item) => Promise<T>) => Promise<T>} lend
 * @param {(items: Item[]) => Promise<T>} use
 * @returns {Promise<T>}
 */
export function withSeveral(count, lend, use) {
  return count === 0 ? use([]) : lend((item) => withSeveral(count - 1, lend, (rest) => use([item, ...rest])));
}

/**
 * @template T
 * @param {Settings} settings
 * @param {(redis: Redis, directory: string) => Promise<T>} use
 */
export function withBareRedis(settings, use) {
  return withDirectory(settings, async (directory) => {
    const redis = await startRedis(settings, directory);
    return use(redis, directory).finally(() => redis.child.stop());
  });
}

/**
 * @template T
 * @param {Settings} settings
 * @param {{flags?: string[], count?: number, core?: number}} gateways By default there is one, on Redis's core.
 * @param {(stage: Stage) => Promise<T>} use
 * @returns {Promise<T>}
 */
export function withStage(settings, { flags = [], count = 1, core = settings.cores.server }, use) {
  const placed = { ...settings, cores: { ...settings.cores, server: core } };
  return withBareRedis(settings, (redis, directory) => {
    const server = gateway(onRedis.name, ["--store", redis.url, ...flags]);
    return withSeveral(
      count,
      (useOne) => withServer(placed, server, directory, useOne),
      (/** @type {Stage["gateways"]} */ gateways) => use({ redis, gateways, port: gateways[0].port }),
    );
  });
}
