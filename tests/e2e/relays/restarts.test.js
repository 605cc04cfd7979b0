import assert from "node:assert/strict";
import { Call, ramen } from "../support/grpc.js";
import "../support/needs_grpc.js";
import { Cable } from "../support/redis_cable.js";
import { publishPersistently, Redis } from "../support/redis.js";
import { listen, serveNode, serveRelay, untilUpstream, upstreamFlags } from "../support/relays.js";
import { suite, test } from "../support/scope.js";
import { range } from "../support/values.js";
import { until } from "../support/wait.js";

function publishSome({ client }, count, fields = {}) {
  return client.publish(range(count).map((data) => ({ topic: "news", data, ...fields })));
}

/** Checks that the stream has just these messages, in this order, once a later one has come through `source`. */
async function assertExactly(stream, ids, source) {
  const [last] = await publishSome(source, 1);
  const seen = [];
  for (let event = await stream.next(); event.id !== last; event = await stream.next()) {
    assert.notEqual(event.event, "end");
    seen.push(event.id ?? event);
  }
  assert.deepEqual(seen, ids);
}

suite("relays through restarts", () => {
  for (const ending of ["stop", "kill"]) {
    test(`a chain of three loses and repeats nothing when its first and second nodes ${ending}`, async () => {
      const first = await serveNode();
      const second = await serveRelay([first]);
      const stream = await listen(await serveRelay([second]), "news");
      const ids = [];
      for (const node of [first, second]) {
        for (let round = 0; round < 3; round++) ids.push(...(await publishSome(first, 200)));
        await node.gateway[ending]();
        if (node !== first) ids.push(...(await publishSome(first, 200)));
        await node.gateway.start();
        ids.push(...(await publishSome(first, 200)));
      }
      await assertExactly(stream, ids, first);
    });
  }

  test("a relay starts before its upstream, is ready without it, and stops cleanly without it", async () => {
    const upstream = await serveNode(["--store", "memory"]);
    await upstream.gateway.stop();
    const relay = await serveNode(["--store", "memory", ...upstreamFlags(upstream)]);
    await relay.gateway.program.printed("stderr", /the upstream \S+ cannot be relayed/);
    assert.equal((await relay.client.get("/readyz")).status, 200);
    const stream = await listen(relay, "news");

    await upstream.gateway.start();
    await untilUpstream(relay, upstream, { up: 1 });
    await assertExactly(stream, await publishSome(upstream, 3), upstream);
    await upstream.gateway.stop();
    await untilUpstream(relay, upstream, { up: 0 });
    await relay.gateway.stop();
  });

  test("a relay stops cleanly while its upstream is frozen", async () => {
    const upstream = await serveNode();
    const relay = await serveRelay([upstream]);
    await upstream.gateway.program.pause();
    await relay.gateway.stop().finally(() => upstream.gateway.program.resume());
  });

  test("when acks are lost and the link is cut, what comes again is not published again", async () => {
    const upstream = await serveNode();
    const cable = await Cable.to({ port: Number(upstream.gateway.grpcAddress.split(":")[1]) });
    const address = `127.0.0.1:${cable.port}`;
    const relay = await serveNode(["--upstream", address]);
    await untilUpstream(relay, address, { up: 1 });
    const stream = await listen(relay, "news");

    // The head of an HTTP/2 DATA frame on the first stream, which from a relay can only be an ack.
    cable.cutAt = new RegExp(String.raw`\x00\x00[\x01-\x20]\x00\x00\x00\x00\x00\x01`);
    const ids = await publishSome(upstream, 1);
    await until("the ack to be lost", () => cable.cuts > 0);
    cable.cutAt = undefined;
    await untilUpstream(relay, address, { messages_total: 2 });
    await assertExactly(stream, ids, upstream);
  });

  test("a message's time in the upstream's queue counts against its TTL", async () => {
    const upstream = await serveNode();
    const relay = await serveRelay([upstream]);
    const device = { user: "alice", topic: "news" };
    await upstream.client.register(device);
    const open = { relay: "tap", topics: { topics: ["news"] } };
    const tap = () => new Call(relay.client, ramen.Receive).send({ open });
    await tap().next();
    await relay.gateway.stop();
    const [id] = await publishSome(upstream, 1, { ttl: 600 });
    await publishSome(upstream, 1, { ttl: 1 });
    await until("one to expire", async () => (await upstream.client.mailbox(device)).undelivered.length > 0);
    await relay.gateway.start();
    await untilUpstream(relay, upstream, { messages_total: 1 });

    const [, { message }] = await tap().take(2);
    assert.equal(message.id, id);
    assert.ok(message.routing.ttl_ms > 300_000 && message.routing.ttl_ms < 599_900, `${message.routing.ttl_ms} ms`);
  });

  test("on Redis, the queue outlasts the upstream's gateway, and another of the relay's takes over", async () => {
    const { url } = await Redis.start();
    const [source, copy] = ["source:", "copy:"].map((prefix) => ["--store", url, "--redis-prefix", prefix]);
    const upstream = await serveNode(source);
    const active = await serveRelay([upstream], copy);
    const standby = await serveNode([...copy, ...upstreamFlags(upstream)]);
    const stream = await listen(standby, "news");
    const ids = await publishSome(upstream, 100);
    await untilUpstream(active, upstream, { messages_total: 100 });
    await untilUpstream(standby, upstream, { up: 0, messages_total: 0 });

    await active.gateway.kill();
    ids.push(...(await publishSome(upstream, 100)));
    await upstream.gateway.kill();
    await upstream.gateway.start();
    ids.push(await publishPersistently(upstream.client, { topic: "news", data: 0, idempotency_key: "k" }));
    await assertExactly(stream, ids, upstream);
  });
});
