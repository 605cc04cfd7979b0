import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { KiB, MiB } from "./values.js";

function statusBytes(gateway, name) {
  return KiB * Number(new RegExp(`^${name}:\\s*(\\d+)`, "m").exec(readFileSync(`/proc/${gateway.pid}/status`, "utf8"))[1]);
}

/** A sanitizer reserves terabytes, and keeps much that the program has freed. */
export function isSanitized(gateway) {
  return statusBytes(gateway, "VmSize") > MiB * MiB;
}

/** Checks the most resident memory that the gateway has ever had, and reports it. */
export function assertPeakWithin(context, gateway, bytes) {
  if (isSanitized(gateway)) return;
  const peak = statusBytes(gateway, "VmHWM");
  context.diagnostic(`peak: ${Math.round(peak / MiB)} MiB`);
  assert.ok(peak <= bytes, `the peak was ${peak} bytes, over ${bytes}`);
}
