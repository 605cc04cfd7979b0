import assert from "node:assert/strict";
import { assertError } from "../support/http.js";
import { Redis, serveOn, untilReadiness } from "../support/redis.js";
import { Cable } from "../support/redis_cable.js";
import { test } from "../support/scope.js";
import { sse } from "../support/transports.js";
import { triggerFlags, untilOutcomes } from "../support/triggers.js";
import { pluck } from "../support/values.js";
import { until } from "../support/wait.js";

const user = "alice";
const unconfirmed = /no Redis replica confirmed/;

/** A primary and a replica, and a gateway whose address for Redis follows a failover. */
async function replicatedPair(flags) {
  const [primary, replica] = [await Redis.start(), await Redis.start()];
  const [replication, address] = [await Cable.to(primary), await Cable.to(primary)];
  await replica.follow(primary, replication.port);
  const { client, gateway } = await serveOn(address, flags);
  return {
    client,
    gateway,
    primary,
    replica,
    /** From now on the replica misses every write, unknown to the primary. */
    async partition() {
      await primary.replicated();
      replication.losing = true;
    },
    async failOver() {
      await primary.kill();
      await untilReadiness(client, 503);
      await replica.command("REPLICAOF", "NO", "ONE");
      address.redis = replica;
      await untilReadiness(client, 200);
    },
  };
}

test("with --redis-wait high, only that priority, subscriptions and chat wait for a replica", async () => {
  const { client, partition, failOver } = await replicatedPair(["--redis-wait", "high"]);
  const kept = await client.publish({ user, data: 1, priority: "high" });
  await partition();
  await client.publish([
    { user, data: 2 },
    { user, data: 3, priority: "low" },
  ]);
  const answers = await Promise.all([
    client.tryPublish({ user, data: 4, priority: "high" }),
    client.trySubscriptions("PUT", { user: "bob" }, "news"),
    client.tryPost("room", user, { content: "hello" }),
  ]);
  for (const answer of answers) assertError(answer, 503, unconfirmed);

  await failOver();
  assert.deepEqual(pluck(await (await client.connect(sse, { user })).rest(), "id"), [kept]);
});

test("by default every priority waits, and so does a repeat of what was not confirmed", async () => {
  const { client, partition } = await replicatedPair();
  await client.publish({ user, data: 1, priority: "low" });
  await partition();
  for (const attempt of ["first", "repeat"]) {
    const answers = await Promise.all([
      client.tryPublish({ user, data: attempt, priority: "low", idempotency_key: "key" }),
      client.tryPost("room", user, { content: attempt, idempotency_key: "key" }),
    ]);
    for (const answer of answers) assertError(answer, 503, unconfirmed);
  }
});

test("a replica that lags keeps no device from its messages, and the log tells of it", async () => {
  const { client, gateway, partition } = await replicatedPair();
  await client.register({ user: "backend", topic: "$events" });
  await client.register({ user, topic: "news" });
  const id = await client.publish({ user, data: 1 });
  await partition();
  for (const topic of [undefined, "news"])
    assert.deepEqual(await (await client.connect(sse, { user, topic })).next(), { seq: 1, id, data: 1 });
  assert.equal((await (await client.connect(sse, { user, topic: "sport" })).next()).reason, "overloaded");
  assert.match(gateway.stderr, /no replica of Redis .* confirms/);
});

test("a replica that lags does not keep out a device whose subscriptions must be renewed", async () => {
  const { client, gateway, primary, partition } = await replicatedPair();
  await client.register({ user, topic: "news" });
  await primary.command("DEL", "ramen:2:run");
  await until("a new run", () => /has lost data/.test(gateway.stderr));
  await partition();
  assert.equal((await (await client.connect(sse, { user })).next()).reason, "reset");
});

test("high priority is accepted again once the only replica is gone", async () => {
  const { client, replica } = await replicatedPair();
  const message = { user, data: 1, priority: "high" };
  await client.publish(message);
  await replica.kill();
  await until("a 202", async () => (await client.tryPublish(message)).status === 202);
});

