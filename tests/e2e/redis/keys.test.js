import assert from "node:assert/strict";
import { runGateway } from "../support/gateway.js";
import { assertError } from "../support/http.js";
import { Redis, serveOn, untilReadiness } from "../support/redis.js";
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
  ]);
  await client.post("room", user, "hello", { idempotency_key: "4" });
}

test("every key is under the prefix and has an expiry, also when its gateway has died", async () => {
  const redis = await Redis.start();
  const { gateway, client } = await serveOn(redis, ["--redis-prefix", "push/"]);
  await useEverything(client);
  await gateway.kill();

  const keys = await redis.keys();
  const kinds = new Set(keys.map((key) => /^push\/(?:1:)?([a-z]+)/.exec(key)?.[1]));
  assert.deepEqual([...kinds].sort(), ["agenda", "format", "key", "loop", "room", "topic", "user"]);
  for (const key of keys) assert.notEqual(await redis.command("PTTL", key), "-1", `${key} never expires`);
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
  const records = async () => (await redis.keys()).filter((key) => key.includes(":user:"));
  await until("the users' records to go", async () => (await records()).length === 1);
  assert.deepEqual(await records(), ["ramen:1:user:backend"]);
  const [, leavesAt] = (await redis.command("ZRANGE", "ramen:1:topic:news", 0, -1, "WITHSCORES")).split("\n");
  assert.ok(leavesAt < Date.now() / 1000 + 60, "the subscription is still in its topic's set");
});

test("a record keeps nothing of acknowledged messages but one note of their dedup keys", async () => {
  const redis = await Redis.start();
  const { client } = await serveOn(redis);
  const stream = await client.connect(websocket, { user });
  const priorities = ["high", "medium", "low"];
  const message = (i) => ({ user, data: i, priority: priorities[i % 3], dedup: `${i}`, receipt: true });
  await client.publish(range(30).map(message));
  await stream.ack((await stream.take(30)).at(-1).seq);
  const fields = async () => (await redis.command("HKEYS", "ramen:1:user:alice")).split("\n").sort();
  await until("the receipts to be confirmed", async () => (await fields()).length <= 4);
  assert.deepEqual(await fields(), ["context:1", "head", "memo:keys:1", "memos:1"]);
});

test("a device's visits do not each leave an entry in the agenda", async () => {
  const redis = await Redis.start();
  const { client } = await serveOn(redis, ["--redis-lease", "1s"]);
  const agenda = async () => {
    const key = (await redis.keys()).find((each) => each.includes(":agenda:"));
    return key ? (await redis.command("ZRANGE", key, 0, -1)).split("\n") : [];
  };
  for (const visit of range(2)) {
    await client.register({ user });
    await until(`the lease of visit ${visit} to be swept`, async () => {
      const seconds = (await agenda()).map((member) => parseInt(member));
      return seconds.length > 0 && seconds.every((second) => second > Date.now() / 1000 + 3600);
    });
  }
  // Two only if the visits were on either side of midnight.
  assert.deepEqual(new Set((await agenda()).map((member) => parseInt(member) % 86400)), new Set([0]));
});

test("keys of another format stop a start, and stop a running gateway from accepting", async () => {
  const redis = await Redis.start();
  const { client } = await serveOn(redis);
  const format = await redis.command("GET", "ramen:format");
  assert.match(format, /^1 [0-9a-f]{16}$/);

  await redis.command("SET", "ramen:format", format.replace("1", "2"));
  const cause = /of format "?2"?, and this release reads format 1/;
  const { code, stderr } = await runGateway(["--listen", "127.0.0.1:0", "--store", redis.url]);
  assert.notEqual(code, 0);
  assert.match(stderr, cause);
  assertError(await untilReadiness(client, 503), 503, cause);
  assertError(await client.tryPublish({ user, data: 1 }), 503, cause);
  assertError(await client.tryPost("room", user, { content: "hello" }), 503, cause);
});
