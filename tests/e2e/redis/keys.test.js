import assert from "node:assert/strict";
import { runGateway } from "../support/gateway.js";
import { assertError } from "../support/http.js";
import { publishPersistently, Redis, serveOn, untilReadiness } from "../support/redis.js";
import { Cable } from "../support/redis_cable.js";
import { test } from "../support/scope.js";
import { sse, websocket } from "../support/transports.js";
import { pluck, range } from "../support/values.js";
import { until } from "../support/wait.js";

const user = "alice";

/** Makes every kind of key. */
async function useEverything(client) {
  await client.connect(sse, { user, topic: ["news", "chat/room"] });
  await client.subscriptions("PUT", { user: "offline" }, "news");
  await client.publish([
    { user, data: 1, receipt: true, dedup: "key" },
    { user: "unknown", data: 2, idempotency_key: "2" },
    { topic: "news", data: 3, idempotency_key: "3" },
    { topic: "unheld/a", data: 4, retain: true },
  ]);
  await client.post("room", user, "hello", { idempotency_key: "4" });
}

test("every key is under the prefix and has an expiry, also when its gateway has died", async () => {
  const redis = await Redis.start();
  const { gateway, client } = await serveOn(redis, ["--redis-prefix", "push/"]);
  await useEverything(client);
  for (const name of ["totals", "gateways", "recipients"])
    await until(`the key of ${name}`, async () => (await redis.keys()).some((key) => key.startsWith(`push/2:${name}`)));
  await gateway.kill();

  const keys = await redis.keys();
  const kinds = new Set(keys.map((key) => /^push\/(?:2:)?([a-z]+)/.exec(key)?.[1]));
  assert.equal([...kinds].sort().join(" "), "agenda format gateways key leader marks presence recipients room run topic totals user witness");
  for (const key of keys) assert.notEqual(await redis.command("PTTL", key), "-1", `${key} never expires`);
});

test("a log lasts as long as its longest message, and the records of fates for an hour", async () => {
  const redis = await Redis.start();
  const { client } = await serveOn(redis, ["--device-ttl", "1h"]);
  await client.grants("PUT", "granted", "news");
  await client.register({ user: "granted" });
  await client.publish([{ user }, { topic: "news" }].map((to) => ({ ...to, data: 1, ttl: "6d" })));
  await client.publish(["6d", "1m"].map((ttl) => ({ topic: "unheld/a", data: 1, retain: true, ttl })));
  await client.withdraw(await client.publish({ user, data: 2 }), { user });
  await client.register({ user });
  const hoursLeft = async (key) => Number(await redis.command("PTTL", `ramen:2:${key}`)) / 3_600_000;
  for (const key of ["user:alice", "topic:news", "topic:unheld", "topic:unheld/a"])
    assert.ok((await hoursLeft(key)) > 143, `${key} expires too soon`);
  assert.equal(Math.round(await hoursLeft("fates:alice")), 1);
});

test("gateways with different prefixes share nothing", async () => {
  const redis = await Redis.start();
  const { client: one } = await serveOn(redis, ["--redis-prefix", "one:"]);
  const { client: two } = await serveOn(redis, ["--redis-prefix", "two:"]);
  await useEverything(one);
  assert.deepEqual(await two.devices(user), { waiting: 0, devices: [] });
  assert.deepEqual(await two.history("room"), []);
  assert.equal((await one.history("room")).length, 1);
});

test("gateways on different databases share nothing, although Redis's channels span them", async () => {
  const { url } = await Redis.start();
  const clients = [];
  for (const database of range(3)) clients.push((await serveOn({ url: `${url}/${database}` })).client);
  const members = await Promise.all(clients.map((client) => client.join("room")));
  for (const round of range(2)) {
    for (const [i, client] of clients.entries()) {
      const posted = await client.post("room", user, `round ${round} on database ${i}`);
      assert.deepEqual(await members[i].messages(1), [posted]);
    }
  }
});

