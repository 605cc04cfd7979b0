import assert from "node:assert/strict";
import { Backend } from "../support/backend.js";
import { Redis } from "../support/redis.js";
import { test } from "../support/scope.js";
import { websocket } from "../support/transports.js";
import { serveRules, untilOutcomes } from "../support/triggers.js";
import { pluck, range } from "../support/values.js";

const timeout = "5m";

test("throttle holds each device's events apart, and keeps the last", async () => {
  const { client } = await serveRules({ place: { users: "{data.to}", throttle: "2s" } });
  const alice = await client.connect(websocket, { user: "alice" });
  const bob = await client.connect(websocket, { user: "bob" });
  const start = performance.now();
  await client.publish([...Array(5).fill("alice"), "bob"].map((to, n) => ({ topic: "place", data: { to, n } })));
  assert.equal((await bob.next()).data.n, 5);
  assert.deepEqual(pluck(pluck(await alice.take(2), "data"), "n"), [0, 4]);
  assert.ok(performance.now() - start >= 2000);
  await untilOutcomes(client, "place", { pushed: 3, throttled: 3 });
});

test("throttle spares the backend the events between", async () => {
  const backend = await Backend.start();
  backend.handle = (call) => call.answer(200, call.url);
  const { client } = await serveRules({ place: { users: "alice", fetch: `${backend.url}/{data}`, throttle: "1s" } });
  const alice = await client.connect(websocket, { user: "alice" });
  await client.publish(range(20).map((data) => ({ topic: "place", data })));
  assert.deepEqual(pluck(await alice.take(2), "data").sort(), ["/0", "/19"]);
  assert.equal(backend.calls.length, 2);
});

for (const [subject, rule, expected] of [
  ["one URL", { path: "/state" }, ["newer"]],
  ["one dedup key", { path: "/{data}", dedup: "state" }, ["newer"]],
  ["different headers", { path: "/state", headers: { "X-Trip": "{data}" } }, ["newer", "older"]],
  ["different URLs", { path: "/{data}" }, ["newer", "older"]],
]) {
  test(`an older fetch answers after a newer one, for ${subject}: the device gets ${expected}`, async () => {
    const backend = await Backend.start();
    const { path, ...keys } = rule;
    const { client } = await serveRules({ trip: { users: "alice", fetch: backend.url + path, timeout, ...keys } });
    const alice = await client.connect(websocket, { user: "alice" });
    await client.publish({ topic: "trip", data: 1 });
    const older = await backend.next();
    await client.publish({ topic: "trip", data: 2 });
    (await backend.next()).answer(200, "newer");
    await untilOutcomes(client, "trip", { pushed: 1 });
    older.answer(200, "older");
    await untilOutcomes(client, "trip", { pushed: expected.length, superseded: 2 - expected.length });
    assert.deepEqual(pluck(await alice.rest(), "data"), expected);
  });
}

test("an older fetch does not replace a newer one of another rule with the same dedup key", async () => {
  const backend = await Backend.start();
  const rule = { users: "alice", fetch: backend.url, dedup: "state", timeout };
  const { client } = await serveRules({ a: rule, b: rule });
  const alice = await client.connect(websocket, { user: "alice" });
  const ids = await client.publish(["a", "b", "a"].map((topic) => ({ topic, data: 1 })));
  const calls = await backend.take(3);
  const [first, second, third] = ids.map((id) => calls.find(({ headers }) => headers["x-ramen-event"] === id));
  third.answer(200, "newest");
  await untilOutcomes(client, "a", { pushed: 1 });
  for (const call of [first, second]) call.answer(200, "older");
  for (const name of ["a", "b"]) await untilOutcomes(client, name, { superseded: 1 });
  assert.deepEqual(pluck(await alice.rest(), "data"), ["newest"]);
});

