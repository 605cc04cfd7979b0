import assert from "node:assert/strict";
import { assertError } from "../support/http.js";
import { Redis } from "../support/redis.js";
import { RedisCluster } from "../support/redis_cluster.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { sse } from "../support/transports.js";
import { KiB, MiB, range } from "../support/values.js";
import { until } from "../support/wait.js";

const maxBytes = 16 * MiB;
const data = "x".repeat(50 * KiB);

/** The part of `maxmemory` that the fullest node uses. */
async function fullness(nodes) {
  const infos = await Promise.all(nodes.map((node) => node.command("INFO", "memory")));
  return Math.max(...infos.map((info) => /^used_memory:(\d+)/m.exec(info)[1] / maxBytes));
}

async function serveBounded(redis, nodes, threads = 1) {
  for (const node of nodes) await node.command("CONFIG", "SET", "maxmemory", maxBytes);
  return serve(["--store", redis.url, "--threads", threads]);
}

for (const name of ["Redis", "Redis Cluster"]) {
  test(`${name}: when it is full at one priority, it has room for those above`, async () => {
    const redis = name === "Redis" ? await Redis.start() : await RedisCluster.start({ replicas: false });
    const nodes = redis.nodes ?? [redis];
    const { client } = await serveBounded(redis, nodes);
    const driver = await client.connect(sse, { user: "driver" });
    let users = 0;
    for (const [priority, least, most] of [
      ["low", 0.7, 0.82],
      ["medium", 0.85, 0.97],
    ]) {
      let answer;
      do answer = await client.tryPublish({ user: `away${users++}`, priority, data });
      while (answer.status === 202);
      assertError(answer, 503, new RegExp(`${priority} priority.*maxmemory`));
      const part = await fullness(nodes);
      assert.ok(least < part && part < most, `${priority} messages filled ${part}`);
    }
    const id = await client.publish({ user: "driver", priority: "high", data });
    assert.equal((await driver.next()).id, id);

    for (const node of nodes) await node.command("CONFIG", "SET", "maxmemory", 0);
    await until("room", async () => (await client.tryPublish({ user: "away", priority: "low", data })).status === 202);
  });
}

test("high priority does not fill it, so devices can still come and make room", async () => {
  const redis = await Redis.start();
  const { client } = await serveBounded(redis, [redis]);
  let [users, answer] = [0];
  do answer = await client.tryPublish({ user: `away${users++}`, priority: "high", data });
  while (answer.status === 202);
  assertError(answer, 503, /high priority.*maxmemory/);
  const part = await fullness([redis]);
  assert.ok(0.9 < part && part < 0.99, `they filled ${part}`);

  for (const i of range(20)) {
    const stream = await client.connect(sse, { user: `away${i}` });
    await client.ack({ user: `away${i}` }, (await stream.next()).seq);
  }
  await until("room", async () => (await client.tryPublish({ user: "away", priority: "high", data })).status === 202);
});

test("a topic's message counts once, and a post that has no room leaves no history", async () => {
  const redis = await Redis.start();
  const { client } = await serveBounded(redis, [redis]);
  for (const i of range(100)) await client.subscriptions("PUT", { user: `user${i}` }, "news");
  await client.publish({ topic: "news", data: "x".repeat(200 * KiB) });
  assert.ok((await fullness([redis])) < 0.25);

  const posts = [];
  for (;;) {
    const answer = await client.tryPost("room", "john", { content: "x".repeat(16 * KiB) });
    if (answer.status !== 201) {
      assertError(answer, 503, /medium priority/);
      break;
    }
    posts.push(answer.json.message);
  }
  assert.deepEqual(await client.history("room", { limit: 1 }), posts.slice(-1));
  await client.publish({ user: "driver", priority: "high", data });
});

/** Checks that `flood` leaves room for high priority, where `a/b` and both topics above it are held. */
function testFlood(name, flood) {
  test(`${name} leave room for high priority`, async () => {
    const redis = await Redis.start();
    const { client } = await serveBounded(redis, [redis], 2);
    for (const topic of ["*", "a", "a/b"]) {
      for (const user of ["one", "two"]) await client.subscriptions("PUT", { user: user + topic }, topic);
    }
    const answers = await flood(client);
    assert.ok(answers.some(({ status }) => status < 300));
    assertError(answers.find(({ status }) => status >= 300), 503, /priority.*maxmemory/);
    await client.publish({ user: "driver", priority: "high", data });
  });
}

async function inTurn(count, attempt) {
  const answers = [];
  while (answers.length < count) answers.push(await attempt());
  return answers;
}

testFlood("overlapping publishes", (client) =>
  Promise.all(range(400).map((i) => client.tryPublish({ user: `away${i}`, priority: "low", data }))),
);
testFlood("messages to many users", (client) =>
  inTurn(20, () => client.tryPublish({ users: range(40).map(String), priority: "low", data })),
);
testFlood("messages that are in several logs", (client) =>
  inTurn(150, () => client.tryPublish({ topic: "a/b", priority: "low", data })),
);
