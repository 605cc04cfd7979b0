/**
 * Turns the gateways' reports into what happened in the cluster. A rate comes only from two reports of one run of one
 * gateway, timed by its own clock, so no joining, restart or balancer can make traffic appear.
 */

/** @import { Histogram, Report } from "./console-api.js" */
/** @typedef {Record<string, number>} Figures */
/**
 * The cluster at one time. What is not known is absent.
 * @typedef {object} Point
 * @property {number} timeMs
 * @property {Figures} connections
 * @property {Figures} rates Each second.
 * @property {Map<number, number>} send How many fell in each bucket, by its upper bound.
 * @property {Map<number, number>} commit
 */
/**
 * @typedef {object} Run One gateway, since it started.
 * @property {Report} newest
 * @property {Report} report The one that the next rise is measured from.
 * @property {Figures} rates The latest.
 * @property {Point[]} owed The points since that report, which get this gateway's part once a newer one comes.
 */

export const WINDOW_MS = 120_000;
const FAILURE_MS = 60_000;
/** Over less, a few messages would look like a flood. Over more, a rate would say little about now. */
const SPAN_MS = { least: 400, most: 10_000 };

/** @type {(sum: Figures, part: Figures) => void} */
function addTo(sum, part) {
  for (const [name, value] of Object.entries(part)) sum[name] = (sum[name] ?? 0) + value;
}

/** @type {(sum: Map<number, number>, now: Histogram, earlier: Histogram) => void} */
function addRise(sum, now, earlier) {
  const before = new Map(earlier);
  for (const [bound, count] of now) sum.set(bound, (sum.get(bound) ?? 0) + count - (before.get(bound) ?? 0));
}

/**
 * Interpolated within its bucket, whose lower bound is half its upper. Undefined if there are no samples.
 * @param {Map<number, number>} buckets
 * @param {number} fraction
 */
export function quantile(buckets, fraction) {
  let rank = fraction * [...buckets.values()].reduce((sum, count) => sum + count, 0);
  for (const [bound, count] of [...buckets].sort(([a], [b]) => a - b)) {
    if (count > 0 && rank <= count) return (bound / 2) * (1 + rank / count);
    rank -= count;
  }
  return undefined;
}

export class Readings {
  /** @type {Point[]} */
  points = [];
  /** @type {Map<string, Run>} */
  #runs = new Map();
  /** @type {{ timeMs: number, name: string, count: number }[]} */
  #failures = [];

  /**
   * @param {number} timeMs
   * @param {Report[]} [reports] All of the gateways'. Without them the point is a break.
   */
  add(timeMs, reports) {
    /** @type {Point} */
    const point = { timeMs, connections: {}, rates: {}, send: new Map(), commit: new Map() };
    this.points = [...this.points.filter((each) => each.timeMs >= timeMs - WINDOW_MS && each.timeMs < timeMs), point];
    this.#failures = this.#failures.filter((each) => each.timeMs >= timeMs - FAILURE_MS);
    if (!reports) return;
    const live = reports.filter(({ state }) => state !== "silent");
    this.#runs = new Map(live.map((report) => [report.id, this.#advance(report, point)]));
    for (const { newest } of this.#runs.values()) addTo(point.connections, newest.connections);
  }

  /**
   * Whether the gateway that answered has said this before, as when a cache answers for it.
   * @param {Report[]} reports
   */
  isRepeat(reports) {
    return reports.some(({ id, answering, uptime_ms: uptimeMs }) => answering && uptimeMs <= (this.#runs.get(id)?.newest.uptime_ms ?? -1));
  }

  /** @param {string} id */
  ratesOf(id) {
    return this.#runs.get(id)?.rates ?? {};
  }

  /** How many requests have failed in the last minute, by the name of each gateway that had any. */
  get failures() {
    /** @type {Map<string, number>} */
    const sums = new Map();
    for (const { name, count } of this.#failures) sums.set(name, (sums.get(name) ?? 0) + count);
    return sums;
  }

  /**
   * @param {Report} report
   * @param {Point} point
   * @returns {Run}
   */
  #advance(report, point) {
    const run = this.#runs.get(report.id);
    const spanMs = report.uptime_ms - (run?.report.uptime_ms ?? 0);
    // Behind a balancer a report may be no newer than the last.
    if (run && spanMs < SPAN_MS.least) {
      const newest = report.uptime_ms > run.newest.uptime_ms ? report : run.newest;
      return { ...run, newest, owed: [...run.owed, point].filter((each) => this.points.includes(each)) };
    }
    const count = report.counts.failed - (run?.report.counts.failed ?? 0);
    if (count > 0 && spanMs <= FAILURE_MS) this.#failures.push({ timeMs: point.timeMs, name: report.name, count });
    if (!run || spanMs > SPAN_MS.most) return { newest: report, report, rates: {}, owed: [] };

    const rates = Object.fromEntries(
      Object.entries(report.counts).map(([name, now]) => [name, (1000 * (now - run.report.counts[name])) / spanMs]),
    );
    for (const each of [...run.owed, point]) addTo(each.rates, rates);
    addRise(point.send, report.send_seconds, run.report.send_seconds);
    addRise(point.commit, report.commit_seconds, run.report.commit_seconds);
    return { newest: report, report, rates, owed: [] };
  }
}
