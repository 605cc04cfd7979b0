import assert from "node:assert/strict";
import { assertError } from "../support/http.js";
import { Redis, serveOn, untilReadiness } from "../support/redis.js";
import { Cable } from "../support/redis_cable.js";
import { RedisCluster } from "../support/redis_cluster.js";
import { test } from "../support/scope.js";
import { websocket } from "../support/transports.js";
import { range } from "../support/values.js";
import { until } from "../support/wait.js";
import { assertAllSurvived, keptEvents, reports, setUp } from "./moving.js";
import { fixture, interruptAt, lease, load, serveMigrated } from "./old_store.js";

const [, identity] = /"1 (\w+)"/.exec(fixture.commands.find((each) => each.includes(":format")));

/** Without the fields that the fixture's release lacked. */
async function reportsAsOfFormat1(client) {
  const later = ["offline_since", "topic", "priority", "expires_at"];
  return JSON.parse(JSON.stringify(await reports(client), (name, value) => (later.includes(name) ? undefined : value)));
}

async function assertWhole(client, backend) {
  assert.deepEqual(await keptEvents(client), ["acked rita", "disconnected olga", "disconnected rita"]);
  await assertAllSurvived(client, backend);
}

test("a store of format 1 is migrated once, with all that it holds, and keeps its identity", async () => {
  const redis = await load(await Redis.start());
  const { backend, flags } = await setUp({ answering: true });
  const { gateway, client } = await serveMigrated(redis, flags);
  assert.match(gateway.stderr, /migrating the store from format 1/);
  assert.doesNotMatch(gateway.stderr, /damaged|interrupted/);
  assert.equal(await redis.command("GET", "ramen:format"), `2 ${identity}`);
  assert.deepEqual(await reportsAsOfFormat1(client), fixture.reports);
  assert.equal(await redis.command("EVAL", "return #redis.call('KEYS', 'ramen:1:agenda:*')", 0), "0");
  const lasting = `for _, key in ipairs(redis.call('KEYS', '*')) do
    if redis.call('TTL', key) == -1 then return key end
  end`;
  assert.equal(await redis.command("EVAL", lasting, 0), "");

  await gateway.restart();
  assert.doesNotMatch(gateway.stderr, /migrating/);
  await assertWhole(client, backend);
});

for (const prefix of ["ramen:", "{a}[b]*?:"]) {
  test(`a cluster is migrated, under the prefix ${prefix}`, async () => {
    const cluster = await load(await RedisCluster.start({ replicas: prefix === "ramen:" }), prefix);
    const { backend, flags } = await setUp({ answering: true });
    await assertWhole((await serveMigrated(cluster, [...flags, "--redis-prefix", prefix])).client, backend);
  });
}

test("another prefix is left alone, although the pattern of this one would match it", async () => {
  const redis = await load(await load(await Redis.start(), "a*"), "ab");
  await serveMigrated(redis, ["--redis-prefix", "a*"]);
  assert.equal(await redis.command("HEXISTS", "ab1:user:alice", "frozen"), "0");
});

test("a full Redis is migrated", async () => {
  const redis = await load(await Redis.start());
  await (await serveOn(redis, ["--redis-prefix", "other:"])).gateway.stop(); // A full Redis loads no functions.
  await redis.command("CONFIG", "SET", "maxmemory", 1);
  const { backend, flags } = await setUp({ answering: true });
  const { gateway, client } = await serveOn(redis, flags);
  await gateway.program.printed("stderr", /the store is migrated/);
  await redis.command("CONFIG", "SET", "maxmemory", 0);
  await untilReadiness(client, 200);
  await assertAllSurvived(client, backend);
});

test("of two gateways that start at once, one migrates and both serve", async () => {
  const redis = await load(await Redis.start());
  const { backend, flags } = await setUp({ answering: true });
  const both = await Promise.all(range(2).map(() => serveMigrated(redis, flags)));
  assert.equal(both.filter(({ gateway }) => /migrating the store from/.test(gateway.stderr)).length, 1);
  assert.deepEqual(await reportsAsOfFormat1(both[0].client), fixture.reports);
  await assertWhole(both[1].client, backend);
});

