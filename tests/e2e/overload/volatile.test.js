import assert from "node:assert/strict";
import { hasGrpc } from "../support/gateway.js";
import { assertError } from "../support/http.js";
import { assertPeakWithin } from "../support/memory.js";
import { duplexTransports } from "../support/publishers.js";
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
