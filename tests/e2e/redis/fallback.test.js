import assert from "node:assert/strict";
import { Redis, serveOn } from "../support/redis.js";
import { RedisCluster } from "../support/redis_cluster.js";
import { test } from "../support/scope.js";
import { sse } from "../support/transports.js";
import { pluck, range } from "../support/values.js";
import { untilClock } from "../support/wait.js";
import { Watcher } from "../support/watcher.js";

/** So that a dead gateway's devices stay its own throughout a test. */
const longLease = ["--redis-lease", "1h"];

/** Long enough for a test to act first. */
const secondsToAct = 3;

for (const [name, start] of [
  ["one Redis", () => Redis.start()],
  ["a cluster", () => RedisCluster.start({ replicas: false })],
]) {
  test(`${name}: it comes once, though the gateway that accepted it was killed right after its 202`, async () => {
    const redis = await start();
    const [doomed, { client }] = [await serveOn(redis, longLease), await serveOn(redis, longLease)];
    await serveOn(redis, longLease);
    const watcher = await Watcher.on(client, "$events/unacked");
    const users = ["unknown", "offline", "at-the-dead", "at-the-living"];
    await client.register({ user: "offline" });
    await doomed.client.connect(sse, { user: "at-the-dead" });
    await client.connect(sse, { user: "at-the-living" });
    const id = await doomed.client.publish({ users, type: "offer", data: "fare", fallback_after: 1 });
    await doomed.gateway.kill();
    for (const user of users)
      assert.deepEqual((await watcher.next(user)).data, { message_id: id, type: "offer", user, data: "fare" });
    assert.deepEqual(await watcher.unackedWithin(1, users), [[], [], [], []]);
  });
}

test("an ack that was answered, at any gateway, suppresses it and withdraws it, though the device's gateway is killed", async () => {
  const redis = await Redis.start();
  const [doomed, { client }] = [await serveOn(redis, longLease), await serveOn(redis, longLease)];
  const watcher = await Watcher.on(client, "$events/unacked");
  const users = ["acked-there", "acked-here", "silent"];
  const streams = await Promise.all(users.map((user) => doomed.client.connect(sse, { user })));
  const tablet = await client.connect(sse, { user: users[0], device: "tablet" });
  const id = await client.publish({ users, data: "fare", once: true, fallback_after: secondsToAct });
  for (const stream of [...streams, tablet]) await stream.next();
  await Promise.all([doomed.client.ack({ user: users[0] }, 1), client.ack({ user: users[1] }, 1)]);
  await doomed.gateway.kill();
  assert.deepEqual(await tablet.next(), { seq: 2, event: "withdrawn", message_id: id });
  assert.deepEqual(await watcher.unackedWithin(secondsToAct, users), [[], [], [id]]);
});

test("it comes if no gateway ran at its time, or until after the TTL", async () => {
  const redis = await Redis.start();
  const first = await serveOn(redis);
  const watcher = await Watcher.on(first.client, "$events/unacked");
  const users = ["unknown", "offline"];
  await first.client.register({ user: "offline" });
  const brief = await first.client.publish({ users, data: "brief", ttl: 2, fallback_after: 1.5 });
  const lasting = await first.client.publish({ user: "other", data: "lasting", fallback_after: 1.5 });
  await first.gateway.kill();
  await untilClock(Date.now() + 2000);

  watcher.rewind((await serveOn(redis)).client);
  for (const user of users)
    assert.deepEqual((await watcher.next(user)).data, { message_id: brief, type: null, user, data: "brief" });
  assert.equal((await watcher.next("other")).data.message_id, lasting);
  assert.deepEqual(await watcher.unackedWithin(1, [...users, "other"]), [[], [], []]);
});

test("three gateways make one event for each of many users between them", async () => {
  const redis = await Redis.start();
  const clients = pluck(await Promise.all(range(3).map(() => serveOn(redis))), "client");
  const watcher = await Watcher.on(clients[0], "$events/unacked");
  const users = range(300).map((i) => `user${i}`);
  const id = await clients[1].publish({ users, data: "fare", fallback_after: 1 });
  assert.deepEqual(
    await watcher.unackedWithin(2, users),
    users.map(() => [id]),
  );
});
