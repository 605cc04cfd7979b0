import assert from "node:assert/strict";
import { Redis, serveOn, untilReadiness } from "../support/redis.js";
import { Cable } from "../support/redis_cable.js";
import { RedisCluster } from "../support/redis_cluster.js";
import { defer, test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { sse, websocket } from "../support/transports.js";
import { pluck, range } from "../support/values.js";
import { until } from "../support/wait.js";

const user = "alice";
const outline = (events) => events.map(({ reason, data }) => reason ?? data);

/** Reads up to the message with this id, and gives what came before it, without repeats. */
async function before(stream, id) {
  const events = [];
  for (let event = await stream.next(); event.id !== id; event = await stream.next()) {
    assert.notEqual(event.event, "end");
    events.push(event);
  }
  return [...new Set(outline(events))];
}

/** Until gateways have asked the witness three more times. */
async function untilChecked(redis) {
  const checks = () => redis.calls("hincrby");
  const count = await checks();
  await until("more checks", async () => (await checks()) >= count + 6);
}

test("after FLUSHALL a connected device gets a gap, though it has had no message, and keeps its topics", async () => {
  const redis = await Redis.start();
  const [{ client }, { client: other }] = [await serveOn(redis), await serveOn(redis)];
  const stream = await client.connect(sse, { user, topic: "news" });
  await redis.command("FLUSHALL");
  assert.deepEqual(await stream.next(), { seq: 2 ** 24 + 1, event: "gap", reason: "reset" });
  for (let i = 0; i < 2; i++) await untilChecked(redis);
  assert.deepEqual(await before(stream, await other.publish({ topic: "news", data: 1 })), []);

  await stream.disconnect();
  const id = await other.publish({ topic: "news", data: 2 });
  assert.deepEqual(await before(await other.connect(sse, { user, seq: 2 ** 24 + 2 }), id), []);
});

test("a primary that returns with older data is a gap for devices online and offline, and a new epoch", async () => {
  const redis = await Redis.start();
  const [{ client }, { client: other }] = [await serveOn(redis), await serveOn(redis)];
  const online = await client.connect(sse, { user });
  const first = await client.connect(websocket, { user: "bob", epoch: "" });
  const { epoch } = await first.next();
  await first.disconnect();
  await client.publish({ user: "bob", data: "kept" });
  await redis.command("SAVE");
  await other.publish({ user: "bob", data: "lost" });
  await other.subscriptions("PUT", { user }, "news");
  await redis.restart();

  assert.equal((await online.next()).reason, "reset");
  for (const each of [client, other]) await untilReadiness(each, 200);
  assert.deepEqual((await before(online, await other.publish({ topic: "news", data: 1 }))).filter((each) => each !== "reset"), []);
  const [hello, ...events] = await (await other.connect(websocket, { user: "bob", epoch })).rest();
  assert.notEqual(hello.epoch, epoch);
  assert.deepEqual(outline(events), ["reset", "kept"]);
});

test("a gateway that did not accept the lost message notices too", async () => {
  const redis = await Redis.start();
  const [{ gateway, client }, { gateway: doomed, client: other }] = [await serveOn(redis), await serveOn(redis)];
  await client.register({ user });
  await redis.command("SAVE");
  await other.publish({ user, data: "lost" });
  await doomed.kill();
  // Its next checks read the count, and have it confirmed.
  await untilChecked(redis);
  await redis.restart();
  await gateway.program.printed("stderr", /has lost data/);
  await untilReadiness(client, 200);
  assert.deepEqual(outline(await (await client.connect(sse, { user })).rest()), ["reset"]);
});

/** Until so many gateways have signed the roll. */
function untilSigned(redis, count) {
  const fields = async () => (await redis.command("HKEYS", "ramen:2:witness:0")).split("\n");
  return until("the signatures", async () => (await fields()).filter((each) => each.startsWith("@")).length === count);
}

for (const ending of ["kill", "stop"]) {
  for (const survivors of [0, 1]) {
    test(`a restart that takes back the last write of a gateway is a gap, after its ${ending}, with ${survivors} left`, async () => {
      const redis = await Redis.start();
      const survivor = survivors > 0 && (await serveOn(redis));
      const { gateway, client: doomed } = await serveOn(redis);
      await doomed.register({ user });
      await untilSigned(redis, 1 + survivors);
      // It must not learn the count.
      if (survivor) await survivor.gateway.program.pause();
      await redis.command("SAVE");
      await doomed.publish({ user, data: "lost" });
      await gateway[ending]();
      await redis.restart();
      if (survivor) survivor.gateway.program.resume();

      const { client } = survivor || (await serveOn(redis));
      await untilReadiness(client, 200);
      assert.equal((await (await client.connect(sse, { user })).next()).reason, "reset");
    });
  }
}

for (const threads of [1, 4]) {
  test(`a restart that takes back a write while its gateway is stopping is a gap, with ${threads} threads`, async () => {
    const redis = await Redis.start();
    const { gateway, client: doomed } = await serve(["--store", redis.url, "--threads", threads]);
    await doomed.register({ user });
    // The gateway waits for Redis to save these.
    for (const index of range(threads * 4)) await doomed.connect(websocket, { user: `user${index}` });
    await untilSigned(redis, 1);
    await redis.command("SAVE");
    await doomed.publish({ user, data: "lost" });
    await redis.kill();
    await Promise.all([gateway.stop(), redis.restart()]);

    const { client } = await serveOn(redis);
    assert.equal((await (await client.connect(sse, { user })).next()).reason, "reset");
  });
}

test("a new user's first subscription holds its topic, though it reaches Redis after its 503", async () => {
  const redis = await Redis.start();
  const cable = await Cable.to(redis);
  const { client } = await serveOn(cable);
  await client.subscriptions("PUT", { user: "bob" }, "news");
  let arrive;
  cable.stall = { at: "_save_log", during: () => new Promise((resolve) => (arrive = resolve)) };
  assert.equal((await client.trySubscriptions("PUT", { user }, "news")).status, 503);
  await untilReadiness(client, 200);
  for (let i = 0; i < 2; i++) await untilChecked(redis);
  arrive();
  await until("the save to arrive", async () => (await redis.keys()).includes("ramen:2:user:alice"));

  await client.subscriptions("PUT", { user }, "news");
  await client.subscriptions("DELETE", { user: "bob" }, "news");
  await untilChecked(redis);
  await client.publish({ topic: "news", data: 1 });
  assert.deepEqual(outline(await (await client.connect(sse, { user })).rest()), [1]);
});

/** Until the leader has read the roll twice. */
function untilRollRead(redis) {
  const readings = () => redis.calls("hscan");
  return until("the roll to be read twice", async () => (await readings()) >= 2);
}

test("a restart of a full Redis that loses nothing is no gap", async () => {
  const redis = await Redis.start(["--maxmemory", "8mb"]);
  const { client } = await serveOn(redis);
  await untilSigned(redis, 1);
  const run = () => redis.command("EVAL", "return tostring(struct.unpack('<d', redis.call('GET', KEYS[1])) % 1e9)", 1, "ramen:2:run");
  const first = await run();
  await redis.command("SETRANGE", "ballast", 12_000_000, "x");
  await redis.command("SAVE");
  await redis.restart();
  await untilRollRead(redis);
  assert.equal((await client.get("/readyz")).status, 503);
  assert.equal(await run(), first);
});

test("a restart that loses nothing is no gap, although a gateway has stopped before it", async () => {
  const redis = await Redis.start();
  const [{ client }, { gateway, client: other }] = [await serveOn(redis), await serveOn(redis)];
  await other.register({ user });
  await untilSigned(redis, 2);
  await other.publish({ user, data: "kept" });
  await gateway.stop();
  await redis.command("SAVE");
  await redis.restart();
  await untilRollRead(redis);
  assert.deepEqual(outline(await (await client.connect(sse, { user })).rest()), ["kept"]);
});

test("a failover is no gap, although a gateway has died with the primary", async () => {
  const [primary, replica] = [await Redis.start(), await Redis.start()];
  await replica.follow(primary);
  await until("the replica to be older than a restart could look", async () =>
    /uptime_in_seconds:([4-9]|\d\d)/.test(await replica.command("INFO", "server")),
  );
  const { gateway, client: doomed } = await serveOn(primary);
  await doomed.register({ user });
  await untilSigned(replica, 1);
  await doomed.publish({ user, data: "kept" });
  await Promise.all([gateway.kill(), primary.kill()]);
  await replica.command("REPLICAOF", "NO", "ONE");
  const { client } = await serveOn(replica);
  for (const count of [2, 1]) await untilSigned(replica, count);
  assert.deepEqual(outline(await (await client.connect(sse, { user })).rest()), ["kept"]);
});

test("a signature does not stay on a witness that resharding has put out of use", async () => {
  const cluster = await RedisCluster.start({ replicas: false });
  await serveOn(cluster);
  const isSigned = async (each) => (await (await cluster.locate(each)).primary.command("HKEYS", each)).includes("@");
  const [first, second] = ["ramen:2:witness:0", "ramen:2:witness:1"];
  await until("the signatures", async () => (await isSigned(first)) && isSigned(second));
  // The first key on a primary is its witness.
  while ((await cluster.locate(first)).primary !== (await cluster.locate(second)).primary) await cluster.moveSlot(second, () => {});
  await until("the signature to go", async () => !(await isSigned(second)));
});

test("on a cluster, the loss of a topic's primary is a gap for a device that is kept on another", async () => {
  const cluster = await RedisCluster.start({ replicas: false });
  const { client } = await serveOn(cluster);
  const primaryOf = async (name) => (await cluster.locate(`ramen:2:${name}`)).primary;
  let topic = "news";
  while ([await primaryOf("user:alice"), await primaryOf("run")].includes(await primaryOf(`topic:${topic}`))) topic += "+";
  const online = await client.connect(sse, { user, device: "online", topic });
  await client.register({ user, topic });
  await client.publish({ topic, data: "lost" });
  await (await primaryOf(`topic:${topic}`)).command("FLUSHALL");
  assert.deepEqual(outline(await online.take(2)), ["lost", "reset"]);

  const stream = await client.connect(sse, { user });
  assert.deepEqual(await before(stream, await client.publish({ topic, data: 1 })), ["reset"]);
});

test("a topic's key that Redis has evicted is a gap, and is held again", async () => {
  const redis = await Redis.start();
  const { client } = await serveOn(redis, ["--redis-lease", "1s"]);
  const online = await client.connect(sse, { user, device: "online", topic: "news" });
  await client.register({ user, topic: "news" });
  await redis.command("DEL", "ramen:2:topic:news");
  assert.equal((await online.next()).reason, "reset");
  const returned = await client.connect(sse, { user });
  const id = await client.publish({ topic: "news", data: 1 });
  assert.deepEqual([await before(online, id), await before(returned, id)], [[], ["reset"]]);
});

test("a user's key that Redis has evicted ends its connections, and is a gap when they resume", async () => {
  const redis = await Redis.start();
  const { client } = await serveOn(redis);
  const stream = await client.connect(sse, { user });
  await client.publish({ user, data: 1 });
  await stream.next();
  await redis.command("DEL", "ramen:2:user:alice");
  const id = await client.publish({ user, data: 2 });
  const events = [];
  for (let event = await stream.next(); event.event !== "end"; event = await stream.next()) events.push(event);
  assert.deepEqual(outline(events).filter((each) => each !== 2), ["overloaded"]);
  assert.deepEqual(await before(await client.connect(sse, { user, seq: 1 }), id), ["reset"]);
});

test("notices that are lost are read although the gateway's memory is full", async () => {
  const redis = await Redis.start();
  const [{ client, gateway }, { client: other }] = [await serveOn(redis, ["--max-resident-bytes", "1MiB"]), await serveOn(redis)];
  const stream = await client.connect(websocket, { user, topic: "news" });
  for (const name of ["bob", "carol", "dave"]) {
    const idle = await client.connect(websocket, { user: name });
    for (let i = 0; i < 4; i++) await other.publish(range(1000).map((data) => ({ user: name, data })));
    await idle.take(4000);
  }
  await until("memory to be full", async () => (await client.metric("ramen_resident_bytes")) > 2 ** 20);

  await gateway.program.pause();
  defer(() => gateway.program.resume());
  await redis.command("CLIENT", "KILL", "TYPE", "pubsub");
  await other.publish(range(300).map((data) => ({ topic: "news", data })));
  gateway.program.resume();
  assert.deepEqual(pluck(await stream.take(300), "data"), range(300));
});

test("notices that are lost are read from the logs, in order, and what overflowed meanwhile is a gap", async () => {
  const redis = await Redis.start();
  const cable = await Cable.to(redis);
  const flags = ["--mailbox-messages", 50, "--redis-lease", "1h"];
  const [{ client }, { client: other }] = [await serveOn(cable, flags), await serveOn(redis, flags)];
  const stream = await client.connect(sse, { user, topic: "news" });
  async function publishUnheard(messages) {
    cable.losing = true;
    await other.publish(messages);
    cable.losing = false;
    cable.cut();
  }
  await publishUnheard(range(40).map((data) => ({ ...(data % 3 ? { user } : { topic: "news" }), data })));
  assert.deepEqual(outline(await stream.take(40)), range(40));

  await publishUnheard(range(1000).map((data) => ({ topic: "news", data })));
  const events = [];
  while (events.at(-1)?.data !== 999) events.push(await stream.next());
  assert.deepEqual(outline(events.slice(0, 1)), ["overflow"]);
  assert.deepEqual(pluck(events.slice(-50), "data"), range(50).map((i) => 950 + i));
});
