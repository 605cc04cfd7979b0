// What compression saves on the wire, and what it costs the gateway.

import { once } from "node:events";
import net from "node:net";

import { order } from "../../e2e/support/order.js";
import { range, seededRandom } from "../../e2e/support/values.js";
import { withDirectory } from "../directory.js";
import { call, host, silenceMs } from "../http.js";
import { cpuMicroseconds } from "../process.js";
import { figure, percent, spread, table } from "../report.js";
import { alternate, median } from "../runs.js";
import { onMemory, onSqlite } from "../servers/gateway.js";
import { withServer } from "../servers/server.js";
import { bytesPerDevice } from "./idle.js";
import { throughput } from "./throughput.js";

/**
 * @typedef {import("../settings.js").Settings} Settings
 * @typedef {import("../servers/server.js").Transport} Transport
 * @typedef {{name: string, transport: Transport, bytes: number, toAll: boolean, compress: boolean}} Work
 */

const readerCount = 100;
const lastData = "the last message";
const asking = { ...onSqlite, name: `${onSqlite.name}, compression on`, loadFlags: { compress: "on" } };
/** @type {[Transport, string][]} */
const transports = [
  ["websocket", "WebSocket"],
  ["sse", "SSE"],
];

/**
 * A stream that only counts its bytes. The last message is too small to be compressed, and so can be seen.
 * @param {number} port
 * @param {number} user
 * @param {Work} work
 */
async function openReader(port, user, { transport, compress }) {
  const upgrade = ["Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13", `Sec-WebSocket-Key: ${"A".repeat(22)}==`];
  const [path, headers] =
    transport === "sse"
      ? [`receive?compress=${Number(compress)}&`, ["Accept-Encoding: gzip"]]
      : ["ws?", [...upgrade, ...(compress ? ["Sec-WebSocket-Extensions: permessage-deflate"] : [])]];
  const socket = net.connect(port, host).setTimeout(silenceMs, () => socket.destroy(new Error("the gateway fell silent")));
  socket.write([`GET /ramen/${path}user=u${user}&topic=news HTTP/1.1`, `Host: ${host}`, ...headers, "\r\n"].join("\r\n"));
  await once(socket, "data");
  const before = socket.bytesRead;
  let tail = "";
  /** @type {Promise<number>} */
  const bytes = new Promise((resolve, reject) => {
    socket.on("error", reject).on("end", () => reject(new Error("the stream ended early")));
    socket.on("data", (chunk) => {
      tail = (tail + chunk.subarray(-100).toString("latin1")).slice(-100);
      if (!tail.includes(lastData)) return;
      resolve(socket.bytesRead - before);
      socket.destroy();
    });
  });
  return { bytes };
}

/**
 * @param {Settings} settings
 * @param {Work} work
 */
function measure(settings, work) {
  const random = seededRandom(1);
  // Few enough to fit a mailbox, since nothing is acknowledged.
  const count = work.toAll ? Math.min(500, 2e6 / work.bytes) : Math.min(3000, 15e6 / work.bytes);
  const values = range(count).map(() => (work.bytes > 500 ? order(random, work.bytes) : JSON.stringify(order(random, 500)).replaceAll('"', "'").slice(0, work.bytes - 2)));
  const copies = work.toAll ? readerCount : 1;
  return withDirectory(settings, (directory) =>
    withServer(settings, onMemory, directory, async ({ port, pids: [pid] }) => {
      const readers = await Promise.all(range(readerCount).map((user) => openReader(port, user, work)));
      const before = cpuMicroseconds(pid);
      for (const [index, data] of values.entries()) {
        await call(port, "POST", "/ramen/publish", { ...(work.toAll ? { topic: "news" } : { user: `u${index % readerCount}` }), data });
      }
      await call(port, "POST", "/ramen/publish", { topic: "news", data: lastData });
      const wireBytes = (await Promise.all(readers.map(({ bytes }) => bytes))).reduce((sum, each) => sum + each);
      const microseconds = (cpuMicroseconds(pid) - before) / (count * copies);
      if (!/^ramen_compressions_total\{work="skipped"\} 0$/m.test(await call(port, "GET", "/metrics"))) {
        throw new Error("the gateway left some messages uncompressed, to save time");
      }
      return { microseconds, bytes: wireBytes / (count * copies), payload: JSON.stringify(values).length / count };
    }),
  );
}

/**
 * @param {Settings} settings
 * @param {Omit<Work, "name" | "compress">} work
 */
async function besidePlain(settings, work) {
  const both = [false, true].map((compress) => ({ ...work, compress, name: `${Object.values(work)}, compress ${compress}` }));
  const [plain, compressed] = (await alternate(settings.runs, both, (each) => measure(settings, each))).values();
  const cpu = [plain, compressed].map((runs) => figure(median(runs.map(({ microseconds }) => microseconds)))).join(" → ");
  const ratio = spread(compressed.map(({ microseconds }, run) => microseconds / plain[run].microseconds));
  return { plain: plain[0], compressed: compressed[0], cpu: `${cpu} µs: ${ratio}` };
}

/**
 * @param {Settings} settings
 * @returns {Promise<import("../report.js").Finding[]>}
 */
export async function compression(settings) {
  const findings = [];
  const sizes = [];
  const idle = [];
  for (const [transport, name] of transports) {
    for (const bytes of [100, 2000, 50_000]) {
      const toAll = await besidePlain(settings, { transport, bytes, toAll: true });
      const toOne = await besidePlain(settings, { transport, bytes, toAll: false });
      const { plain, compressed } = toAll;
      const wire = `${figure(plain.bytes)} → ${figure(compressed.bytes)}`;
      sizes.push([name, figure(plain.payload), wire, percent(compressed.bytes / plain.payload), toAll.cpu, toOne.cpu]);
    }
    const fanOut = { workload: "fan-out", transport, subscribers: 1000 };
    findings.push(
      `100 bytes to 1,000 ${name} devices:`,
      ...(await throughput(settings, [onSqlite, asking], fanOut, [{ server: asking, baseline: onSqlite, atLeast: 0.95 }])),
    );
    const resident = await bytesPerDevice(settings, [onSqlite, asking], transport, 10_000);
    idle.push([name, ...[...resident.values()].map((each) => spread(each))]);
  }
  return [
    table(["transport", "payload", "on the wire", "of the payload", `CPU a delivery, to ${readerCount}`, "to one"], sizes),
    ...findings,
    table(["resident bytes of an idle device", "plain", "compression on"], idle),
  ];
}
