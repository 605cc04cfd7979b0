import assert from "node:assert/strict";
import { hasGrpc } from "../support/gateway.js";
import { assertError } from "../support/http.js";
import { assertPeakWithin } from "../support/memory.js";
import { duplexTransports } from "../support/publishers.js";
import { Redis } from "../support/redis.js";
import { Cable } from "../support/redis_cable.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { websocket } from "../support/transports.js";
import { KiB, MiB, pluck, range } from "../support/values.js";

const topic = "cursors";

for (const transport of duplexTransports) {
  test(`${transport.name}: a client that stops reading misses volatile messages, with no gap, and others miss none`, async (context) => {
    const { gateway, client } = await serve(["--threads", 2, "--write-timeout", "10m"], { grpc: hasGrpc });
    const stalled = await client.connect(transport, { user: "stalled", topic });
    const reader = await client.connect(websocket, { user: "reader", topic });
    const flow = stalled.call ?? stalled.socket;
    flow.pause();
    const body = JSON.stringify(range(4).map(() => ({ topic, volatile: true, data: "x".repeat(100 * KiB) })));
    const published = [];
    while (published.length < 400) {
      const ids = await client.publish(body);
      assert.deepEqual(pluck(await reader.take(ids.length), "id"), ids);
      published.push(...ids);
    }
    const stored = await client.publish({ topic, data: "stored" });
    assert.equal((await client.device({ user: "stalled" })).pending, 1);
    assertPeakWithin(context, gateway, 64 * MiB);

    flow.resume();
    const events = await stalled.rest();
    assert.deepEqual(events.filter((event) => !event.volatile), [{ seq: 1, id: stored, topic, data: "stored" }]);
    const ids = pluck(events.filter((event) => event.volatile), "id");
    assert.deepEqual(ids, published.filter((id) => ids.includes(id)));
    assert.ok(ids.length < published.length / 2, `it got ${ids.length}`);
  });
}

test("a full store takes volatile messages, but none from an array that it refuses", async () => {
  const { client } = await serve(["--store", "memory", "--max-stored-bytes", "256KiB"]);
  const stream = await client.connect(websocket, { user: "reader", topic });
  const stored = { user: "away", data: "x".repeat(200 * KiB) };
  await client.publish(stored);
  assertError(await client.tryPublish([{ topic, volatile: true, data: "refused" }, stored]), 503, /max-stored-bytes/);
  const id = await client.publish({ topic, volatile: true, data: stored.data });
  assert.equal((await stream.next()).id, id);
});

test("volatile messages wait for a slow Redis, and past 16 MiB of them a request gets 503", async () => {
  const cable = await Cable.to(await Redis.start());
  const { client } = await serve(["--store", cable.url, "--threads", 1]);
  const users = range(100).map((index) => `user${index}`);
  const stream = await client.connect(websocket, { user: users.at(-1) });
  const small = { user: users.at(-1), volatile: true, data: "small" };
  let refusal;
  cable.stall = { at: "large", during: async () => (refusal = await client.tryPublish(small)) };
  const ids = [await client.publish({ users, volatile: true, data: "large".padEnd(200 * KiB) })];
  assert.equal(assertError(refusal, 503, /volatile/).code, "store_unavailable");
  ids.push(await client.publish(small));
  assert.deepEqual(pluck(await stream.take(2), "id"), ids);
});
