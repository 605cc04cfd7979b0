// What a change costs: this build beside another, on each store.

import { onMemory, onSqlite } from "../servers/gateway.js";
import { onRedis } from "../servers/redis.js";
import { throughput } from "./throughput.js";

/**
 * @param {import("../settings.js").Settings} settings
 * @param {Record<string, import("../load.js").LoadFlags>} works By caption.
 * @returns {Promise<import("../report.js").Finding[]>}
 */
export async function besideBaseline(settings, works) {
  const build = settings.baseline;
  if (!build) throw new Error("it needs --baseline DIR");
  const findings = [];
  for (const [caption, flags] of Object.entries(works)) {
    for (const server of [onSqlite, onMemory, onRedis]) {
      /** @type {import("../servers/server.js").Server} */
      const baseline = {
        ...server,
        name: `${server.name}, baseline`,
        start: (own, directory) => server.start({ ...own, build }, directory),
      };
      const ratios = [{ server, baseline, atLeast: 0.95 }];
      findings.push(`${caption}:`, ...(await throughput(settings, [baseline, server], flags, ratios)));
    }
  }
  return findings;
}
