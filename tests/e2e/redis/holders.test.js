import assert from "node:assert/strict";
import { Redis, serveOn } from "../support/redis.js";
import { RedisCluster } from "../support/redis_cluster.js";
import { defer, test } from "../support/scope.js";
import { sse, websocket } from "../support/transports.js";
import { KiB, pluck, range } from "../support/values.js";
import { until } from "../support/wait.js";

const user = "alice";

/** Two gateways, and a device on the first that has been sent `a` and `b`. */
async function heldDevice(flags = []) {
  const redis = await Redis.start();
  const [holder, { client: other }] = [await serveOn(redis, flags), await serveOn(redis, flags)];
  const stream = await holder.client.connect(sse, { user });
  const ids = await other.publish(["a", "b"].map((data) => ({ user, data })));
  assert.deepEqual(pluck(await stream.take(2), "seq"), [1, 2]);
  return { redis, holder: holder.gateway, other, stream, ids };
}

test("a gateway that stops hands over its devices with their numbers and acks", async () => {
  const { holder, other, ids } = await heldDevice();
  assert.equal(await other.ack({ user }, 1), 1);
  await holder.stop();
  assert.deepEqual(await (await other.connect(sse, { user })).rest(), [{ seq: 2, id: ids[1], data: "b" }]);
});

test("the device of a gateway that was killed resumes at once on another, under new numbers and with no gap", async () => {
  const { holder, other, ids } = await heldDevice(["--redis-lease", "1h"]);
  await holder.kill();
  const events = await (await other.connect(sse, { user, seq: 2 })).rest();
  assert.deepEqual(pluck(events, "id"), ids);
  assert.ok(events[0].seq > 2 ** 20);
});

test("a gateway that was paused finds its device taken, and undoes nothing", async () => {
  const { holder, other, stream, ids } = await heldDevice();
  await holder.program.pause();
  defer(() => holder.program.resume());
  const taken = await other.connect(websocket, { user });
  const events = await taken.take(2);
  assert.deepEqual(pluck(events, "id"), ids);
  await taken.ack(events[1].seq);
  await taken.subscribe("news");

  holder.program.resume();
  assert.deepEqual(await stream.next(), { event: "bye", reason: "replaced", reconnect: false });
  await holder.stop();
  await taken.disconnect();
  const { pending, topics } = await other.device({ user });
  assert.deepEqual([pending, topics], [0, ["news"]]);
});

test("a crowd that returns reads a topic's log once or twice, and not once each", async () => {
  const redis = await Redis.start();
  const { client } = await serveOn(redis);
  const users = range(100).map((i) => `user${i}`);
  for (const name of users) await client.subscriptions("PUT", { user: name }, "news");
  await client.publish(range(10).map(() => ({ topic: "news", data: "x".repeat(20 * KiB) })));
  const sent = async () => Number(/total_net_output_bytes:(\d+)/.exec(await redis.command("INFO", "stats"))[1]);
  const before = await sent();
  await Promise.all(users.map(async (name) => (await client.connect(websocket, { user: name })).take(10)));
  assert.ok((await sent()) - before < 20 * 200 * KiB);
});

test("devices that have missed little read little of a long log", async () => {
  const redis = await Redis.start();
  const { client } = await serveOn(redis);
  await client.register({ user: "first", topic: "news" });
  await client.publish(range(1000).map((data) => ({ topic: "news", data })));
  for (const name of ["bob", user]) {
    await client.register({ user: name, topic: "news" });
    await client.publish({ topic: "news", data: name });
  }
  const reads = () => redis.calls("hget");
  const before = await reads();
  assert.deepEqual(pluck(await (await client.connect(sse, { user })).take(1), "data"), [user]);
  assert.deepEqual(pluck(await (await client.connect(sse, { user: "bob" })).take(2), "data"), ["bob", user]);
  assert.ok((await reads()) - before < 500);
});

test("a user whose devices' records are too large for one call is read and saved in several", async () => {
  const { client } = await serveOn(await Redis.start());
  const devices = range(8).map((i) => `d${i}`);
  for (const device of devices) await client.subscriptions("PUT", { user, device }, "news");
  await client.publish(range(1000).map((data) => ({ topic: "news", data, receipt: true })));
  for (const round of range(2)) {
    const report = (await client.devices(user)).devices.map(({ device, pending }) => [device, pending]);
    assert.deepEqual(report, devices.map((device) => [device, 1000]), `round ${round}`);
  }
  assert.deepEqual(pluck(await (await client.connect(sse, { user, device: "d7" })).take(1000), "data"), range(1000));
});

