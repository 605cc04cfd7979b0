import assert from "node:assert/strict";
import { makeFile } from "../support/files.js";
import { runGateway } from "../support/gateway.js";
import { freePort } from "../support/raw.js";
import { test } from "../support/scope.js";
import { triggerFlags } from "../support/triggers.js";
import { until } from "../support/wait.js";

// check-config connects to neither.
const one = `127.0.0.1:${await freePort()}`;
const other = await until("another port", async () => {
  const address = `127.0.0.1:${await freePort()}`;
  return address !== one && address;
});
const file = ["--redis-password-file", makeFile("password", "hunter2-of-the-file\n")];

async function assertAccepted(...flags) {
  const { code, stderr } = await runGateway(["check-config", ...flags]);
  assert.equal(code, 0, stderr);
}

async function assertRefused(cause, ...flags) {
  const { code, stdout, stderr } = await runGateway(["check-config", ...flags]);
  assert.equal(code, 2, flags.join(" "));
  assert.match(stderr, cause);
  assert.doesNotMatch(stdout + stderr, /hunter2/);
}

function streamsAt(...urls) {
  return triggerFlags(Object.fromEntries(urls.map((redis, i) => [`rule${i}`, { stream: "trips", redis, users: "alice" }])));
}

test("a password both in Redis's URL and in --redis-password-file is refused, and neither is shown", async () => {
  for (const login of [":hunter2", "ramen:hunter2"]) {
    await assertRefused(/in its URL or in --redis-password-file, not both/, "--store", `redis://${login}@${one}`, ...file);
  }
  await assertAccepted("--store", `redis://:hunter2@${one}`);
  await assertAccepted("--store", `redis://ramen@${one}`, ...file);
});

test("with no Redis of the gateway's own, --redis-password-file may be for the streams of one server only", async () => {
  const twoServers = /triggers\.toml:\d+: .*--redis-password-file cannot be for two servers/;
  await assertRefused(twoServers, ...streamsAt(`redis://${one}`, `redis://${other}`), ...file);

  await assertAccepted(...streamsAt(`redis://${one}`, `redis://${one}/2`), ...file);
  await assertAccepted(...streamsAt(`redis://${one}`, `redis://:hunter2@${other}`), ...file);
  await assertAccepted(...streamsAt(`redis://${one}`, `redis://${other}`));
  await assertAccepted(...streamsAt(`redis://${one}`, `redis://${other}`), "--store", `redis://${one}`, ...file);
});
