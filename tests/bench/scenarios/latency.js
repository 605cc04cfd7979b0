// Publish to receipt on a quiet server, timed from when each message was due.

import { panel } from "../chart.js";
import { measure, nanosecondsPerDelivery } from "../load.js";
import { atMost, spread, table } from "../report.js";
import { median } from "../runs.js";
import { bun } from "../servers/bun.js";
import { onSqlite } from "../servers/gateway.js";
import { nchan } from "../servers/nchan.js";

/** @typedef {import("../load.js").Report} Report */

const peers = [nchan, bun];
const mostMsBehind = 0.5;

/** @param {Report} report */
const p50 = (report) => report.p50_seconds * 1000;

/** @param {Report} report */
export const p99 = (report) => report.p99_seconds * 1000;

/**
 * @param {Map<{name: string}, Report[]>} results
 * @param {string} [heading] Of the column of names.
 */
export function latencyTable(results, heading = "server") {
  const rows = [...results].map(([server, reports]) => [
    server.name,
    ...[p50, p99, nanosecondsPerDelivery].map((column) => spread(reports.map(column))),
  ]);
  return table([heading, "p50, ms", "p99, ms", "server CPU, ns a delivery"], rows);
}

/**
 * @param {import("../settings.js").Settings} settings
 * @param {string} work Its name among the targets and in the chart.
 * @param {{workload: string, subscribers: number, rate: number}} flags
 * @param {{charted?: boolean}} [options]
 * @returns {Promise<import("../report.js").Finding[]>}
 */
export async function latency(settings, work, flags, { charted = false } = {}) {
  const servers = [onSqlite, ...peers];
  const results = await measure(settings, servers, { ...flags, transport: "websocket", seconds: settings.seconds });

  /** @param {import("../servers/server.js").Server} server */
  const p50s = (server) => (results.get(server) ?? []).map(p50);
  const [best] = [...peers].sort((a, b) => median(p50s(a)) - median(p50s(b)));
  const behind = p50s(onSqlite).map((own, run) => own - p50s(best)[run]);

  return [
    latencyTable(results),
    atMost(mostMsBehind, `${work}: ms by which p50 trails the best peer, ${best.name}`, behind),
    ...(charted ? [panel(work, "p50 in milliseconds; less is better", results, p50)] : []),
  ];
}
