import assert from "node:assert/strict";
import "../support/needs_grpc.js";
import { Redis } from "../support/redis.js";
import { listen, serveNode, serveRelay, untilUpstream } from "../support/relays.js";
import { mailOf } from "../support/retained.js";
import { test } from "../support/scope.js";
import { pluck, range } from "../support/values.js";

const topic = "cursors";

test("a chain of relays carries volatile messages in order, as volatile, and stores none", async () => {
  const first = await serveNode(["--store", (await Redis.start()).url]);
  const second = await serveRelay([first]);
  const third = await serveRelay([second], ["--store", (await Redis.start()).url]);
  await second.client.register({ user: "away", topic });
  const stream = await listen(third, topic);
  const ids = await first.client.publish(range(20).map((data) => ({ topic, type: "cursor", volatile: true, data })));
  assert.deepEqual(await stream.take(20), ids.map((id, data) => ({ id, topic, type: "cursor", volatile: true, data })));
  const id = await first.client.publish({ topic, data: "stored" });
  assert.deepEqual(await stream.next(), { seq: 1, id, topic, data: "stored" });
  assert.deepEqual(await mailOf(second.client, { user: "away" }), ["stored"]);
});

test("a relay that is away misses volatile messages, and that is no loss", async () => {
  const upstream = await serveNode();
  const relay = await serveRelay([upstream]);
  await relay.client.register({ user: "alice", topic });
  await relay.gateway.stop();
  await upstream.client.publish([true, false].map((volatile) => ({ topic, volatile, data: volatile })));
  await relay.gateway.start();
  await untilUpstream(relay, upstream, { messages_total: 1, losses_total: 0 });
  assert.deepEqual(await mailOf(relay.client, { user: "alice" }), [false]);
});

test("two gateways that relay each other send a volatile message once", async () => {
  const one = await serveNode();
  const other = await serveRelay([one]);
  await one.gateway.restart(["--upstream", other.gateway.grpcAddress]);
  await untilUpstream(one, other, { up: 1 });
  const streams = [await listen(one, topic), await listen(other, topic)];
  // A stored message from each side shows that both links are up.
  for (const [{ client }, volatile] of [[one, false], [other, false], [one, true], [other, true], [one, true]]) {
    const id = await client.publish({ topic, volatile, data: 0 });
    assert.deepEqual(pluck(await Promise.all(streams.map((stream) => stream.next())), "id"), [id, id]);
  }
});
