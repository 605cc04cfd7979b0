import assert from "node:assert/strict";
import "../support/needs_grpc.js";
import { Redis } from "../support/redis.js";
import { RedisCluster } from "../support/redis_cluster.js";
import { listen, serveNode, serveRelay, untilUpstream, upstreamFlags } from "../support/relays.js";
import { test } from "../support/scope.js";
import { websocket } from "../support/transports.js";
import { pluck, range } from "../support/values.js";
import { until } from "../support/wait.js";

const gapsAndIds = (events) => ["reason", "id"].map((field) => pluck(events, field).filter(Boolean));
const stores = {
  SQLite: async () => "ramen.db",
  Redis: async () => (await Redis.start()).url,
  "a Redis Cluster": async () => (await RedisCluster.start({ replicas: false })).url,
};

/** Has the upstream drop 3 of 8 messages while the relay is away, and gives the ids of the others. */
async function overflowQueue(upstream, relay) {
  await relay.gateway.stop();
  const ids = await upstream.client.publish(range(8).map((data) => ({ topic: "news/local", data })));
  await relay.gateway.start();
  await untilUpstream(relay, upstream, { messages_total: 5, losses_total: 1 });
  return ids.slice(3);
}

for (const [name, makeStore] of Object.entries(stores)) {
  test(`on ${name}, an overflow upstream is a gap for the devices that it may concern, and for the next relay's`, async () => {
    const upstream = await serveNode(["--queue-messages", 5]);
    const relay = await serveRelay([upstream], ["--store", await makeStore(), "--upstream-topic", "news"]);
    const edge = await serveRelay([relay]);
    const online = await listen(edge, "news");
    const concerned = ["*", "news", "news/local", "news/world/asia"];
    for (const topic of [...concerned, "sport"]) await relay.client.register({ user: topic, topic });

    const ids = await overflowQueue(upstream, relay);
    await relay.gateway.program.printed("stderr", /dropped messages for this relay: overflow/);
    assert.deepEqual(gapsAndIds(await online.take(6)), [["overflow"], ids]);

    await relay.gateway.kill();
    await relay.gateway.start();
    const mailOf = async (user) => (await relay.client.connect(websocket, { user })).rest();
    for (const user of concerned) {
      const mail = await mailOf(user);
      assert.equal(mail[0].reason, "overflow", user);
      assert.deepEqual(pluck(mail.slice(1), "id"), user === "news/world/asia" ? [] : ids);
    }
    assert.deepEqual(await mailOf("sport"), []);
  });
}

test("among relays that take from each other, the notice of a loss does not go round", async () => {
  const upstream = await serveNode(["--queue-messages", 5]);
  const relay = await serveRelay([upstream]);
  const peer = await serveRelay([relay]);
  await relay.gateway.restart(upstreamFlags(upstream, peer));
  await untilUpstream(relay, peer, { up: 1 });
  const stream = await listen(peer, "news");
  await overflowQueue(upstream, relay);
  assert.deepEqual(gapsAndIds(await stream.take(6))[0], ["overflow"]);

  await peer.client.publish({ topic: "other", data: 0 });
  await untilUpstream(relay, peer, { messages_total: 1 });
  assert.deepEqual(await stream.rest(), []);
});

test("what expires in a relay's queue is counted and logged", async () => {
  const upstream = await serveNode();
  await (await serveRelay([upstream])).gateway.stop();
  await upstream.client.publish(range(3).map((data) => ({ topic: "news", ttl: 1, data })));
  await until("the count", async () => (await upstream.client.metric("ramen_queue_expired_total")) === 3);
  await upstream.gateway.program.printed("stderr", /of the messages in the queue "relay:\w+" expired/);
});
