import assert from "node:assert/strict";
import { Backend } from "../support/backend.js";
import { test } from "../support/scope.js";
import { websocket } from "../support/transports.js";
import { serveRules, untilOutcomes } from "../support/triggers.js";
import { positionSchema, typeFlags } from "../support/types.js";
import { KiB, range } from "../support/values.js";
import { until } from "../support/wait.js";

for (const keys of [{ dedup: "state" }, { throttle: "100ms" }, { only_changed: true }]) {
  test(`an event's data is stored once for all its users, with ${Object.keys(keys)}`, async () => {
    // A copy for each user would be 16 MiB an event.
    const { client } = await serveRules({ trip: { users: "{data.to}", ...keys } }, ["--max-stored-bytes", "4MiB"]);
    const to = range(500).map((n) => `user${n}`);
    for (const n of [1, 2]) {
      await client.publish({ topic: "trip", data: { to, n, padding: "x".repeat(28 * KiB) } });
      await untilOutcomes(client, "trip", { pushed: 500 * n });
    }
    for (const user of [to[0], to.at(-1)]) {
      assert.equal((await (await client.connect(websocket, { user })).rest()).at(-1).data.n, 2);
    }
  });
}

test("only_changed pushes again what expired while the user had no device", async () => {
  const { client } = await serveRules({ trip: { users: "alice", only_changed: true, ttl: 1 } });
  await client.publish([
    { user: "alice", data: "something else" },
    { topic: "trip", data: "same" },
  ]);
  await untilOutcomes(client, "trip", { pushed: 1 });
  const end = Date.now() + 1000;
  await until("the TTL to end", () => Date.now() > end);
  await client.publish({ topic: "trip", data: "same" });
  await untilOutcomes(client, "trip", { pushed: 2, unchanged: 0 });
});

test("a push that the store refuses until its TTL ends is counted as expired, and is not held", async () => {
  const backend = await Backend.start();
  backend.handle = (call) => call.answer(200, "x".repeat(100 * KiB));
  const trip = { topic: "board", fetch: backend.url, only_changed: true, ttl: 1 };
  const { client } = await serveRules({ trip }, ["--max-stored-bytes", "256KiB"]);
  await client.publish({ user: "bob", data: "x".repeat(200 * KiB) });
  for (const expired of [1, 2]) {
    await client.publish({ topic: "trip", data: 1 });
    await untilOutcomes(client, "trip", { expired, pushed: 0, unchanged: 0 });
  }
});

test("a push must fit its type's schema, and takes the defaults that its rule leaves out", async () => {
  const position = { schema: "position.json", retain: true, dedup: true };
  const types = typeFlags({ position }, { "position.json": positionSchema });
  const { client } = await serveRules({ trip: { topic: "board", type: "position" } }, types);
  const [first, last] = [1, 2].map((lat) => ({ lat, lon: 0 }));
  await client.publish([first, last, "malformed"].map((data) => ({ topic: "trip", data })));
  await untilOutcomes(client, "trip", { pushed: 2, failed: 1 });
  const alice = await client.connect(websocket, { user: "alice", topic: "board" });
  assert.deepEqual((await alice.next()).data, last);
});

test("an overflow of the shared queue is counted", async () => {
  const { client } = await serveRules({ trip: { users: "alice" } }, ["--queue-messages", 10]);
  const series = "ramen_trigger_event_overflows_total";
  assert.equal(await client.metric(series), 0);
  await client.publish(range(100).map((data) => ({ topic: "trip", data })));
  await until("the count", async () => (await client.metric(series)) > 0);
});

test("a rule's high push passes low ones that the store has no room for", async () => {
  const rules = { news: { users: "alice", priority: "low" }, offer: { users: "alice", priority: "high" } };
  const { client } = await serveRules(rules, ["--max-stored-bytes", "2MiB"]);
  const alice = await client.connect(websocket, { user: "alice" });
  await client.register({ user: "away" });
  await client.publish(range(8).map(() => ({ user: "away", data: "x".repeat(200 * 1024) })));
  await client.publish({ topic: "news", data: "news" });
  await untilOutcomes(client, "news", { matched: 1 });
  await client.publish({ topic: "offer", data: "offer" });
  assert.equal((await alice.next()).data, "offer");
  await client.erase("away");
  assert.equal((await alice.next()).data, "news");
});