test("what a dead gateway held is reported and removed by another", async () => {
  const redis = await Redis.start();
  const flags = ["--redis-lease", "2s", "--ephemeral-ttl", "1s"];
  const [{ gateway, client: doomed }, { client }] = [await serveOn(redis, flags), await serveOn(redis, flags)];
  const backend = await client.connect(websocket, {
    user: "backend",
    topic: ["$events/disconnected", "$events/expired"],
  });
  await doomed.connect(sse, { user, ephemeral: 1, topic: "news" });
  const id = await doomed.publish({ user: "unknown", data: 1, ttl: 1, receipt: true });
  await gateway.kill();

  const events = (await backend.take(2)).sort((a, b) => a.topic.localeCompare(b.topic));
  assert.deepEqual(pluck(events, "topic"), ["$events/disconnected", "$events/expired"]);
  assert.equal(events[0].data.reason, "vanished");
  assert.ok(events[1].text.includes(id));
  const isLeft = (key) => /:user:(alice|unknown)$|:topic:news$/.test(key);
  await until("the logs to go", async () => !(await redis.keys()).some(isLeft));
});

const logsOf = async (redis) => (await redis.keys()).filter((key) => /:(user|topic):/.test(key)).sort();

async function entriesOf(redis, log) {
  const count = "local n = 0 for _, f in ipairs(redis.call('HKEYS', KEYS[1])) do n = n + (f:byte() == 101 and 1 or 0) end return n";
  return Number(await redis.command("EVAL", count, 1, `ramen:2:${log}`));
}

test("a subscription that has ended leaves no key, and nor does a device that is forgotten", async () => {
  const redis = await Redis.start();
  const { client } = await serveOn(redis);
  const stream = await client.connect(websocket, { user, topic: "first" });
  for (const i of range(20)) {
    await stream.subscribe(`topic/${i}`);
    await stream.unsubscribe("topic");
    for (const method of ["PUT", "DELETE"]) await client.subscriptions(method, { user, device: "offline" }, `other/${i}`);
  }
  await client.register({ user, topic: "second" });
  await until("the topics' keys to go", async () => (await logsOf(redis)).length === 2);
  assert.deepEqual(await logsOf(redis), ["ramen:2:topic:second", "ramen:2:user:alice"]);
  for (const device of ["default", "offline"]) await client.forget({ user, device });
  await until("all keys to go", async () => (await logsOf(redis)).length === 0);
});

test("subscriptions leave no key although the link to Redis fails as they end, and take few calls", async () => {
  const redis = await Redis.start();
  const cable = await Cable.to(redis);
  const { client } = await serveOn(cable);
  await client.register({ user, topic: range(200).map((i) => `news/${i}`) });
  await redis.command("CONFIG", "RESETSTAT");
  cable.cutAt = { test: (text) => cable.cuts === 0 && text.includes("_unhold") };
  await client.trySubscriptions("DELETE", { user }, "news");
  await until("the topics' keys to go", async () => (await logsOf(redis)).length === 1);
  assert.equal(cable.cuts, 1);
  // Each read of a log's summary is one of these.
  assert.ok((await redis.calls("hmget")) < 1000);
});

for (const devices of [["phone"], ["phone", "tablet"]]) {
  test(`a user's messages are stored once, and go when ${devices.join(" and ")} acknowledged them`, async () => {
    const redis = await Redis.start();
    const clients = [(await serveOn(redis)).client, (await serveOn(redis)).client];
    const streams = await Promise.all(devices.map((device, i) => clients[i].connect(websocket, { user, device })));
    const priorities = ["high", "medium", "low"];
    await clients[0].publish(range(600).map((i) => ({ user, data: i, priority: priorities[i % 3], dedup: `${i}` })));
    assert.equal(await entriesOf(redis, "user:alice"), 600);
    for (const stream of streams) await stream.ack((await stream.take(600)).at(-1).seq);
    await until("the entries to go", async () => (await entriesOf(redis, "user:alice")) === 0);
  });
}

test("a topic's message is stored once, and not at all if no one holds the topic", async () => {
  const redis = await Redis.start();
  const { client } = await serveOn(redis);
  for (const i of range(50)) await client.subscriptions("PUT", { user: `user${i}` }, "news");
  const before = await logsOf(redis);
  await client.publish([{ topic: "news/local", data: 1, ttl: 2 }, { topic: "sport", data: 2 }]);
  assert.deepEqual(await logsOf(redis), before);
  assert.deepEqual([await entriesOf(redis, "topic:news"), await entriesOf(redis, "user:user0")], [1, 0]);
  await until("it to expire", async () => (await entriesOf(redis, "topic:news")) === 0);
});

