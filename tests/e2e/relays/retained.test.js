import assert from "node:assert/strict";
import { grpc } from "../support/grpc_stream.js";
import "../support/needs_grpc.js";
import { outline } from "../support/outline.js";
import { Redis } from "../support/redis.js";
import { listen, serveNode, serveRelay } from "../support/relays.js";
import { mailOf, retain, retainedData } from "../support/retained.js";
import { test } from "../support/scope.js";
import { untilEqual } from "../support/wait.js";

const stores = {
  SQLite: async () => [],
  Redis: async () => ["--store", (await Redis.start()).url],
};

const untilRetained = ({ client }, expected) =>
  untilEqual("what the relay retains", () => retainedData(client, "news"), expected);

for (const [name, storeFlags] of Object.entries(stores)) {
  test(`on ${name}, a chain of relays gains what is retained, and retains what follows`, async () => {
    const flags = async () => [...(await storeFlags()), "--upstream-topic", "news"];
    const first = await serveNode(await storeFlags());
    await retain(first.client, "news/a", ["earlier"], { type: "note" });
    await retain(first.client, "news/b", ["cleared"], { dedup: "cleared" });
    await retain(first.client, "news/b", ["replaced"], { dedup: "price" });
    const second = await serveRelay([first], await flags());
    await untilRetained(second, ["earlier", "cleared", "replaced"]);
    const third = await serveRelay([second], await flags());
    await untilRetained(third, ["earlier", "cleared", "replaced"]);

    await first.client.publish({ topic: "news/b", dedup: "cleared", data: "not retained" });
    await retain(first.client, "news/b", ["latest"], { dedup: "price" });
    await untilRetained(third, ["earlier", "latest"]);
    assert.deepEqual(await third.client.retained("news"), await first.client.retained("news"));
    assert.deepEqual(await mailOf(third.client, { topic: "news" }), ["earlier", "latest"]);
  });
}

test("a relay's queue gains once, and routing says what is retained", async () => {
  const { client } = await serveNode();
  await retain(client, "news", ["gained"]);
  const relay = await client.connect(grpc, { relay: "test", topic: "news" });
  await client.publish({ topic: "news", data: "plain" });
  const events = await relay.take(2);
  assert.deepEqual(events.map(({ data, routing }) => [data, routing.retain]), [["gained", true], ["plain", false]]);
  const again = await client.connect(grpc, { relay: "test", topic: "news", seq: 2 });
  await client.publish({ topic: "news", data: "next" });
  assert.equal((await again.next()).data, "next");
});

test("a relay of the root gains nothing, and retains what follows through a crash of either side", async () => {
  const upstream = await serveNode();
  await retain(upstream.client, "news", ["earlier"]);
  const relay = await serveRelay([upstream]);
  await retain(upstream.client, "news", ["live"]);
  await untilRetained(relay, ["live"]);
  await relay.gateway.kill();
  await retain(upstream.client, "news", ["queued"]);
  await upstream.gateway.kill();
  for (const { gateway } of [upstream, relay]) await gateway.start();
  await untilRetained(relay, ["live", "queued"]);
  assert.deepEqual(outline(await (await listen(relay, "news")).rest()), ["live", "queued"]);
});
