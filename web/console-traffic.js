/** Which metrics the console shows, as totals and as charts. */

import { Chart } from "./console-chart.js";
import { countScale, latencyScale } from "./console-scales.js";
import { byId, element } from "./dom.js";

/** @import { Metrics } from "./console-metrics.js" */
/** @typedef {(now: Metrics, earlier: Metrics | undefined) => number | undefined} Reading */

const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const whole = new Intl.NumberFormat("en").format;

/** @param {number} seconds */
function duration(seconds) {
  if (seconds < 0.001) return `${short(seconds * 1e6)} µs`;
  return seconds < 1 ? `${short(seconds * 1000)} ms` : `${short(seconds)} s`;
}

/** @param {number} bytes */
function size(bytes) {
  const power = [3, 2, 1].find((each) => bytes >= 1024 ** each) ?? 0;
  return `${whole(Number((bytes / 1024 ** power).toFixed(1)))} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/** @type {(transport: string) => Reading} */
const connections = (transport) => (now) => now.value("ramen_connections", { transport });
/** @type {(name: string, labels?: Record<string, string>) => Reading} */
const rate = (name, labels) => (now, earlier) => now.rate(earlier, name, labels);
/** @type {(name: string, fraction: number) => Reading} */
const quantile = (name, fraction) => (now, earlier) => now.quantile(earlier, name, fraction);

const TOTALS = [
  { title: "Connections", metric: "ramen_connections", format: whole },
  { title: "Devices", metric: "ramen_devices", format: whole },
  { title: "Pending messages", metric: "ramen_pending_messages", format: whole },
  { title: "Stored", metric: "ramen_stored_bytes", format: size },
];

const CHARTS = [
  {
    title: "Connections",
    format: short,
    scale: countScale,
    readings: {
      WebSocket: connections("websocket"),
      SSE: connections("sse"),
      Chat: connections("chat"),
      HTTP: connections("http"),
      gRPC: connections("grpc"),
      Transistor: connections("transistor"),
    },
  },
  {
    title: "Messages a second",
    format: short,
    scale: countScale,
    readings: {
      Published: rate("ramen_messages_published_total"),
      Sent: rate("ramen_messages_sent_total"),
      Acked: rate("ramen_messages_total", { fate: "acked" }),
      Expired: rate("ramen_messages_total", { fate: "expired" }),
      Dropped: rate("ramen_messages_total", { fate: "dropped" }),
      Replaced: rate("ramen_messages_total", { fate: "replaced" }),
      Withdrawn: rate("ramen_messages_total", { fate: "withdrawn" }),
    },
  },
  {
    title: "Latency",
    format: duration,
    scale: latencyScale,
    readings: {
      "Send p50": quantile("ramen_publish_to_write_seconds", 0.5),
      "Send p99": quantile("ramen_publish_to_write_seconds", 0.99),
      "Store p50": quantile("ramen_commit_seconds", 0.5),
      "Store p99": quantile("ramen_commit_seconds", 0.99),
    },
  },
];

const totals = TOTALS.map(({ title, ...total }) => {
  const cell = element("dd", {}, "–");
  return { ...total, cell, box: element("div", {}, element("dt", {}, title), cell) };
});
const charts = CHARTS.map(({ readings, ...spec }) => ({
  chart: new Chart({ ...spec, lines: Object.keys(readings) }),
  readings: Object.values(readings),
}));
byId("totals", HTMLElement).append(...totals.map(({ box }) => box));
byId("charts", HTMLElement).append(...charts.map(({ chart }) => chart.element));

/** @type {Metrics | undefined} */
let earlier;

/** @param {Metrics} now Empty if the gateway did not answer, which shows as a break. */
export function showTraffic(now) {
  for (const { metric, format, cell } of totals) {
    const value = now.value(metric);
    cell.textContent = value === undefined ? "–" : format(value);
  }
  for (const { chart, readings } of charts) chart.add(now.timeMs, readings.map((read) => read(now, earlier)));
  earlier = now;
}
