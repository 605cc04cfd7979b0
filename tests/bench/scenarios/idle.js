// What a connection costs in memory while nothing is sent to it.

import { panel } from "../chart.js";
import { measure } from "../load.js";
import { atMost, figure, spread, table } from "../report.js";
import { bun } from "../servers/bun.js";
import { onSqlite, overTls } from "../servers/gateway.js";
import { nchan } from "../servers/nchan.js";

/**
 * @typedef {import("../settings.js").Settings} Settings
 * @typedef {import("../servers/server.js").Server} Server
 * @typedef {import("../servers/server.js").Transport} Transport
 */

const [few, many] = [1000, 10_000];

/** The second wait is long enough for the gateway to have saved its new devices. */
const waits = { "warm-up": 0.3, seconds: 1.5 };

/** @type {{transport: Transport, name: string, mostBytes: number, servers: Server[]}[]} */
const transports = [
  { transport: "sse", name: "SSE", mostBytes: 2000, servers: [onSqlite, nchan] },
  { transport: "websocket", name: "WebSocket", mostBytes: 6000, servers: [onSqlite, nchan, bun] },
];

/**
 * @param {Settings} settings
 * @param {Server[]} servers
 * @param {Transport} transport
 * @param {number} subscribers
 * @returns {Promise<Map<Server, number[]>>}
 */
export async function bytesPerDevice(settings, servers, transport, subscribers) {
  const results = await measure(settings, servers, { workload: "idle", transport, subscribers, ...waits });
  /** @param {import("../load.js").Report} report */
  const bytes = (report) => (report.resident_bytes_after - report.resident_bytes_before) / subscribers;
  return new Map([...results].map(([server, reports]) => [server, reports.map(bytes)]));
}

/**
 * @param {Settings} settings
 * @returns {Promise<import("../report.js").Finding[]>}
 */
export async function idle(settings) {
  const rows = [];
  const findings = [];
  for (const { transport, name, mostBytes, servers } of transports) {
    const atFew = await bytesPerDevice(settings, servers, transport, few);
    const atMany = await bytesPerDevice(settings, servers, transport, many);
    /** @param {Server} server */
    const both = (server) => [atFew, atMany].map((results) => results.get(server) ?? []);
    rows.push(...servers.map((server) => [server.name, name, ...both(server).map((bytes) => spread(bytes))]));

    const [ownAtFew, own] = both(onSqlite);
    const growth = own.map((bytes, run) => bytes / ownAtFew[run]);
    findings.push(
      atMost(mostBytes, `Idle on ${name}: bytes a device at ${figure(many)}`, own),
      atMost(1, `Idle on ${name}: bytes a device at ${figure(many)} ÷ at ${figure(few)}`, growth),
    );
    if (transport === "websocket") {
      findings.push(panel(`${figure(many)} idle WebSockets`, "resident bytes each; less is better", atMany, Number));
    }
  }
  const [withTls] = (await bytesPerDevice(settings, [overTls], "websocket", few)).values();
  rows.push([overTls.name, "WebSocket", spread(withTls), "not measured"]);
  return [table(["server", "transport", `at ${figure(few)}`, `at ${figure(many)}`], rows), ...findings];
}
