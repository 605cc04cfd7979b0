// What a piece of work costs the gateway, with the saving that it puts off until later.

import { setTimeout as sleep } from "node:timers/promises";

import { cpuMicroseconds, writtenBytes } from "../../process.js";
import { spread, table } from "../../report.js";

/**
 * @typedef {object} Cost
 * @property {number} ms Until the work was done.
 * @property {number} cpuMs The gateway's, until it was also saved.
 * @property {number} bytes Written by the gateway, until then.
 */

/** Longer than from one of the gateway's checkpoints to the next. */
const quietMs = 2000;
const patienceMs = 120_000;

/** The least that a commit writes. Anything smaller is threads waking each other. */
export const pageBytes = 4096;

/**
 * Resolves once the gateway has committed nothing for a while.
 * @param {number} pid
 */
export async function untilSaved(pid) {
  const start = performance.now();
  for (let since = start, bytes = writtenBytes(pid); performance.now() - since < quietMs; ) {
    if (since - start > patienceMs) throw new Error(`it was still writing after ${patienceMs / 1000} s`);
    await sleep(50);
    const before = bytes;
    bytes = writtenBytes(pid);
    if (bytes - before >= pageBytes) since = performance.now();
  }
}

/**
 * @param {number} pid
 * @param {() => Promise<unknown>} work
 * @returns {Promise<Cost>}
 */
export async function costOf(pid, work) {
  const [cpu, bytes, start] = [cpuMicroseconds(pid), writtenBytes(pid), performance.now()];
  await work();
  const ms = performance.now() - start;
  await untilSaved(pid);
  return { ms, cpuMs: (cpuMicroseconds(pid) - cpu) / 1000, bytes: writtenBytes(pid) - bytes };
}

/**
 * The cost of one of `count` equal parts.
 * @param {Cost} cost
 * @param {number} count
 * @returns {Cost}
 */
export const each = ({ ms, cpuMs, bytes }, count) => ({ ms: ms / count, cpuMs: cpuMs / count, bytes: bytes / count });

/**
 * One figure over another, within each run.
 * @param {Cost[]} own
 * @param {Cost[]} baseline
 * @param {keyof Cost} key
 */
export const ratios = (own, baseline, key) => own.map((cost, run) => cost[key] / baseline[run][key]);

/**
 * @param {string} heading Of the column of names.
 * @param {Iterable<[{name: string}, Cost[]]>} results
 */
export function costTable(heading, results) {
  const keys = /** @type {const} */ (["ms", "cpuMs", "bytes"]);
  return table(
    [heading, "ms", "server CPU, ms", "bytes written"],
    [...results].map(([{ name }, costs]) => [name, ...keys.map((key) => spread(costs.map((cost) => cost[key])))]),
  );
}