test("with min-replicas-to-write, nothing is accepted while no replica is there", async () => {
  const primary = await Redis.start();
  const { client } = await serveOn(primary);
  await primary.command("CONFIG", "SET", "min-replicas-to-write", 1);
  assertError(await client.tryPublish({ user, data: 1, priority: "high" }), 503, /NOREPLICAS/);
  await untilReadiness(client, 503);

  await (await Redis.start()).follow(primary);
  await untilReadiness(client, 200);
  const id = await client.publish({ user, data: 2, priority: "high" });
  assert.deepEqual(pluck(await (await client.connect(sse, { user })).rest(), "id"), [id]);
});

test("a device whose last message a failover took back gets a gap, and loses nothing by its ack", async () => {
  const { client, partition, failOver } = await replicatedPair(["--redis-wait", "high"]);
  const stream = await client.connect(sse, { user });
  await partition();
  await client.publish({ user, data: "lost" });
  const { seq } = await stream.next();
  await failOver();

  const id = await client.publish({ user, data: "after", priority: "high" });
  const events = await stream.take(2);
  assert.deepEqual(events.map(({ reason, data }) => reason ?? data).sort(), ["after", "reset"]);
  await client.ack({ user }, seq);
  assert.deepEqual(pluck((await client.mailbox({ user })).pending, "id"), [id]);
});

test("a failover that loses what was accepted is a gap for an offline device, and one that loses nothing is not", async () => {
  for (const [flags, expected] of [
    [["--redis-wait", "high"], ["reset"]],
    [[], []],
  ]) {
    const { client, partition, failOver } = await replicatedPair(flags);
    await client.register({ user });
    await partition();
    assert.equal((await client.tryPublish({ user, data: "lost" })).status, expected.length > 0 ? 202 : 503);
    await failOver();
    assert.deepEqual(pluck(await (await client.connect(sse, { user })).rest(), "reason"), expected);
  }
});

test("a trigger whose push is tried again while the replica lags pushes it once", async () => {
  const rules = triggerFlags({ direct: { on: "trip", users: "alice" }, spread: { on: "trip", topic: "news" } });
  const { client, primary, partition } = await replicatedPair(rules);
  const stream = await client.connect(sse, { user, topic: "news" });
  await partition();
  const waits = () => primary.calls("wait");
  const before = await waits();
  assertError(await client.tryPublish({ topic: "trip", data: 1 }), 503, unconfirmed);
  await until("the push to be tried again", async () => (await waits()) >= before + 5);
  await primary.command("ACL", "SETUSER", "default", "-psync", "-sync");
  await primary.command("CLIENT", "KILL", "TYPE", "replica");
  for (const rule of ["direct", "spread"]) await untilOutcomes(client, rule, { pushed: 1 });
  assert.deepEqual(pluck(await stream.rest(), "data"), [1, 1]);
});

test("a failover does not let an ack remove a message that was overtaken", async () => {
  const { client, partition, failOver } = await replicatedPair(["--redis-wait", "all"]);
  const unhandled = await client.connect(sse, { user });
  const low = await client.publish({ user, data: 1, priority: "low" });
  await unhandled.next();
  await client.publish({ user, data: 2, priority: "high" });
  await unhandled.next();
  await unhandled.disconnect();

  // Number 2 is now first in line, and only the primary will know that sending it voids number 1.
  await partition();
  const { seq = 0 } = await (await client.connect(sse, { user })).next();
  await failOver();
  const events = await (await client.connect(sse, { user, seq })).rest();
  assert.ok(pluck(events, "id").includes(low), `after ${seq} came only ${JSON.stringify(events)}`);
});

test("a member who was sent a post that a failover took back does not miss the next in silence", async () => {
  const { client, partition, failOver } = await replicatedPair();
  const member = await client.join("room");
  const kept = await client.post("room", user, "kept");
  await partition();
  assertError(await client.tryPost("room", user, { content: "lost" }), 503, unconfirmed);
  assert.deepEqual(pluck(await member.messages(2), "content"), ["kept", "lost"]);
  await failOver();

  const next = await client.post("room", user, "next");
  assert.equal((await member.next()).event, "end");
  assert.deepEqual(await client.history("room"), [kept, next]);
});
