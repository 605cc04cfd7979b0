// Deliveries a second, server against server.

import { panel } from "../chart.js";
import { measure, nanosecondsPerDelivery } from "../load.js";
import { atLeast, percent, spread, table } from "../report.js";
import { median } from "../runs.js";

/**
 * @typedef {import("../servers/server.js").Server} Server
 * @typedef {import("../load.js").Report} Report
 * @typedef {import("../load.js").LoadFlags} LoadFlags
 *
 * @typedef {object} Ratio The rate of `server` over that of `baseline`, taken within each run.
 * @property {Server} server
 * @property {Server} baseline
 * @property {number} [atLeast] Makes it a target.
 */

/** Above this share of its core, and busier than the server, the load generator may be what limits the rate. */
const loadBound = 0.9;

/** @param {Report} report */
const rate = (report) => report.deliveries / report.seconds;

/**
 * A short name for the work, to stand outside its own section.
 * @param {LoadFlags} flags
 */
function nameOf(flags) {
  if (flags.workload === "fan-out") return `Fan-out on ${flags.transport === "sse" ? "SSE" : "WebSocket"}`;
  return flags["array-size"] ? `Per user, arrays of ${flags["array-size"]}` : "Per user, one message a request";
}

/**
 * @param {Server} server
 * @param {Report[]} reports
 */
function serverRow(server, reports) {
  const serverShare = median(reports.map((report) => report.server_cpu_seconds / report.seconds));
  const loadShare = median(reports.map((report) => report.load_cpu_seconds / report.seconds));
  return [
    server.name,
    spread(reports.map(rate)),
    spread(reports.map(nanosecondsPerDelivery)),
    percent(serverShare),
    percent(loadShare) + (loadShare > Math.max(loadBound, serverShare) ? ", may be the limit" : ""),
  ];
}

/** @param {Map<Server, Report[]>} results */
function serverTable(results) {
  const changing = [...results.values()].flat().some((report) => report.changes > 0);
  const header = ["server", "deliveries/s", "server CPU, ns a delivery", "server's core", "load's core"];
  const rows = [...results].map(([server, reports]) => [
    ...serverRow(server, reports),
    ...(changing ? [spread(reports.map((report) => report.changes / report.seconds))] : []),
  ]);
  return table(changing ? [...header, "changes/s"] : header, rows);
}

/**
 * @param {Map<Server, Report[]>} results
 * @param {LoadFlags} flags
 * @param {Ratio[]} ratios Those that name a server not measured are left out.
 * @param {{charted?: boolean}} [options]
 * @returns {import("../report.js").Finding[]}
 */
export function compareRates(results, flags, ratios, { charted = false } = {}) {
  const taken = ratios.flatMap((ratio) => {
    const [own, base] = [results.get(ratio.server), results.get(ratio.baseline)];
    return own && base ? [{ ...ratio, values: own.map((report, run) => rate(report) / rate(base[run])) }] : [];
  });
  const targets = taken.flatMap(({ server, baseline, atLeast: least, values }) => {
    return least === undefined ? [] : [atLeast(least, `${nameOf(flags)}: ${server.name} ÷ ${baseline.name}`, values)];
  });

  return [
    serverTable(results),
    table(
      ["server", "against", "ratio"],
      taken.map(({ server, baseline, values }) => [server.name, baseline.name, spread(values)]),
    ),
    ...targets,
    ...(charted ? [panel(nameOf(flags), "deliveries a second; more is better", results, rate)] : []),
  ];
}

/**
 * @param {import("../settings.js").Settings} settings
 * @param {Server[]} servers
 * @param {LoadFlags} flags
 * @param {Ratio[]} ratios
 * @param {{charted?: boolean}} [options]
 */
export async function throughput(settings, servers, flags, ratios, options) {
  const results = await measure(settings, servers, { ...flags, seconds: settings.seconds });
  return compareRates(results, flags, ratios, options);
}
