import assert from "node:assert/strict";
import { Backend } from "../support/backend.js";
import { makeFile } from "../support/files.js";
import { outputOf } from "../support/program.js";
import { Redis } from "../support/redis.js";
import { test } from "../support/scope.js";
import { websocket } from "../support/transports.js";
import { outcomeCount, serveRules, untilOutcomes } from "../support/triggers.js";
import { pluck, range } from "../support/values.js";
import { until } from "../support/wait.js";

const add = (redis, ...fields) => redis.command("XADD", "trips", "*", ...fields);

function untilAcknowledged(redis, group) {
  return until("no entry to be pending", async () => /^0/.test(await redis.command("XPENDING", "trips", group)));
}

async function serveStream(keys = {}, flags = []) {
  const redis = await Redis.start();
  await add(redis, "to", "alice", "status", "accepted", "n", "from before the group");
  const trips = { stream: "trips", redis: redis.url, users: "{data.to}", ...keys };
  const { client, gateway } = await serveRules({ trips }, flags);
  return { redis, client, gateway, alice: await client.connect(websocket, { user: "alice" }) };
}

test("new entries are events, and all are acknowledged, whether they match or not", async () => {
  const { redis, client, alice } = await serveStream({ where: { "data.status": "accepted" }, group: "own" });
  await add(redis, "to", "alice", "status", "offered");
  await add(redis, "status", "accepted");
  await add(redis, "to", "alice", "status", "accepted", "n", "7", "place", '{"lat": 37.5}');
  await add(redis, "data", '{"to":["alice"],"status":"accepted","n":8}');
  assert.deepEqual(pluck(await alice.take(2), "data"), [
    { to: "alice", status: "accepted", n: "7", place: { lat: 37.5 } },
    { to: ["alice"], status: "accepted", n: 8 },
  ]);
  await untilOutcomes(client, "trips", { matched: 3, skipped: 1, pushed: 2 });
  await untilAcknowledged(redis, "own");
});

test("an entry that is too large, or is not text, does not stop the stream", async () => {
  const { redis, client, alice } = await serveStream({}, ["--max-payload-bytes", 200]);
  await add(redis, "to", "alice", "n", "x".repeat(200));
  await redis.command("EVAL", "redis.call('XADD', 'trips', '*', 'to', 'alice', 'n', '\\255')", 0);
  await redis.command("EVAL", "redis.call('XADD', 'trips', '*', 'to', 'alice', '\\255', 'n')", 0);
  await add(redis, "to", "alice", "n", "fine");
  assert.deepEqual(pluck(await alice.take(2), "data"), [
    { to: "alice", n_base64: "/w==" },
    { to: "alice", n: "fine" },
  ]);
  await untilOutcomes(client, "trips", { skipped: 2 });
});

test("an entry whose only field is binary data is pushed as those bytes", async () => {
  const { redis, alice } = await serveStream({ users: "alice" });
  await redis.command("EVAL", "redis.call('XADD', 'trips', '*', 'data', '\\0\\255\\10')", 0);
  assert.equal((await alice.next()).data_base64, "AP8K");
});

test("an entry is as old as its id says, unless that is no time", async () => {
  const redis = await Redis.start();
  const { client, gateway } = await serveRules({ trips: { stream: "trips", redis: redis.url, users: "alice", ttl: "1m" } });
  const alice = await client.connect(websocket, { user: "alice" });
  const ids = { counted: 7, stale: Date.now() - 120_000, recent: Date.now() - 1000, future: Date.now() + 1e9 };
  for (const [name, id] of Object.entries(ids)) await redis.command("XADD", "trips", id, "data", name);
  assert.deepEqual(pluck(await alice.take(3), "data"), ["counted", "recent", "future"]);
  await untilOutcomes(client, "trips", { expired: 1, pushed: 3 });
  assert.match(gateway.stderr, /"trips" expired/);
});

test("a stream on another Redis is not sent the password of the gateway's own", async () => {
  const [own, other] = [await Redis.start(["--requirepass", "hunter2"]), await Redis.start()];
  const flags = ["--store", own.url, "--redis-password-file", makeFile("password", "hunter2")];
  const rules = {
    there: { stream: "trips", redis: other.url, users: "alice" },
    here: { stream: "trips", redis: own.url, users: "alice" },
  };
  const { client } = await serveRules(rules, flags);
  const alice = await client.connect(websocket, { user: "alice" });
  await add(other, "data", "from the other");
  assert.equal((await alice.next()).data, "from the other");
  await outputOf("redis-cli", ["-p", own.port, "-a", "hunter2", "XADD", "trips", "*", "data", "from its own"]);
  assert.equal((await alice.next()).data, "from its own");
  assert.doesNotMatch(await other.command("INFO", "commandstats"), /cmdstat_(auth|hello)/);
});

test("entries wait while the gateway is dead, those that a lost consumer had read too", async () => {
  const { redis, client, gateway } = await serveStream();
  await gateway.kill();
  await until("its read to end", async () => /blocked_clients:0/.test(await redis.command("INFO", "clients")));
  const id = await add(redis, "to", "alice", "n", "abandoned");
  await redis.command("XREADGROUP", "GROUP", "ramen:trips", "lost", "STREAMS", "trips", ">");
  await redis.command("XCLAIM", "trips", "ramen:trips", "lost", 0, id, "IDLE", 60_000);
  await add(redis, "to", "alice", "n", "unread");
  await gateway.restart();
  const alice = await client.connect(websocket, { user: "alice" });
  assert.deepEqual(pluck(pluck(await alice.take(2), "data"), "n"), ["abandoned", "unread"]);
  await untilAcknowledged(redis, "ramen:trips");
});

test("if Redis comes back empty, entries added before the gateway notices are still read", async () => {
  const { redis, gateway, alice } = await serveStream();
  await redis.kill();
  await gateway.program.printed("stderr", /trigger "trips" cannot read its stream/);
  await gateway.program.pause();
  try {
    await redis.restart();
    await add(redis, "to", "alice", "n", "early");
  } finally {
    gateway.program.resume();
  }
  assert.equal((await alice.next()).data.n, "early");
});

test("two gateways on the stream's Redis act on each entry once", async () => {
  const [redis, backend] = [await Redis.start(), await Backend.start()];
  backend.handle = (call) => call.answer(204);
  const serve = () => serveRules({ trips: { stream: "trips", webhook: backend.url } }, ["--store", redis.url]);
  const [first, second] = [await serve(), await serve()];
  await redis.command("EVAL", "for n = 0, 499 do redis.call('XADD', 'trips', '*', 'n', n) end", 0);
  await untilOutcomes(first.client, "trips", { posted: 500 });
  assert.equal(await outcomeCount(second.client, "trips", "matched"), 0);
  const numbers = backend.calls.map(({ body }) => Number(JSON.parse(body).data.n));
  assert.deepEqual(
    numbers.sort((a, b) => a - b),
    range(500),
  );
});
