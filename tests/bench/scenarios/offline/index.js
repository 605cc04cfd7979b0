// What a crowd of offline devices costs. Registering them is slow, so it is done once for all the measurements.

import { copyStore, withDirectory } from "../../directory.js";
import { residentBytes } from "../../process.js";
import { atMost, figure, mebibytes, table } from "../../report.js";
import { gateway, onSqlite, sqliteFlags } from "../../servers/gateway.js";
import { withServer } from "../../servers/server.js";
import { absence } from "./absence.js";
import { bystanders, connectedUsers } from "./bystanders.js";
import { untilSaved } from "./cost.js";
import { expiry } from "./expiry.js";
import { publishing } from "./publishing.js";
import { restart } from "./restart.js";
import { names, Topic } from "./topic.js";

/**
 * @typedef {import("../../settings.js").Settings} Settings
 * @typedef {import("../../report.js").Finding} Finding
 *
 * @typedef {object} Stage A running gateway, and its topics.
 * @property {import("../../servers/server.js").Server} server
 * @property {import("../../servers/server.js").Instance} instance
 * @property {Topic} crowd
 * @property {Topic} alone With one subscriber.
 * @property {Topic} empty With none.
 */

const leastDevices = 1000;
const mostBytes = 600;

/**
 * Follows the growth of the resident set from now on.
 * @param {Stage} stage
 */
function watchMemory({ instance: { child }, crowd }) {
  const atStart = residentBytes(child.pid);
  /** @type {string[][]} */
  const rows = [];
  /** @type {Finding[]} */
  const targets = [];
  return {
    /** @param {string} moment */
    async sample(moment) {
      await untilSaved(child.pid);
      const resident = residentBytes(child.pid);
      const bytes = (resident - atStart) / crowd.subscribers;
      rows.push([moment, mebibytes(resident), figure(bytes)]);
      targets.push(atMost(mostBytes, `Bytes for an offline device, ${moment}`, [bytes]));
    },
    findings: () => ["Memory:", table(["when", "resident MiB", "growth, bytes a device"], rows), ...targets],
  };
}

/**
 * All that is measured in the gateway that registers the crowd.
 * @param {Settings} settings
 * @param {Stage} stage
 * @param {() => void} onRegistered Called when the store is at rest, and has no message yet.
 * @returns {Promise<Finding[]>}
 */
async function registerAndBroadcast(settings, stage, onRegistered) {
  const { crowd, alone } = stage;
  const memory = watchMemory(stage);
  console.error(`  registering ${figure(crowd.subscribers)} devices`);
  await crowd.register();
  await alone.register();
  await memory.sample("before any broadcast");
  onRegistered();

  const findings = [];
  // The first two count on the crowd's mailboxes being empty.
  for (const steps of [
    [expiry, absence],
    [bystanders, publishing],
  ]) {
    for (const step of steps) {
      console.error(`  ${step.name}`);
      findings.push(...(await step(settings, stage)));
    }
    await memory.sample(`after the expired broadcasts and ${figure(crowd.published)} lasting ones`);
  }
  return [...findings, ...memory.findings()];
}

/**
 * @param {Settings} settings
 * @returns {Promise<Finding[]>}
 */
export async function offline(settings) {
  const { devices } = settings;
  if (devices < leastDevices) throw new Error(`--devices must be ${leastDevices} or more`);
  const server = gateway(onSqlite.name, [...sqliteFlags, "--max-devices", `${devices + 2 * connectedUsers}`]);

  return withDirectory(settings, async (registered) => {
    const findings = await withDirectory(settings, (directory) =>
      withServer(settings, server, directory, (instance) => {
        const crowd = new Topic(instance.port, names.crowd, devices);
        const alone = new Topic(instance.port, names.alone, 1);
        const empty = new Topic(instance.port, names.empty, 0);
        const stage = { server, instance, crowd, alone, empty };
        return registerAndBroadcast(settings, stage, () => copyStore(directory, registered));
      }),
    );
    return [...findings, ...(await restart(settings, server, registered))];
  });
}