test("a gateway refuses while another has the lease, and takes over when that ends", async () => {
  const redis = await Redis.start();
  await (await interruptAt(redis, 10, "SIGKILL")).finished();
  await redis.command("PERSIST", lease);
  const { backend, flags } = await setUp({ answering: true });
  const { client } = await serveOn(redis, flags);
  assertError(await client.get("/readyz"), 503, /migrating/);
  assertError(await client.tryPublish({ user: "alice", data: 1 }), 503, /migrating/);
  assertError(await client.tryHistory("room"), 503, /migrating/);
  await redis.command("PEXPIRE", lease, 100);
  await untilReadiness(client, 200);
  await assertWhole(client, backend);
});

test("a kill at any batch of the migration loses nothing", async () => {
  const redis = await Redis.start();
  const { backend, flags } = await setUp({ answering: true });
  let batch = 0;
  for (let killed; (killed = await interruptAt(redis, batch, "SIGKILL")); batch++) {
    await killed.finished();
    await redis.command("DEL", lease);
    const { gateway, client } = await serveMigrated(redis, flags);
    await assertWhole(client, backend);
    await gateway.stop();
  }
  assert.ok(batch > 15, `it was killed only ${batch} times`);
});

test("a migrator that wakes after another has finished brings nothing back", async () => {
  const redis = await Redis.start();
  for (let batch = 0, paused; (paused = await interruptAt(redis, batch, "SIGSTOP")); batch++) {
    await redis.command("DEL", lease);
    const { gateway, client } = await serveMigrated(redis, []);
    await client.forget({ user: "carol" });
    const stream = await client.connect(websocket, { user: "dave" });
    await stream.ack((await stream.take(2)).at(-1).seq);
    await stream.disconnect();
    await client.post("room", "mary", "later");

    paused.resume();
    await paused.printed("stdout", /listening/);
    paused.signal("SIGTERM");
    assert.equal((await paused.finished()).code, 0);
    assert.equal(await redis.command("GET", "ramen:format"), `2 ${identity}`);
    assert.deepEqual(await client.devices("carol"), { waiting: 0, devices: [] });
    assert.deepEqual((await client.mailbox({ user: "dave" })).pending, []);
    assert.equal((await client.history("room")).length, 3);
    await gateway.stop();
  }
});

test("old gateways are waited for, and find keys that their functions fail on", async () => {
  const redis = await load(await Redis.start());
  await redis.command("SET", "ramen:1:loop:0123456789abcdef", "");
  const heads = [];
  const cable = await Cable.to(redis);
  cable.cutAt = { test: (text) => /_import\r/.test(text) && cable.cuts === 0 };
  const serving = serveMigrated(cable, []);

  await until("the format to change", async () => (await redis.command("GET", "ramen:format")) !== `1 ${identity}`);
  assert.equal(await redis.command("GET", "ramen:format"), `1-to-2 ${identity}`);
  assert.equal(await redis.command("HEXISTS", "ramen:1:user:alice", "frozen"), "0");

  // These are how each old function starts. The cut makes the migration stop for a while with its keys frozen.
  await until("the first import", () => cable.cuts > 0);
  for (const [key, read] of [
    ["user:alice", "struct.unpack('<ddddI4I4c0', head)"],
    ["room:room", "cmsgpack.unpack(head)"],
  ]) {
    const script = `local head = redis.call('HGET', KEYS[1], 'head') ${read}`;
    heads.push(() => redis.command("EVAL", script, 1, `ramen:1:${key}`));
    await assert.rejects(heads.at(-1), /too short|Bad data/);
  }
  const { gateway } = await serving;
  assert.match(gateway.stderr, /waiting for the gateways of format 1[^]*interrupted[^]*is migrated/);
  for (const readHead of heads) await assert.rejects(readHead, /WRONGTYPE/);
  await assert.rejects(redis.command("ZSCAN", "ramen:1:topic:news", 0), /WRONGTYPE/);
});

test("a damaged user is left out, and holds up no other", async () => {
  const redis = await load(await Redis.start());
  await redis.command("HSET", "ramen:1:user:zoe", "head", "short");
  const { backend, flags } = await setUp({ answering: true });
  const { gateway, client } = await serveMigrated(redis, flags);
  assert.match(gateway.stderr, /user:zoe.* is damaged/);
  await assertWhole(client, backend);
});
