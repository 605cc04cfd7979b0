// What the scenarios need of a server, and how one is run.

import { setTimeout as sleep } from "node:timers/promises";

/**
 * @typedef {import("../settings.js").Settings} Settings
 * @typedef {import("../process.js").Child} Child
 * @typedef {"sse" | "websocket"} Transport
 *
 * @typedef {object} Server
 * @property {string} name
 * @property {"ramen" | "channels"} dialect How ramen-load addresses it.
 * @property {Transport[]} transports
 * @property {Record<string, string | number>} [loadFlags] Further flags for ramen-load.
 * @property {(settings: Settings, directory: string) => Promise<Instance>} start
 *   Resolves once it is ready. Its files go in `directory`.
 *
 * @typedef {object} Instance
 * @property {number} port
 * @property {number[]} [otherPorts] Of further servers on the same store, which share the load.
 * @property {number[]} pids The processes whose CPU time and memory count.
 * @property {number} [storePid] The one among them that is its store.
 * @property {Child} child
 */

const startupMs = 60_000;

/**
 * Asks `probe` until it neither throws nor answers undefined. If `child` ends or takes too long, rejects with its log.
 * @template T
 * @param {Child} child
 * @param {() => T | undefined | Promise<T>} probe
 * @returns {Promise<T>}
 */
export async function whenStarted(child, probe) {
  let lastError = "";
  for (const deadline = Date.now() + startupMs; child.running() && Date.now() < deadline; await sleep(5)) {
    try {
      const answer = await probe();
      if (answer !== undefined) return answer;
    } catch (error) {
      lastError = `${error}`;
    }
  }
  await child.stop();
  throw new Error(`the server did not start: ${child.stderr() || lastError}`);
}

/**
 * The port in a server's first line of output, `… listening on http://127.0.0.1:PORT`.
 * @param {Child} child
 */
export async function announcedPort(child) {
  return Number(await whenStarted(child, () => /listening on \S+:(\d+)\n/.exec(child.stdout())?.[1]));
}

/**
 * Lends `use` a fresh instance of `server`. An error gains the server's name and log.
 * @template T
 * @param {Settings} settings
 * @param {Server} server
 * @param {string} directory
 * @param {(instance: Instance) => Promise<T>} use
 */
export async function withServer(settings, server, directory, use) {
  const instance = await server.start(settings, directory);
  try {
    return await use(instance);
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : cause;
    throw new Error(`${server.name}: ${reason}\n${instance.child.stderr()}`, { cause });
  } finally {
    await instance.child.stop();
  }
}
