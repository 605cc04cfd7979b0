import assert from "node:assert/strict";
import { assertError } from "../support/http.js";
import { Redis, serveOn } from "../support/redis.js";
import { test } from "../support/scope.js";
import { apiKey, bearer, keyFlags, makeToken } from "../support/tokens.js";
import { websocket } from "../support/transports.js";
import { KiB, MiB, pluck, range } from "../support/values.js";
import { until } from "../support/wait.js";

const maxBytes = 16 * MiB;
const longTopic = (name) => range(16).map(() => `${name}`.padEnd(200, "x")).join("/");

/** Two gateways on a small Redis. `as(user, turn)` gives a client with a token for everything. */
async function serveSmall(flags = []) {
  const redis = await Redis.start(["--maxmemory", maxBytes]);
  const all = [...keyFlags, ...["connect", "frame", "chat"].flatMap((kind) => [`--user-${kind}-rate`, 0]), ...flags];
  const clients = [(await serveOn(redis, all)).client, (await serveOn(redis, all)).client];
  const as = (sub, turn = 0) => clients[turn % 2].with(bearer(makeToken({ sub, topics: ["*"] })));
  const used = async () => Number(/^used_memory:(\d+)/m.exec(await redis.command("INFO", "memory"))[1]);
  return { as, used, backend: clients[0].with(bearer(apiKey)) };
}

async function firstRefusal(attempt) {
  for (let turn = 0; ; turn++) {
    const answer = await attempt(turn);
    if (answer.status >= 300) return answer;
  }
}

test("a user's subscriptions have a share of Redis, over all devices and gateways", async () => {
  const { as, used } = await serveSmall();
  const refusal = await firstRefusal((turn) => as("greedy", turn).trySubscriptions("PUT", { device: `d${turn % 8}` }, longTopic(turn)));
  assertError(refusal, 400, /subscriptions would take.*maxmemory/);
  assert.ok((await used()) < maxBytes / 3);
  assert.deepEqual(await as("bob").subscriptions("PUT", {}, "news"), ["news"]);
  await as("greedy").subscriptions("DELETE", { device: "d0" }, "*");
  await as("greedy").subscriptions("PUT", { device: "d1" }, longTopic("again"));
});

test("a user's posts have a share of Redis, and of its rooms", async () => {
  const { as, used } = await serveSmall(["--max-user-rooms", 3]);
  const post = (room, turn) => as("greedy", turn).tryPost(room, undefined, { content: "x".repeat(16 * KiB) });
  assertError(await firstRefusal((turn) => post(`room${turn}`, turn)), 403, /3 rooms/);
  assertError(await firstRefusal((turn) => post(`room${turn % 3}`, turn)), 429, /an eighth/);
  assert.ok((await used()) < maxBytes / 3);
  await as("bob").post("room0", undefined, "hello");
});

test("what Redis keeps for one user's subscriptions alone overflows once it is half full", async () => {
  const { as, backend, used } = await serveSmall();
  const topics = range(10).map((i) => `topic${i}`);
  for (const topic of topics) await as("greedy").subscriptions("PUT", {}, topic);
  for (const method of ["PUT", "DELETE"]) await Promise.all(topics.map((topic) => as("bob").subscriptions(method, {}, topic)));
  await as("bob").subscriptions("PUT", {}, "news");
  await backend.publish({ topic: "news", data: "kept" });
  for (const topic of topics) await backend.publish(range(8).map(() => ({ topic, data: "x".repeat(100 * KiB) })));

  const greedy = { user: "greedy" };
  await until("the share to be enforced", async () => (await backend.device(greedy)).pending < 60);
  await until("the memory to be free", async () => (await used()) < maxBytes / 2);
  assert.equal((await (await as("greedy").connect(websocket, {})).next()).reason, "overflow");
  assert.equal((await (await as("bob").connect(websocket, {})).next()).data, "kept");
});

for (const [types, typeOf] of [["one type", () => "offer"], ["long types", (i) => `${i}`.padEnd(250, "x")]]) {
  test(`a device stores little for topics' messages of ${types} that want a receipt, and gives each`, async () => {
    const redis = await Redis.start();
    const { client } = await serveOn(redis);
    const [identity, topic, count] = [{ user: "alice" }, longTopic("news"), 1000];
    await client.subscriptions("PUT", identity, topic);
    const ids = await client.publish(range(count).map((i) => ({ topic, type: typeOf(i), data: i, receipt: true })));
    const stream = await client.connect(websocket, identity);
    await stream.take(count);
    await stream.disconnect();
    assert.ok(Number(await redis.command("MEMORY", "USAGE", "ramen:2:user:alice", "SAMPLES", 0)) < 100 * KiB);

    // The topic's log goes with its last subscriber, so the device's own record must do.
    await redis.command("DEL", `ramen:2:topic:${topic}`);
    const expired = await client.connect(websocket, { user: "backend", topic: "$events/expired" });
    await client.connect(websocket, identity);
    const receipts = pluck(await expired.take(count), "data");
    assert.deepEqual(pluck(receipts, "message_id"), ids);
    const typed = receipts.filter(({ type }) => type);
    assert.deepEqual(pluck(typed, "type"), range(Math.min(count, Math.floor((32 * KiB) / typeOf(0).length))).map(typeOf));
  });
}

test("topics that a device has dropped count towards its user's share until their messages are acknowledged", async () => {
  const { as, backend } = await serveSmall();
  const refusal = await firstRefusal(async (turn) => {
    assert.ok(turn < 200, "no subscription was refused");
    const answer = await as("greedy").trySubscriptions("PUT", {}, longTopic(turn));
    if (answer.status >= 300) return answer;
    await backend.publish({ topic: longTopic(turn), data: turn });
    return as("greedy").trySubscriptions("DELETE", {}, "*");
  });
  assertError(refusal, 400, /subscriptions would take/);
  const stream = await as("greedy").connect(websocket, {});
  await stream.ack((await stream.take((await backend.device({ user: "greedy" })).pending)).at(-1).seq);
  await until("room", async () => (await as("greedy").trySubscriptions("PUT", {}, longTopic("again"))).status === 200);
});