test("an older fetch for a user with no device does not replace a newer one for the first device", async () => {
  const backend = await Backend.start();
  const { client } = await serveRules({ trip: { users: "alice", fetch: backend.url, timeout } });
  await client.publish({ topic: "trip", data: 1 });
  const older = await backend.next();
  const alice = await client.connect(websocket, { user: "alice" });
  await client.publish({ topic: "trip", data: 2 });
  (await backend.next()).answer(200, "newer");
  await untilOutcomes(client, "trip", { pushed: 1 });
  older.answer(200, "older");
  await untilOutcomes(client, "trip", { superseded: 1 });
  assert.deepEqual(pluck(await alice.rest(), "data"), ["newer"]);
});

test("a fetch that failed is not tried again once a newer one has begun", async () => {
  const backend = await Backend.start();
  const { client } = await serveRules({ trip: { users: "alice", fetch: backend.url, timeout } });
  await client.publish({ topic: "trip", data: 1 });
  const older = await backend.next();
  await client.publish({ topic: "trip", data: 2 });
  (await backend.next()).answer(200, "newer");
  older.answer(503);
  await untilOutcomes(client, "trip", { pushed: 1, superseded: 1 });
  assert.equal(backend.calls.length, 2);
});

test("every does not ask again for a device whose call is still out", async () => {
  const backend = await Backend.start();
  backend.handle = (call) => (call.headers["x-ramen-user"] === "slow" ? backend.push(call) : call.answer(200, 1));
  const { client } = await serveRules({ poll: { every: "100ms", fetch: backend.url, timeout } });
  const slow = await client.connect(websocket, { user: "slow" });
  const call = await backend.next();
  await (await client.connect(websocket, { user: "quick" })).take(4);
  assert.equal(backend.calls.filter(({ headers }) => headers["x-ramen-user"] === "slow").length, 1);
  call.answer(200, "at last");
  assert.equal((await slow.next()).data, "at last");
});

/** Rules for an app's first screen, from the lowest priority up. */
async function serveFirstScreen(backend) {
  const rule = (priority) => ({ on: "$events/connected", fetch: `${backend.url}/${priority}`, priority, timeout });
  return (await serveRules({ low: rule("low"), medium: rule("medium"), high: rule("high") })).client;
}

test("the first screen is pushed in priority order, though the backend answers in reverse", async () => {
  const backend = await Backend.start();
  const client = await serveFirstScreen(backend);
  // The order is promised for half a second, which a busy machine may overrun.
  for (let attempt = 1; ; attempt++) {
    assert.ok(attempt <= 20, "no attempt was quick enough to show the order");
    const start = performance.now();
    const stream = await client.connect(websocket, { user: `user${attempt}` });
    const calls = await backend.take(3);
    for (const name of ["low", "medium", "high"]) {
      calls.find(({ url }) => url === `/${name}`).answer(200, name);
      while ((await client.metric(`ramen_trigger_calls_total{rule="${name}"}`)) < attempt);
    }
    const order = pluck(await stream.take(3), "data");
    if (order[0] !== "high" || order[1] !== "medium") assert.ok(performance.now() - start >= 500, `it was ${order}`);
    else break;
  }
});

test("a part of the first screen that hangs does not hold back the rest", async () => {
  const backend = await Backend.start();
  backend.handle = (call) => call.url !== "/high" && call.answer(200, call.url);
  const stream = await (await serveFirstScreen(backend)).connect(websocket, { user: "alice" });
  assert.deepEqual(pluck(await stream.take(2), "data").sort(), ["/low", "/medium"]);
});

for (const store of ["SQLite", "Redis"]) {
  test(`on ${store}, every event that expires is counted and logged, also one that never left its queue`, async () => {
    const backend = await Backend.start();
    const flags = ["--max-batch-messages", 1500, ...(store === "Redis" ? ["--store", (await Redis.start()).url] : [])];
    const { client, gateway } = await serveRules({ slow: { webhook: backend.url, ttl: "3s", timeout } }, flags);
    backend.goDown();
    // A rule works on 1,000 at a time. One publish gives all one deadline, so the rest are dead when their turn comes.
    await client.publish(range(1500).map((data) => ({ topic: "slow", data })));
    await gateway.program.printed("stderr", /trigger "slow" expired/);
    await untilOutcomes(client, "slow", { matched: 1500, expired: 1500 });
    assert.ok((await client.metric("ramen_queue_expired_total")) > 0);
  });
}