test("requests that wait because their user's records are large do not make the holder look dead", async () => {
  const redis = await Redis.start();
  const [{ client }, { client: other }] = [await serveOn(redis), await serveOn(redis)];
  const stream = await client.connect(websocket, { user, topic: "news" });
  for (const i of range(30)) await client.subscriptions("PUT", { user, device: `d${i}` }, "news");
  await client.publish(range(500).map((data) => ({ topic: "news", data, receipt: true })));
  await stream.take(500);
  await client.devices(user);

  const arrivals = range(8).map(async (i) => (await client.connect(websocket, { user, device: `d${i}` })).next());
  await Promise.race(arrivals);
  assert.equal(await other.ack({ user }, 1), 499);
  assert.deepEqual(await stream.rest(), []);
  await Promise.all(arrivals);
});

test("payloads that do not fit the cache are read again from Redis", async () => {
  const { client } = await serveOn(await Redis.start(), ["--payload-cache-bytes", "1MiB"]);
  await client.register({ user, topic: "news" });
  const data = range(40).map((i) => String(i % 10).repeat(200 * KiB));
  for (const [i, each] of data.entries()) await client.publish({ ...(i % 2 ? { user } : { topic: "news" }), data: each });
  for (const round of range(2))
    assert.deepEqual(pluck(await (await client.connect(sse, { user })).take(40), "data"), data, `round ${round}`);
});

test("a topic's offline subscribers give their receipts, once each", async () => {
  const redis = await Redis.start();
  const [{ client }] = [await serveOn(redis), await serveOn(redis)];
  const backend = await client.connect(websocket, { user: "backend", topic: ["$events/expired", "$events/replaced"] });
  const users = range(300).map((i) => `user${i}`);
  for (const name of users) await client.subscriptions("PUT", { user: name }, "news");
  await client.publish([2, 1].map((ttl) => ({ topic: "news", data: null, ttl, dedup: "key", receipt: true })));
  const events = await backend.take(2 * users.length);
  for (const fate of ["expired", "replaced"]) {
    const told = events.filter(({ topic }) => topic === `$events/${fate}`).map(({ data }) => data.user);
    assert.deepEqual(told.sort(), [...users].sort());
  }
  await until("the entries to go", async () => Number(await redis.command("HLEN", "ramen:2:topic:news")) <= users.length + 3);
  assert.deepEqual(await backend.rest(), []);
});

test("a device that goes between a topic and one above it misses nothing", async () => {
  const cluster = await RedisCluster.start({ replicas: false });
  const [{ client }, { client: other }] = [await serveOn(cluster), await serveOn(cluster)];
  const seen = new Set();
  let stream = await client.connect(websocket, { user, topic: "a/b" });
  let [isSwitching, published, seq] = [true, 0, 0];
  async function switchTopics() {
    for (const round of range(3)) {
      await stream.subscribe("a");
      const old = stream;
      stream = await [other, client][round % 2].connect(websocket, { user, seq, topic: "a/b" });
      for (let event = await old.next(); event.seq; event = await old.next()) {
        seen.add(event.data);
        seq = event.seq;
      }
    }
  }
  async function publish() {
    while (isSwitching && published < 3000) await other.publish({ topic: "a/b", data: published++ });
  }
  await Promise.all([switchTopics().finally(() => (isSwitching = false)), publish(), publish()]);
  for (const { data } of await stream.rest()) seen.add(data);
  assert.deepEqual([...seen].sort((a, b) => a - b), range(published));
});

test("a device that narrows its topic is not sent again what has overflowed the wider one's log", async () => {
  const redis = await Redis.start();
  const { client } = await serveOn(redis);
  await client.register({ user: "bob", topic: "a/b" });
  const stream = await client.connect(websocket, { user, topic: "a" });
  let seq = 0;
  async function deliver(messages) {
    await client.publish(messages);
    await stream.ack((seq = (await stream.take(messages.length)).at(-1).seq));
  }
  await deliver(range(100).map((data) => ({ topic: "a/b", data })));
  for (const count of [1000, 1000, 1000, 1000, 86]) await deliver(range(count).map((data) => ({ topic: "a/c", data })));
  // A log is tidied when it has doubled.
  for (let i = 0; i < 12; i++) await deliver([{ topic: "a/c", priority: "low", data: "x".repeat(200 * KiB) }]);
  await until("the overflow", async () => Number(await redis.command("HLEN", "ramen:2:topic:a")) < 4150);

  assert.deepEqual(await (await client.connect(websocket, { user, seq, topic: "a/b" })).rest(), []);
});
