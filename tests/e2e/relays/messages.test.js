import assert from "node:assert/strict";
import { before } from "node:test";
import "../support/needs_grpc.js";
import { listen, serveNode, serveRelay, untilUpstream } from "../support/relays.js";
import { suite, test } from "../support/scope.js";
import { websocket } from "../support/transports.js";
import { positionSchema, typeFlags } from "../support/types.js";
import { KiB, pluck, range } from "../support/values.js";
import { until } from "../support/wait.js";

suite("a relay of the root", () => {
  let upstream;
  let relay;
  before(async () => {
    upstream = await serveNode();
    relay = await serveRelay([upstream]);
  });

  /** Publishes upstream while a device of the relay is offline. Gives the ids once all have arrived. */
  async function publishBehind(device, messages) {
    await relay.client.register(device);
    const observer = await listen(relay, device.topic);
    const ids = await upstream.client.publish(messages.map((each) => ({ topic: device.topic, data: 0, ...each })));
    while ((await observer.next()).id !== ids.at(-1));
    return ids;
  }

  test("its devices get the very frames that the upstream's do", async () => {
    const [near, far] = [await listen(upstream, "same"), await listen(relay, "same")];
    await upstream.client.publish(`[
      {"topic":"same/a","type":"t\\"\\n","data":{"z":1.10,"a":12345678901234567890123,"한":"\\u2028"},"receipt":true},
      {"topic":"same","data_base64":"AP8K"},
      {"topic":"same","data_base64":"${btoa("[1, 2]")}"},
      {"topic":"same","data_base64":""},
      {"topic":"same","data":null},
      {"topic":"same","data":"${"x".repeat(255 * KiB)}"}
    ]`);
    assert.deepEqual(pluck(await far.take(6), "text"), pluck(await near.take(6), "text"));
  });

  test("priority orders a backlog there", async () => {
    const device = { user: "ordered", topic: "priority" };
    const ids = await publishBehind(device, [{ priority: "low" }, {}, { priority: "high" }, { priority: "low" }]);
    const stream = await relay.client.connect(websocket, device);
    assert.deepEqual(pluck(await stream.rest(), "id"), [ids[2], ids[1], ids[0], ids[3]]);
  });

  test("dedup replaces there", async () => {
    const device = { user: "replaced", topic: "dedup" };
    const [, kept] = await publishBehind(device, [{ dedup: "eta" }, { dedup: "price" }]);
    const [newer] = await publishBehind(device, [{ type: "eta", dedup: true }]);
    const stream = await relay.client.connect(websocket, device);
    assert.deepEqual(pluck(await stream.rest(), "id"), [kept, newer]);
  });

  test("the TTL ends there", async () => {
    const device = { user: "late", topic: "ttl" };
    const [brief, lasting] = await publishBehind(device, [{ ttl: 2 }, {}]);
    const { pending, undelivered } = await until("one to expire", async () => {
      const mailbox = await relay.client.mailbox(device);
      return mailbox.undelivered.length > 0 && mailbox;
    });
    assert.deepEqual([pluck(undelivered, "id"), pluck(pending, "id")], [[brief], [lasting]]);
  });

  test("a burst larger than a device's mailbox arrives whole and in order", async () => {
    const stream = await listen(relay, "burst/last");
    const series = `ramen_upstream_messages_total{upstream="${upstream.gateway.grpcAddress}"}`;
    const earlier = await relay.client.metric(series);
    const batch = range(1000).map((data) => ({ topic: data % 10 ? "burst" : "burst/last", data }));
    const ids = [];
    for (let round = 0; round < 5; round++) ids.push(...(await upstream.client.publish(batch)));
    assert.deepEqual(
      pluck(await stream.take(500), "id"),
      ids.filter((_, index) => index % 10 === 0),
    );
    await untilUpstream(relay, upstream, { messages_total: earlier + 5000, losses_total: 0 });
  });

  test("users' messages stay upstream, and nothing goes back up", async () => {
    const far = await relay.client.connect(websocket, { user: "alice", topic: "one-way" });
    const near = await upstream.client.connect(websocket, { user: "alice", topic: "one-way" });
    const local = await relay.client.publish({ topic: "one-way", data: 1 });
    const [direct, shared] = await upstream.client.publish([
      { user: "alice", data: 2 },
      { topic: "one-way", data: 3 },
    ]);
    assert.deepEqual(pluck(await far.take(2), "id"), [local, shared]);
    assert.deepEqual(pluck(await near.rest(), "id"), [direct, shared]);
  });

  test("a chat post reaches the room's topic there, and not its history", async () => {
    const stream = await listen(relay, "chat/lobby");
    const posted = await upstream.client.post("lobby", "john", "hello");
    assert.equal((await stream.next()).id, posted.message_id);
    assert.deepEqual(await relay.client.history("lobby"), []);
  });
});

test("a relay's own types do not act on what it relays", async () => {
  const upstream = await serveNode();
  const types = typeFlags({ position: { schema: "position.json", retain: true } }, { "position.json": positionSchema });
  const relay = await serveRelay([upstream], types);
  const stream = await listen(relay, "fleet");
  await upstream.client.publish({ topic: "fleet", type: "position", data: "unchecked" });
  assert.equal((await stream.next()).data, "unchecked");
  assert.deepEqual(await relay.client.retained("fleet"), { messages: [] });
});

suite("a relay of some topics", () => {
  test("it takes those and all below them, and a restart can change them", async () => {
    const upstream = await serveNode();
    const relay = await serveRelay([upstream], ["--upstream-topic", "a", "--upstream-topic", "b/c"]);
    const topics = ["a", "ab", "b", "b/c/d", "z", "a/z"];
    const publishAll = () => upstream.client.publish(topics.map((topic) => ({ topic, data: 0 })));
    let stream = await listen(relay, "*");
    await publishAll();
    assert.deepEqual(pluck(await stream.take(3), "topic"), ["a", "b/c/d", "a/z"]);

    await relay.gateway.restart(["--upstream", upstream.gateway.grpcAddress, "--upstream-topic", "z"]);
    await untilUpstream(relay, upstream, { up: 1 });
    stream = await listen(relay, "*");
    await publishAll();
    await publishAll();
    assert.deepEqual(pluck(await stream.take(2), "topic"), ["z", "z"]);
  });
});
