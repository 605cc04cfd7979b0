import assert from "node:assert/strict";
import { before } from "node:test";
import { serveOn } from "../support/redis.js";
import { RedisCluster } from "../support/redis_cluster.js";
import { suite, test } from "../support/scope.js";
import { sse, websocket } from "../support/transports.js";
import { pluck, range } from "../support/values.js";

suite("slots of a cluster", () => {
  /** So that only a notice, and no routine look at a log, can bring a message within a test's patience. */
  const longLease = ["--redis-lease", "1h"];
  let cluster;
  before(async () => (cluster = await RedisCluster.start({ replicas: false })));

  const twoClients = async (flags = []) => [
    (await serveOn(cluster, [...longLease, ...flags])).client,
    (await serveOn(cluster.nodes[1], [...longLease, ...flags])).client,
  ];

  async function redirections() {
    const stats = await Promise.all(cluster.nodes.map((node) => node.command("INFO", "errorstats")));
    return stats.join().match(/errorstat_MOVED:count=\d+/g);
  }

  for (const prefix of ["braces:", "{tag}:", "open{"]) {
    test(`names with braces work, and go straight to their node, under the prefix ${prefix}`, async () => {
      const before = await redirections();
      const [one, two] = await twoClients(["--redis-prefix", prefix]);
      for (const name of ["{a}", "{a}b", "a{b}{c}", "{}", "{}{a}", "}{", "{", "a}", "{{a}}", "{앨리스} x"]) {
        const stream = await one.connect(websocket, { user: name, device: name, topic: name });
        const member = await one.join(name);
        const ids = await two.publish([
          { user: name, data: 1, idempotency_key: name },
          { topic: name, data: 2, idempotency_key: name },
        ]);
        assert.deepEqual(pluck(await stream.take(2), "id"), ids);
        const posted = await two.post(name, name, "hello");
        assert.deepEqual(await member.messages(1), [posted]);
      }
      assert.deepEqual(await redirections(), before);
    });
  }

  test("a user, a topic, a room and a gateway's letters work while their slots move, and after", async () => {
    const [one, two] = await twoClients(["--redis-prefix", "moving:"]);
    const stream = await one.connect(sse, { user: "alice", topic: "news" });
    const member = await one.join("room");
    async function assertWorks() {
      const ids = await two.publish([
        { user: "alice", data: 1, priority: "high" },
        { topic: "news", data: 2 },
      ]);
      const messages = await stream.take(2);
      assert.deepEqual(pluck(messages, "id"), ids);
      assert.equal(await two.ack({ user: "alice" }, messages[1].seq), 0);
      const posted = await two.post("room", "bob", "hello");
      assert.deepEqual(await member.messages(1), [posted]);
    }

    const channels = await Promise.all(cluster.nodes.map((node) => node.command("PUBSUB", "SHARDCHANNELS", "moving:2:loop:*")));
    const loops = channels.join("\n").split("\n").filter(Boolean);
    assert.equal(loops.length, 2);
    const keys = ["user:alice", "topic:news", "room:room", "run", "witness:0"].map((name) => `moving:2:${name}`);
    for (const key of [...keys, ...loops]) {
      await cluster.moveSlot(key, assertWorks);
      await assertWorks();
    }
    const stats = await Promise.all(cluster.nodes.map((node) => node.command("INFO", "errorstats")));
    assert.match(stats.join(), /errorstat_ASK/);
  });

  test("messages to a user and to topics on other primaries keep their order while their slots move", async () => {
    const [one, two] = await twoClients(["--redis-prefix", "order:"]);
    const topics = range(4).map((i) => `topic${i}`);
    const stream = await one.connect(websocket, { user: "alice", topic: topics });
    await one.register({ user: "alice", device: "offline", topic: topics });
    const message = (n) => ({ ...(n % 5 === 4 ? { user: "alice" } : { topic: topics[n % 5] }), data: n });
    let [moving, published] = [true, 0];
    async function move() {
      for (const name of ["user:alice", "topic:topic0", "topic:topic1"]) await cluster.moveSlot(`order:2:${name}`);
    }
    async function publish() {
      for (let turn = 0; (moving || turn < 50) && published < 4000; turn++)
        await [one, two][turn % 2].publish(range(1 + (turn % 3)).map(() => message(published++)));
    }
    await Promise.all([move().finally(() => (moving = false)), publish()]);
    assert.deepEqual(pluck(await stream.rest(), "data"), range(published));
    const late = await two.connect(websocket, { user: "alice", device: "offline" });
    assert.deepEqual(pluck(await late.rest(), "data"), range(published));
  });
});
