/** The cluster as one system: its totals and charts, and each gateway's share. */

import { Chart } from "./console-chart.js";
import { duration, localTime, short, size, whole } from "./console-format.js";
import { may, scopeNote } from "./console-key.js";
import { named } from "./console-names.js";
import { box, factList, hint, redraw, stateLabel } from "./console-parts.js";
import { quantile } from "./console-readings.js";
import { countScale, latencyScale } from "./console-scales.js";
import { byId, element } from "./dom.js";

/** @import { Cluster, Report } from "./console-api.js" */
/** @import { Figures, Point, Readings } from "./console-readings.js" */
/** @typedef {Record<string, (point: Point) => number | undefined>} Lines */

const TRANSPORTS = ["WebSocket", "SSE", "Chat", "HTTP", "gRPC", "Transistor"];
const COUNTS = ["Published", "Sent", "Acked", "Expired", "Dropped", "Replaced", "Withdrawn"];
const SHARED_NOTE = "Held is no backlog: Redis holds a topic's message until its TTL ends, even after every ack. It and Devices can lag by minutes.";

/** Whether the store is Redis. It outlasts a break in the answers, so that the labels stay. */
let isShared = false;

/** @type {(names: string[], group: "connections" | "rates") => Lines} */
const linesOf = (names, group) => Object.fromEntries(names.map((name) => [name, (point) => point[group][name.toLowerCase()]]));

/** @type {Lines} */
const LATENCIES = {
  "Send p50": ({ send }) => quantile(send, 0.5),
  "Send p99": ({ send }) => quantile(send, 0.99),
  "Store p50": ({ commit }) => quantile(commit, 0.5),
  "Store p99": ({ commit }) => quantile(commit, 0.99),
};

const charts = [
  { place: "rate-chart", title: "Messages a second", format: short, scale: countScale, lines: linesOf(COUNTS, "rates") },
  { place: "other-charts", title: "Connections", format: short, scale: countScale, lines: linesOf(TRANSPORTS, "connections") },
  { place: "other-charts", title: "Latency", format: duration, scale: latencyScale, lines: LATENCIES },
].map(({ place, lines, ...spec }) => {
  const chart = new Chart({ ...spec, lines: Object.keys(lines) });
  byId(place, HTMLElement).append(chart.element);
  return { chart, lines: Object.values(lines) };
});

/** @param {Figures} figures */
const sumOf = (figures) => Object.values(figures).reduce((sum, each) => sum + each, 0);

/**
 * @param {number | undefined} part
 * @param {number} total 0 if it is not known.
 */
const share = (part, total) => (part === undefined ? "–" : `${short(part)}${total > 0 ? ` (${Math.round((100 * part) / total)}%)` : ""}`);

/** @param {Report} report */
function gatewayState({ state, problems }) {
  if (state === "ready") return problems.length > 0 ? stateLabel("waiting", "Has a problem") : stateLabel("open", "Ready");
  return stateLabel("failed", state === "silent" ? "Silent" : "Not ready");
}

/**
 * @param {Cluster} cluster
 * @param {Readings} readings
 */
function gatewayBoxes({ gateways, complete }, readings) {
  /** @type {Record<string, (report: Report) => number | undefined>} */
  const measures = {
    Connections: ({ connections }) => sumOf(connections),
    "Published/s": ({ id }) => (complete ? readings.ratesOf(id).published : undefined),
    "Sent/s": ({ id }) => (complete ? readings.ratesOf(id).sent : undefined),
  };
  const counted = gateways.filter(({ state }) => complete && state !== "silent");
  const columns = Object.entries(measures).map(([title, measure]) => ({
    title,
    measure,
    total: counted.reduce((sum, each) => sum + (measure(each) ?? 0), 0),
  }));
  return gateways.map((report) => {
    const uptime = report.state === "silent" ? "" : hint(`up ${duration(Math.ceil(report.uptime_ms / 1000))}`);
    const heading = box("div", "row wrap", box("h4", "", named(report.name)), gatewayState(report), uptime);
    const shares = Object.fromEntries(columns.map(({ title, measure, total }) => [title, share(measure(report), total)]));
    const figures =
      report.state === "silent"
        ? [hint(`Its last report was at ${localTime(report.reported_at)}. It is left out of the totals.`)]
        : [factList(shares), ...report.problems.map(({ message }) => box("p", "problem", message))];
    return element("article", { className: "gateway", ariaLabel: report.name }, heading, ...figures);
  });
}

/**
 * @param {Cluster | undefined} cluster Undefined if there are no fresh figures.
 * @param {Readings} readings
 */
export function showTraffic(cluster, readings) {
  const partial = cluster && !cluster.complete ? "There are no totals, as only the gateway that answered can be seen." : "";
  redraw(byId("traffic-note", HTMLElement), scopeNote("metrics", "Seeing the totals, charts and gateways") || partial);
  byId("traffic-figures", HTMLElement).hidden = byId("other-charts", HTMLElement).hidden = !may("metrics");

  isShared = cluster?.shared ?? isShared;
  const store = cluster?.complete ? cluster.store : undefined;
  const totals = factList({
    Connections: store ? whole(sumOf(readings.points.at(-1)?.connections ?? {})) : "–",
    Devices: store ? whole(store.devices) : "–",
    [isShared ? "Held" : "Pending"]: store ? whole(store.pending) : "–",
    [isShared ? "Redis" : "Stored"]: store ? size(store.stored_bytes) : "–",
  });
  redraw(byId("totals", HTMLElement), totals, isShared ? hint(SHARED_NOTE) : []);
  redraw(byId("gateways", HTMLElement), cluster ? gatewayBoxes(cluster, readings) : hint("No fresh reports."));
  for (const { chart, lines } of charts)
    chart.show(readings.points.map((point) => ({ timeMs: point.timeMs, values: lines.map((read) => read(point)) })));
}
