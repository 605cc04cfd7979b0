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

test("a topic's message counts once for each subscriber, and a post that has no room leaves no history", async () => {
  const redis = await Redis.start();
  const { client } = await serveBounded(redis, [redis]);
  for (const i of range(100)) await client.subscriptions("PUT", { user: `user${i}` }, "news");
  assertError(await client.tryPublish({ topic: "news", data: "x".repeat(200 * KiB) }), 503, /medium priority/);
  await client.publish({ topic: "news", data });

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

/** Checks that `flood` leaves room for high priority, with 300 subscribers of `chat/room` and 32 devices of `many`. */
function testFlood(name, flood, mostFull = 1) {
  test(`${name} leave room for high priority`, async () => {
    const redis = await Redis.start();
    const { client } = await serveBounded(redis, [redis], 2);
    for (const i of range(300)) await client.subscriptions("PUT", { user: `user${i}` }, "chat/room");
    for (const i of range(32)) await client.subscriptions("PUT", { user: "many", device: `d${i}` }, "own");
    const answers = await flood(client);
    assert.ok(answers.some(({ status }) => status < 300));
    assertError(answers.find(({ status }) => status >= 300), 503, /priority.*maxmemory/);
    assert.ok((await fullness([redis])) < mostFull);
    await client.publish({ user: "driver", priority: "high", data });
  });
}

async function inTurn(count, attempt) {
  const answers = [];
  while (answers.length < count) answers.push(await attempt());
  return answers;
}

const small = "x".repeat(8 * KiB);
testFlood("overlapping publishes", (client) =>
  Promise.all(range(40).map(() => client.tryPublish({ topic: "chat/room", priority: "low", data: small }))),
);
testFlood("chat posts", (client) => inTurn(20, () => client.tryPost("room", "john", { content: small })));
for (const recipient of [{ topic: "own" }, { user: "many" }]) {
  testFlood(
    `copies for the devices of one ${Object.keys(recipient)}`,
    (client) => inTurn(100, () => client.tryPublish({ ...recipient, priority: "low", data: small })),
    0.85,
  );
}
