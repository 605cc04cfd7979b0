// A Redis in format 1, for the tests of migrating it.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { makeDirectory } from "../support/files.js";
import { binary } from "../support/gateway.js";
import { outputOf, Program } from "../support/program.js";
import { serveOn, untilReadiness } from "../support/redis.js";
import { defer } from "../support/scope.js";
import { until } from "../support/wait.js";
import { cableWithTrap } from "./moving.js";

/** moving.js and fixtures/make_version_1.js show what it holds. */
export const fixture = JSON.parse(gunzipSync(readFileSync(new URL("fixtures/version_1.json.gz", import.meta.url))));
export const lease = "ramen:2:leader:migration";

export async function load(redis, prefix = "ramen:", commands = fixture.commands) {
  const input = commands.map((each) => `${each.replace('"ramen:', `"${prefix}`)}\n`).join("");
  assert.doesNotMatch(await outputOf("redis-cli", ["-c", "-u", redis.url], { input }), /ERR|MOVED/);
  return redis;
}

export async function serveMigrated(redis, flags) {
  const served = await serveOn(redis, flags);
  await untilReadiness(served.client, 200);
  return served;
}

/** Starts a gateway on the fixture, and signals it at a batch of its migration. Gives nothing if there are fewer. */
export async function interruptAt(redis, batch, signal, commands) {
  await redis.command("FLUSHALL");
  await load(redis, "ramen:", commands);
  let isTrapped = false;
  const cable = await cableWithTrap(redis, batch, () => {
    program.signal(signal);
    isTrapped = true;
  });
  const flags = ["--listen", "127.0.0.1:0", "--threads", 1, "--store", cable.url];
  const program = new Program(binary, flags, { cwd: makeDirectory() });
  defer(() => program.signal("SIGKILL"));
  await until("the migration to reach the trap or its end", () => isTrapped || program.stdout.includes("listening"));
  return isTrapped ? program : undefined;
}
