import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { outputOf } from "../support/program.js";
import { openRaw, requestHead } from "../support/raw.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { sse, transports } from "../support/transports.js";
import { range } from "../support/values.js";
import { until } from "../support/wait.js";

const openFiles = (gateway) => readdirSync(`/proc/${gateway.pid}/fd`).length;

/** User and system time, which Linux counts in hundredths of a second. */
function cpuMs(gateway) {
  const fields = readFileSync(`/proc/${gateway.pid}/stat`, "utf8").split(") ")[1].split(" ");
  return 10 * (Number(fields[11]) + Number(fields[12]));
}

/** Floods the gateway with more connections than it has descriptors for, while one stream watches. */
async function assertSurvivesFlood(gateway, client, lowerLimit = () => {}) {
  // UBSan needs a spare descriptor to check a type for the first time, so let it see a request that is cut off, a
  // delivery, and a heartbeat after the one that opens the stream.
  const cutOff = await openRaw(gateway.url, "GET /healthz HT");
  cutOff.socket.end();
  assert.equal((await cutOff.answer()).status, 400);

  const stream = await openRaw(gateway.url, sse.rawRequest({ user: "alice", heartbeat: "event" }));
  await stream.through(/(event: ping[^]*?){2}/);
  await stream.through(new RegExp(await client.publish({ user: "alice", data: 0 })));
  await lowerLimit();
  const flood = await Promise.all(range(200).map(() => openRaw(gateway.url, "GET /healthz HT")));
  await gateway.program.printed("stderr", /connections must wait/);

  // A loop that spins on `accept` takes a whole core; one that waits takes almost nothing.
  const [start, cpuAtStart] = [Date.now(), cpuMs(gateway)];
  stream.text = "";
  await stream.through(/(event: ping[^]*?){5}/);
  const share = (cpuMs(gateway) - cpuAtStart) / (Date.now() - start);
  assert.ok(share < 0.3, `it used ${share} of a core`);

  const queued = await openRaw(gateway.url, requestHead("GET", "/healthz"));
  for (const raw of flood) raw.socket.destroy();
  assert.equal((await queued.answer()).status, 200);
  const { json } = await until("room", async () => {
    const answer = await client.tryPublish({ user: "alice", data: 1 });
    return answer.status === 202 && answer;
  });
  await stream.through(new RegExp(json.id));
}

const flags = ["--threads", 2, "--heartbeat", "200ms", "--request-timeout", "10m"];

test("with a low open-file limit it neither dies nor spins, and recovers", async () => {
  const { gateway, client } = await serve(flags, { launcher: ["prlimit", "--nofile=160"] });
  await assertSurvivesFlood(gateway, client);
});

test("the same when descriptors run out unforeseen", async () => {
  const { gateway, client } = await serve(flags);
  await assertSurvivesFlood(gateway, client, () =>
    outputOf("prlimit", ["--pid", gateway.pid, `--nofile=${openFiles(gateway) + 20}:`]),
  );
});

test("connections of every kind give their descriptors back", async () => {
  const { gateway, client } = await serve(["--threads", 4]);
  const before = openFiles(gateway);
  for (const i of range(20)) {
    for (const transport of transports) {
      const raw = await openRaw(gateway.url, transport.rawRequest({ user: `user${i % 5}` }));
      await raw.head();
      raw.socket.destroy();
    }
    (await client.join("room")).socket.terminate();
    await client.post("room", "john", "hello");
  }
  await until(
    () => `${before} descriptors, not ${openFiles(gateway)}`,
    () => openFiles(gateway) <= before,
  );
});
