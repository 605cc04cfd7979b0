// Every scenario, with the servers that it measures and its targets.

import { measure } from "../load.js";
import { figure } from "../report.js";
import { bareLoop } from "../servers/bare-loop.js";
import { bun } from "../servers/bun.js";
import { onMemory, onSqlite, onTwoThreads, overTls, syncModes } from "../servers/gateway.js";
import { nchan } from "../servers/nchan.js";
import { besideBaseline } from "./baseline.js";
import { churn } from "./churn.js";
import { compression } from "./compression.js";
import { grpc } from "./grpc.js";
import { idle } from "./idle.js";
import { latency, latencyTable } from "./latency.js";
import { matching } from "./matching.js";
import { grants } from "./offline/grants.js";
import { offline } from "./offline/index.js";
import { reconnect } from "./reconnect.js";
import { redis, redisParts } from "./redis/index.js";
import { throughput } from "./throughput.js";
import { topicScenarios } from "./topics/index.js";
import { triggers } from "./triggers.js";

/**
 * @typedef {import("../settings.js").Settings} Settings
 * @typedef {import("../servers/server.js").Server} Server
 *
 * @typedef {object} Scenario
 * @property {string} name As given on the command line.
 * @property {(settings: Settings) => string} title
 * @property {(settings: Settings) => Promise<import("../report.js").Finding[]>} run
 * @property {boolean} [onlyWhenNamed]
 */

const fanOut = /** @type {const} */ ({ workload: "fan-out", transport: "websocket", subscribers: 1000 });
const perUser = /** @type {const} */ ({ workload: "per-user", transport: "websocket", subscribers: 10_000 });
const arrays = { ...perUser, "array-size": 100 };
const pacedPerUser = { ...perUser, subscribers: 1000, rate: 1000 };

const servers = [onMemory, onSqlite, nchan, bun];
const charted = { charted: true };

/**
 * The gateway's rate, on its default store, over that of `baseline`.
 * @param {Server} baseline
 * @param {number} [atLeast]
 */
const against = (baseline, atLeast) => ({ server: onSqlite, baseline, atLeast });
const sqliteKeepsUp = against(onMemory, 0.75);

/** @type {Server[]} */
const whileChanging = ["subscribers", "others"].map((changers) => ({
  ...onSqlite,
  name: `${onSqlite.name}, ${changers} changing`,
  loadFlags: { "change-rate": 2000, changers },
}));

/**
 * A variant of the gateway beside another.
 * @param {Settings} settings
 * @param {Server} server
 * @param {Record<string, import("../load.js").LoadFlags>} works By caption.
 * @param {Server} [baseline]
 */
async function beside(settings, server, works, baseline = onSqlite) {
  const findings = [];
  for (const [caption, flags] of Object.entries(works)) {
    findings.push(`${caption}:`, ...(await throughput(settings, [baseline, server], flags, [{ server, baseline }])));
  }
  return findings;
}

/** @type {Scenario[]} */
export const scenarios = [
  {
    name: "websocket-fan-out",
    title: () => "One topic to 1,000 WebSocket devices",
    run: (settings) =>
      throughput(settings, servers, fanOut, [against(bun, 1.25), against(nchan), sqliteKeepsUp], charted),
  },
  {
    name: "sse-fan-out",
    title: () => "One topic to 1,000 SSE devices",
    run: (settings) =>
      throughput(settings, servers, { ...fanOut, transport: "sse" }, [against(nchan, 30), sqliteKeepsUp], charted),
  },
  {
    name: "per-user",
    title: () => "10,000 users on WebSocket, one message a request",
    run: (settings) =>
      throughput(settings, servers, perUser, [against(nchan, 1), against(bun, 1), sqliteKeepsUp], charted),
  },
  {
    name: "arrays",
    title: () => "10,000 users on WebSocket, arrays of 100",
    run: (settings) => throughput(settings, [onSqlite, bareLoop], arrays, [against(bareLoop, 0.8)], charted),
  },
  { name: "idle", title: () => "Resident bytes per idle device", run: idle },
  {
    name: "latency",
    title: () => "Publish to receipt: 1,000 messages a second among 1,000 WebSocket users",
    run: (settings) => latency(settings, "Latency to a user", pacedPerUser, charted),
  },
  {
    name: "topic-latency",
    title: () => "Publish to receipt: 100 messages a second to a topic of 100 WebSocket devices",
    run: (settings) => latency(settings, "Latency to a topic", { ...fanOut, subscribers: 100, rate: 100 }),
  },
  {
    name: "changes",
    title: () => "One topic to 1,000 WebSocket devices, while 2,000 subscriptions a second change",
    run(settings) {
      const ratios = whileChanging.map((server) => ({ server, baseline: onSqlite, atLeast: 0.85 }));
      return throughput(settings, [onSqlite, ...whileChanging], fanOut, ratios);
    },
  },
  { name: "matching", title: () => "Matching a topic", run: matching },
  { name: "reconnect", title: () => "15,000 devices reconnecting at once, each to 10 messages", run: reconnect },
  {
    name: "tls",
    title: () => "TLS beside plain",
    // With 10,000 users the handshakes, which are not measured, would take most of the benchmark's time.
    run: (settings) =>
      beside(settings, overTls, {
        "One topic to 1,000 WebSocket devices": fanOut,
        "1,000 users on WebSocket, one message a request": { ...perUser, subscribers: 1000 },
      }),
  },
  { name: "compression", title: () => "Streams that ask for compression, beside those that do not", run: compression },
  {
    name: "threads",
    title: ({ cores }) =>
      `Two threads beside one${cores.second === cores.load ? ", sharing a core with the load" : ""}`,
    run: (settings) =>
      beside(settings, onTwoThreads, {
        "One topic to 1,000 WebSocket devices": fanOut,
        "10,000 users on WebSocket, arrays of 100": arrays,
      }),
  },
  {
    name: "sync",
    title: () => "--sync normal beside --sync full, the default",
    async run(settings) {
      const [full, normal] = syncModes;
      const works = {
        "One topic to 1,000 WebSocket devices": fanOut,
        "10,000 users on WebSocket, one message a request": perUser,
      };
      return [
        ...(await beside(settings, normal, works, full)),
        "Publish to receipt, at 1,000 messages a second among 1,000 users:",
        latencyTable(await measure(settings, syncModes, { ...pacedPerUser, seconds: settings.seconds })),
      ];
    },
  },
  { name: "redis", title: () => "On Redis, which shares the server's core", run: redis },
  ...redisParts,
  { name: "triggers", title: () => "Rules that do not match; polling beside push", run: triggers },
  { name: "grpc", title: () => "Transistor over gRPC: 30-byte messages from one publisher", run: grpc },
  { name: "offline", title: ({ devices }) => `${figure(devices)} offline devices on one topic`, run: offline },
  ...topicScenarios,
  { name: "churn", title: () => "Memory and store size under churn", run: churn, onlyWhenNamed: true },
  {
    name: "grants",
    title: ({ devices }) => `A topic that ${figure(devices)} users have by grant`,
    run: grants,
    onlyWhenNamed: true,
  },
  {
    name: "baseline",
    title: () => "This build beside that in --baseline",
    run: (settings) =>
      besideBaseline(settings, {
        "One topic to 1,000 WebSocket devices": fanOut,
        "10,000 users on WebSocket, one message a request": perUser,
        "10,000 users on WebSocket, arrays of 100": arrays,
      }),
    onlyWhenNamed: true,
  },
];
