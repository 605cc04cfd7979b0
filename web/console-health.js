/** Watches the gateways, and has the header say that all is well only when that is known. */

import { explain, fetchCluster, fetchReadiness } from "./console-api.js";
import { counted, localTime } from "./console-format.js";
import { may, scopeNote } from "./console-key.js";
import { box, redraw, stateLabel } from "./console-parts.js";
import { Readings } from "./console-readings.js";
import { showTraffic } from "./console-traffic.js";
import { byId } from "./dom.js";
import { RamenError } from "./ramen.js";

/** @import { Cluster, Report } from "./console-api.js" */
/** @typedef {{ label: string, cause: string, isGrave?: boolean }} Trouble */

const STALE_MS = 4000;
/** Behind a balancer good answers may alternate with bad ones. So one failure hides no figures, and one success no failure. */
const PATIENCE_MS = 2500;
const REMEMBERED_MS = 5000;

const readings = new Readings();
/** @type {Cluster | undefined} */
let cluster;
/** @type {number | undefined} When the last fresh answer came. */
let freshAtMs;
/** @type {{ trouble: Trouble, timeMs: number } | undefined} */
let failure;

/**
 * Why nothing is known of the present, if that is so.
 * @returns {Trouble | undefined}
 */
function blindness() {
  if (freshAtMs === undefined) return failure?.trouble;
  const ageMs = Date.now() - freshAtMs;
  if (failure && failure.timeMs > freshAtMs && ageMs > PATIENCE_MS) return failure.trouble;
  if (ageMs <= STALE_MS) return undefined;
  return { label: "Figures are stale", cause: `No fresh answer has come from the gateway since ${localTime(freshAtMs)}.` };
}

/**
 * @param {Report} report
 * @returns {Trouble[]}
 */
function troublesOf({ name, state, problems, reported_at: reportedAt }) {
  if (state === "silent") {
    return [
      {
        label: "A gateway is silent",
        cause: `${name} has not reported since ${localTime(reportedAt)}: it has crashed, or is cut off from Redis.`,
        isGrave: true,
      },
    ];
  }
  const messages = problems.map(({ message }) => message).join("; ");
  if (state === "not_ready") return [{ label: "Not ready", cause: `${name} is not ready: ${messages}`, isGrave: true }];
  return messages ? [{ label: "Needs attention", cause: `${name}: ${messages}` }] : [];
}

/** @returns {Trouble[]} */
function troubles() {
  const found = [
    ...(cluster?.gateways.flatMap(troublesOf) ?? []),
    ...[...readings.failures].map(([name, count]) => ({
      label: "Requests are failing",
      cause: `${name} failed ${counted(count, "request")} in the last minute, with a 5xx or as overloaded.`,
    })),
  ];
  if (cluster && !cluster.complete) {
    found.push({ label: "Only one gateway is seen", cause: "The other gateways' reports cannot be read, so their state is not known." });
  }
  if (failure && Date.now() - failure.timeMs < REMEMBERED_MS) found.push({ label: "Unsteady", cause: `A moment ago: ${failure.trouble.cause}` });
  return found;
}

/** Call it every second, answered or not. */
export function showHealth() {
  const blind = blindness();
  if (blind) forgetFigures();
  const found = blind ? [blind] : troubles();
  const worst = found.find(({ isGrave }) => isGrave) ?? found.at(0);
  const isKnown = freshAtMs !== undefined;
  const calm = cluster
    ? stateLabel("open", "All is well")
    : stateLabel("closed", isKnown && !may("metrics") ? "This gateway is ready" : "Checking…");
  redraw(byId("health", HTMLElement), worst ? stateLabel(worst.isGrave ? "failed" : "waiting", worst.label) : calm);
  const limit = scopeNote("metrics", "Seeing other gateways, and problems that leave one ready,");
  redraw(
    byId("causes", HTMLElement),
    found.map(({ cause }) => box("li", "", cause)),
    limit && box("li", "hint", limit),
  );
}

/** Leaves a break in the charts, and no old figure that could pass for a present one. */
function forgetFigures() {
  cluster = undefined;
  readings.add(Date.now());
  showTraffic(cluster, readings);
}

/** @param {unknown} error Why a request for the gateway's state failed. */
export function noteFailure(error) {
  const { code } = RamenError.wrap(error);
  const trouble =
    code === "network" || code === "http_error"
      ? { label: "Not answering", cause: `No answer from the gateway: ${explain(error)}.` }
      : { label: "Not ready", cause: `The gateway that answered is not ready: ${explain(error)}` };
  failure = { trouble: { ...trouble, isGrave: true }, timeMs: Date.now() };
  showHealth();
}

/** Rejects if the gateway does not answer well. */
export async function refreshHealth() {
  if (may("metrics")) {
    const answer = await fetchCluster();
    if (readings.isRepeat(answer.gateways)) return;
    cluster = answer;
    readings.add(Date.now(), answer.complete ? answer.gateways : undefined);
    showTraffic(cluster, readings);
  } else {
    forgetFigures();
    await fetchReadiness();
  }
  freshAtMs = Date.now();
  showHealth();
}