for (const [recipient, log] of [[{ user }, "user:alice"], [{ topic: "news" }, "topic:news"]]) {
  for (const dedup of [false, "key"]) {
    test(`the log ${log} stays small under a flood ${dedup ? "of replacements" : "that overflows"}`, async () => {
      const redis = await Redis.start();
      const { client } = await serveOn(redis, ["--mailbox-messages", 100]);
      await client.register({ user, topic: "news" });
      for (const round of range(20)) {
        await client.publish(range(1000).map((i) => ({ ...recipient, dedup, data: 1000 * round + i })));
        assert.ok((await entriesOf(redis, log)) < 4000);
      }
      const events = await (await client.connect(websocket, { user })).take(dedup ? 1 : 101);
      const expected = dedup ? [19_999] : ["overflow", ...range(100).map((i) => 19_900 + i)];
      assert.deepEqual(events.map(({ reason, data }) => reason ?? data), expected);
    });
  }
}

test("every gateway reports the devices, messages and bytes of the whole store", async () => {
  const redis = await Redis.start();
  const clients = [(await serveOn(redis)).client, (await serveOn(redis)).client];
  const stream = await clients[0].connect(websocket, { user });
  for (const name of ["bob", "carol"]) await clients[1].register({ user: name, topic: "news" });
  await clients[1].publish([{ user, data: 1 }, { user: "unknown", data: 2 }, { topic: "news", data: 3 }]);
  async function untilGauges(devices, messages) {
    for (const client of clients) {
      const read = async () => `${await client.metric("ramen_devices")} ${await client.metric("ramen_pending_messages")}`;
      await until(`${devices} devices and ${messages} messages`, async () => (await read()) === `${devices} ${messages}`);
    }
  }
  await untilGauges(3, 3);
  await stream.ack((await stream.next()).seq);
  await clients[0].forget({ user: "bob" });
  await untilGauges(2, 2);

  const before = await clients[1].metric("ramen_stored_bytes");
  await clients[0].publish(range(10).map(() => ({ user: "unknown", data: "x".repeat(200_000) })));
  await until("the bytes to show", async () => (await clients[1].metric("ramen_stored_bytes")) > before + 1_900_000);
});

test("keys of another format stop a start, and stop a running gateway from accepting", async () => {
  const redis = await Redis.start();
  const { client } = await serveOn(redis);
  const format = await redis.command("GET", "ramen:format");
  assert.match(format, /^2 [0-9a-f]{16}$/);

  await redis.command("SET", "ramen:format", format.replace("2", "3"));
  const cause = /of format "?3"?, and this release reads format 2/;
  const { code, stderr } = await runGateway(["--listen", "127.0.0.1:0", "--store", redis.url]);
  assert.notEqual(code, 0);
  assert.match(stderr, cause);
  assertError(await untilReadiness(client, 503), 503, cause);
  assertError(await client.tryPublish({ user, data: 1 }), 503, cause);
  assertError(await client.tryPost("room", user, { content: "hello" }), 503, cause);
});

/** That of Alice's log, as a time in milliseconds. */
async function lastPosition(redis) {
  const script = "return math.floor(struct.unpack('<d', redis.call('HGET', KEYS[1], 'head'), 9) / 1000)";
  return Number(await redis.command("EVAL", script, 1, "ramen:2:user:alice"));
}

test("functions that have just been loaded give positions by the time, as those of another release do", async () => {
  // A start that takes seconds looks like a failover.
  await until("a start after which the clock is not ahead", async () => {
    const redis = await Redis.start();
    await (await serveOn(redis)).client.publish({ user: "alice", data: 1 });
    return (await lastPosition(redis)) <= Date.now();
  });
});

test("the clock leaps once Redis has had no call for seconds, as a new primary has not", async () => {
  const redis = await Redis.start();
  const { gateway, client } = await serveOn(redis);
  await gateway.program.pause();
  const paused = Date.now();
  await until("a pause", () => Date.now() > paused + 2500);
  const resumed = Date.now();
  gateway.program.resume();
  await publishPersistently(client, { user: "alice", data: 1, idempotency_key: "once" });
  assert.ok((await lastPosition(redis)) >= resumed + 9000);
});
