import assert from "node:assert/strict";
import { Backend } from "../support/backend.js";
import { publishAged, untilLeft } from "../support/expiry.js";
import { grpc } from "../support/grpc_stream.js";
import "../support/needs_grpc.js";
import { Redis } from "../support/redis.js";
import { serveNode, serveRelay, untilUpstream } from "../support/relays.js";
import { test } from "../support/scope.js";
import { websocket } from "../support/transports.js";
import { triggerFlags } from "../support/triggers.js";
import { pluck } from "../support/values.js";
import { until } from "../support/wait.js";

const stores = {
  SQLite: async () => ["--store", "ramen.db"],
  Redis: async () => ["--store", (await Redis.start()).url],
};

const reasonsFor = async ({ client }, user) => pluck(await (await client.connect(websocket, { user })).rest(), "reason");

for (const [name, storeFlags] of Object.entries(stores)) {
  test(`on ${name}, a relay is told which messages had no ttl`, async () => {
    const rules = { plain: { topic: "out/rule" }, timed: { topic: "out/timed-rule", ttl: "5m" } };
    const { client } = await serveNode([...(await storeFlags()), ...triggerFlags(rules)]);
    const relay = await client.connect(grpc, { relay: "test", topic: ["out", "chat", "$events/connected"] });
    await client.publish(["out/http", "plain", "timed"].map((topic) => ({ topic, data: 0 })));
    await client.publish({ topic: "out/timed-http", ttl: "5m", data: 0 });
    await client.post("lobby", "alice", "hello");
    await client.register({ user: "alice" });
    const flags = Object.fromEntries((await relay.take(6)).map(({ topic, routing }) => [topic, routing.has_default_ttl]));
    assert.deepEqual(flags, {
      "out/http": true,
      "out/rule": true,
      "chat/lobby": true,
      "$events/connected": true,
      "out/timed-http": false,
      "out/timed-rule": false,
    });
  });

  test(`on ${name}, a message with no ttl that expires on a relay is a gap there`, async () => {
    const upstream = await serveNode(await storeFlags());
    const relay = await serveRelay([upstream], await storeFlags());
    for (const user of ["plain", "timed"]) await relay.client.register({ user, topic: user });
    await publishAged(upstream.client, { topic: "plain" }, 2000);
    await upstream.client.publish({ topic: "timed", ttl: 2, data: 0 });
    await untilUpstream(relay, upstream, { messages_total: 2 });
    for (const user of ["plain", "timed"]) await untilLeft(relay.client, { user });
    assert.deepEqual([await reasonsFor(relay, "plain"), await reasonsFor(relay, "timed")], [["expired"], []]);
  });

  test(`on ${name}, one that expires in the relay's queue is a gap for the relay's devices`, async () => {
    const upstream = await serveNode(await storeFlags());
    const relay = await serveRelay([upstream]);
    await relay.client.register({ user: "alice", topic: "news" });
    await relay.gateway.stop();
    await publishAged(upstream.client, { topic: "news" }, 50);
    await until("the expiry", async () => (await upstream.client.metric("ramen_queue_expired_total")) === 1);
    await relay.gateway.start();
    await relay.gateway.program.printed("stderr", /dropped messages for this relay: expired/);
    const stream = await relay.client.connect(websocket, { user: "alice" });
    assert.equal((await stream.next()).event, "gap");
  });

  test(`on ${name}, a region is told which messages had no ttl`, async () => {
    const [link, far] = [await Backend.start(), await serveNode(await storeFlags())];
    link.handle = (call) => call.answer(202, "{}");
    const near = await serveNode([...(await storeFlags()), "--replicate-to", link.url]);
    await near.client.publish([
      { user: "plain", priority: "high", data: 0 },
      { user: "timed", priority: "high", ttl: "5m", data: 0 },
    ]);
    const forwards = () => link.calls.flatMap(({ body }) => JSON.parse(body));
    await until("both forwards", () => forwards().length === 2);
    for (const forward of forwards()) {
      const [user] = forward.users;
      await far.client.register({ user });
      await far.client.request("POST", "/ramen/forward", { body: [{ ...forward, ttl_ms: 50 }] });
      await untilLeft(far.client, { user });
    }
    assert.deepEqual([await reasonsFor(far, "plain"), await reasonsFor(far, "timed")], [["expired"], []]);
  });
}
