// Child processes, each held to its cores, and what /proc says about them.

import { execFileSync, spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

/**
 * @typedef {object} Child
 * @property {number} pid
 * @property {() => string} stdout All that it has printed so far.
 * @property {() => string} stderr The end of what it has printed so far.
 * @property {() => boolean} running
 * @property {Promise<number | string>} ended Its exit code, or the signal that ended it.
 * @property {(signal?: NodeJS.Signals) => Promise<void>} stop
 */

/** @type {Set<import("node:child_process").ChildProcess>} */
const children = new Set();
process.on("exit", () => children.forEach((child) => child.kill()));

/**
 * @param {number | "self"} pid
 * @param {string} field
 */
function status(pid, field) {
  const match = new RegExp(`^${field}:\\s*(.*)$`, "m").exec(readFileSync(`/proc/${pid}/status`, "utf8"));
  if (!match) throw new Error(`process ${pid} has no ${field}`);
  return match[1];
}

/** @param {number} pid */
export function residentBytes(pid) {
  return parseInt(status(pid, "VmRSS")) * 1024;
}

/** @param {number} pid */
export function peakResidentBytes(pid) {
  return parseInt(status(pid, "VmHWM")) * 1024;
}

/**
 * To a hundredth of a second, with the time of threads that have ended.
 * @param {number} pid
 */
export function cpuSeconds(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 13);
  return (Number(user) + Number(system)) / 100;
}

/**
 * Exact, but without the time of threads that have ended.
 * @param {number} pid
 */
export function cpuMicroseconds(pid) {
  const threads = readdirSync(`/proc/${pid}/task`).map((id) => `/proc/${pid}/task/${id}/schedstat`);
  return threads.reduce((sum, path) => sum + parseInt(readFileSync(path, "utf8")) / 1000, 0);
}

/**
 * All that it has passed to `write` and its kin, whether or not that has reached a disk.
 * @param {number} pid
 */
export function writtenBytes(pid) {
  return parseInt(readFileSync(`/proc/${pid}/io`, "utf8").split("wchar:")[1]);
}

/** The clock ticks of all cores so far, and those of them that a virtual machine's host gave to others. */
export function coreTicks() {
  const ticks = readFileSync("/proc/stat", "utf8").split(/\s+/, 9).slice(1).map(Number);
  return { all: ticks.reduce((sum, each) => sum + each), stolen: ticks[7] };
}

/**
 * Picks a core for the server and another for the load, and moves this process off the server's.
 * `second` is for a server that is given two: it is the load's, unless there is a third.
 */
export function claimCores() {
  const allowed = status("self", "Cpus_allowed_list")
    .split(",")
    .flatMap((range) => {
      const [first, last = first] = range.split("-").map(Number);
      return Array.from({ length: last - first + 1 }, (_, i) => first + i);
    });
  if (allowed.length < 2) throw new Error("the benchmark needs two cores");
  const [server, load, second = load] = allowed;
  execFileSync("taskset", ["--all-tasks", "--cpu-list", "--pid", `${load}`, `${process.pid}`]);
  return { server, load, second };
}

/**
 * Starts a program with all its threads and children on the given cores. It ends with this process at the latest.
 * @param {number | number[]} cores
 * @param {string[]} command
 * @param {{cwd?: string, env?: NodeJS.ProcessEnv}} [options]
 * @returns {Child}
 */
export function startPinned(cores, command, options) {
  const child = spawn("taskset", ["--cpu-list", `${cores}`, ...command], options ?? {});
  children.add(child);
  let stdout = "";
  let stderr = "";
  child.stdout.on("data", (text) => (stdout += text));
  child.stderr.on("data", (text) => (stderr = (stderr + text).slice(-2000)));
  const ended = new Promise((resolve) => {
    child.on("close", (code, signal) => {
      children.delete(child);
      resolve(code ?? signal);
    });
  });
  return {
    pid: Number(child.pid),
    stdout: () => stdout,
    stderr: () => stderr,
    running: () => children.has(child),
    ended,
    async stop(signal = "SIGTERM") {
      child.kill(signal);
      await ended;
    },
  };
}

/**
 * Runs a program to its end, and parses what it printed. Rejects with its complaint if it fails.
 * @param {number} core
 * @param {string[]} command
 */
export async function jsonOutputOf(core, command) {
  const child = startPinned(core, command);
  const outcome = await child.ended;
  if (outcome !== 0) throw new Error(child.stderr().trim() || `${command[0]} ended with ${outcome}`);
  return JSON.parse(child.stdout());
}
