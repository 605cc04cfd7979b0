// What a piece of work costs Redis and the gateways, beyond what they use at rest.

import { setTimeout as sleep } from "node:timers/promises";

import { cpuMicroseconds, residentBytes } from "../../process.js";

/**
 * @typedef {object} Cost Of one part of the work, in microseconds and bytes.
 * @property {number} redisCpu
 * @property {number} gatewayCpu Of all the gateways.
 * @property {number} redisBytes Without its clients' buffers.
 * @property {number} gatewayBytes
 *
 * @typedef {() => (parts: number) => Cost} Meter Starts a measurement, and gives the function that ends it.
 */

const startingMs = 300;
const restMs = 1000;

/**
 * Learns what a stage uses at rest, so it must have no device yet. Over the seconds that a measurement waits for the
 * last save, the processes' timers would otherwise be a good part of a small cost.
 * @param {import("./stage.js").Stage} stage
 * @returns {Promise<Meter>}
 */
export async function meterOf({ redis, gateways }) {
  /** @param {(pid: number) => number} read */
  const ofGateways = (read) => gateways.reduce((sum, { child }) => sum + read(child.pid), 0);

  function startClocks() {
    const read = () => [performance.now(), cpuMicroseconds(redis.child.pid), ofGateways(cpuMicroseconds)];
    const before = read();
    return () => {
      const [ms, redisCpu, gatewayCpu] = read().map((now, i) => now - before[i]);
      return { ms, redisCpu, gatewayCpu };
    };
  }

  function readMemory() {
    const [used, clients] = redis.info("used_memory", "mem_clients_normal");
    return { redisBytes: used - clients, gatewayBytes: ofGateways(residentBytes) };
  }

  // Redis allocates a command's statistics at its first use.
  readMemory();
  await sleep(startingMs);
  const sinceRestBegan = startClocks();
  await sleep(restMs);
  const rest = sinceRestBegan();

  return () => {
    // Reading its memory takes Redis time, so that is done outside the clocks.
    const before = readMemory();
    const sinceStart = startClocks();
    return (parts) => {
      const used = sinceStart();
      const after = readMemory();
      const rests = used.ms / rest.ms;
      return {
        redisCpu: (used.redisCpu - rests * rest.redisCpu) / parts,
        gatewayCpu: (used.gatewayCpu - rests * rest.gatewayCpu) / parts,
        redisBytes: (after.redisBytes - before.redisBytes) / parts,
        gatewayBytes: (after.gatewayBytes - before.gatewayBytes) / parts,
      };
    };
  };
}
