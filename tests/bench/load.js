// Runs ramen-load against servers.

import { join } from "node:path";

import { withDirectory } from "./directory.js";
import { jsonOutputOf } from "./process.js";
import { alternate } from "./runs.js";
import { withServer } from "./servers/server.js";

/**
 * @typedef {import("./settings.js").Settings} Settings
 * @typedef {import("./servers/server.js").Server} Server
 * @typedef {Record<string, number>} Report What ramen-load prints: see load/main.cpp.
 * @typedef {{transport: import("./servers/server.js").Transport} & Record<string, string | number>} LoadFlags
 */

/**
 * Puts the load on a server that is already running. Rejects if a delivery is missing.
 * @param {Settings} settings
 * @param {Server} server
 * @param {import("./servers/server.js").Instance} instance
 * @param {LoadFlags} flags
 * @returns {Promise<Report>}
 */
export function runLoad(settings, server, { port, otherPorts = [], pids }, flags) {
  const all = { ...flags, ...server.loadFlags, dialect: server.dialect };
  return jsonOutputOf(settings.cores.load, [
    join(settings.build, "ramen-load"),
    ...Object.entries(all).flatMap(([key, value]) => [`--${key}`, `${value}`]),
    ...[port, ...otherPorts].flatMap((each) => ["--port", `${each}`]),
    ...pids.flatMap((pid) => ["--server-pid", `${pid}`]),
  ]);
}

/**
 * @param {Settings} settings
 * @param {Server} server
 * @param {LoadFlags} flags
 */
function runOnce(settings, server, flags) {
  return withDirectory(settings, (directory) =>
    withServer(settings, server, directory, (instance) => runLoad(settings, server, instance, flags)),
  );
}

/**
 * Each server's reports, in the order of the runs. Servers without the transport are left out.
 * Rejects if a delivery is missing.
 * @param {Settings} settings
 * @param {Server[]} servers
 * @param {LoadFlags} flags
 */
export function measure(settings, servers, flags) {
  const able = servers.filter((server) => server.transports.includes(flags.transport));
  return alternate(settings.runs, able, (server) => runOnce(settings, server, flags));
}

/** @param {Report} report */
export const nanosecondsPerDelivery = (report) => (report.server_cpu_seconds / report.deliveries) * 1e9;
