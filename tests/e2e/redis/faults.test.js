import assert from "node:assert/strict";
import { Client } from "../support/client.js";
import { serveOn, untilReadiness } from "../support/redis.js";
import { RedisCluster } from "../support/redis_cluster.js";
import { test } from "../support/scope.js";
import { transports } from "../support/transports.js";
import { pluck, range, seededRandom } from "../support/values.js";
import { until } from "../support/wait.js";

const seed = Number(process.env.RAMEN_TEST_SEED ?? 1);
const users = range(9).map((i) => `user${i}`);
const priorities = ["high", "medium", "low"];

/** Publishers and devices that carry on through faults as proper clients do, and keep the accounts. */
class Load {
  /** Each accepted message: `{id, key, priority, recipients}`. */
  accepted = [];
  posted = [];
  /** The users who have had the gap `reset`. */
  reset = new Set();
  publishing = true;
  #keys = 0;

  constructor(client, random) {
    this.client = client;
    this.random = random;
  }

  /** Repeats a request until it has this status. Only a 503, or no answer, is an excuse. */
  persist(status, attempt) {
    return until(`a ${status}`, async () => {
      const answer = await attempt().catch(() => ({ status: 503 }));
      assert.ok([status, 503].includes(answer.status), answer.text);
      return answer.status === status && answer.json;
    });
  }

  /** Waits until this many more messages have been accepted. */
  async progress(count) {
    const target = this.accepted.length + count;
    await until("the load to go on", () => this.accepted.length >= target);
  }

  async publish() {
    while (this.publishing) {
      const messages = range(1 + this.random(3)).map(() => this.#makeMessage());
      const { ids } = await this.persist(202, () => this.client.tryPublish(messages));
      for (const [i, { user, data, priority }] of messages.entries())
        this.accepted.push({ id: ids[i], key: data, priority, recipients: user ? [user] : users });
    }
  }

  async post() {
    while (this.publishing) {
      const key = `post${this.#keys++}`;
      const body = { content: key, idempotency_key: key };
      this.posted.push((await this.persist(201, () => this.client.tryPost("room", "john", body))).message);
    }
  }

  /** Handles messages up to the last, and gives their data by id. Now and then it acks, or cuts its link. */
  async receive(user) {
    const handled = new Map();
    for (let seq = 0; ; ) {
      const transport = transports[this.random(transports.length)];
      const stream = await until("a stream", () => this.client.connect(transport, { user, seq }).catch(() => false));
      for (let event = await stream.next(); event.event !== "end"; event = await stream.next()) {
        if (event.event === "bye") break;
        assert.notEqual(event.reason, "overflow");
        assert.ok(event.seq > seq, `${user} was sent ${event.seq} after ${seq}`);
        if (this.random(100) === 0) break;
        if (event.reason === "reset") this.reset.add(user);
        if (event.type === "last") return handled;
        if (event.id) handled.set(event.id, event.data);
        seq = event.seq;
        if (this.random(20) === 0) await stream.ack(seq).catch(() => {}); // An ack may be lost.
      }
      stream.close();
    }
  }

  #makeMessage() {
    const key = `message${this.#keys++}`;
    const recipient = this.random(6) === 0 ? { topic: "all" } : { user: users[this.random(users.length)] };
    return { ...recipient, priority: priorities[this.random(3)], data: key, idempotency_key: key, ttl: "30m" };
  }
}

const faults = {
  async killGateway({ gateways, load, random }) {
    const gateway = gateways[random(gateways.length)];
    await gateway.kill();
    await load.progress(50);
    await gateway.restart();
  },

  async moveSlots({ cluster, load }) {
    for (const name of ["user:user0", "user:user1", "user:user2", "topic:all", "room:room"])
      await cluster.moveSlot(`ramen:2:${name}`, () => load.progress(30));
  },

  /** A planned failover. The old primary stays, as a replica, and keeps its connections. */
  async demotePrimary({ cluster }) {
    const { primary } = await cluster.locate("ramen:2:user:user0");
    await cluster.nodes[cluster.nodes.indexOf(primary) + 3].command("CLUSTER", "FAILOVER");
    await until("the primary to step down", async () => (await primary.command("ROLE")).startsWith("slave"));
  },

  /** The first node, which is also the only one that the gateways were told of. */
  async killPrimary({ cluster, gateways }) {
    assert.ok((await cluster.nodes[0].keys()).some((key) => key.includes(":user:")));
    await cluster.kill(cluster.nodes[0]);
    await until("a replica to take over", async () => (await cluster.primaries()).length === 3);
    for (const gateway of gateways) await untilReadiness(new Client(() => gateway.url), 200);
  },
};

/** Runs the faults in turn under load, and checks that each device got each message for which `isPromised` holds. */
async function account(context, flags, names, isPromised) {
  const cluster = await RedisCluster.start({ replicas: true });
  const usual = ["--mailbox-messages", 1_000_000, "--redis-lease", "9s", ...flags];
  const gateways = [(await serveOn(cluster, usual)).gateway, (await serveOn(cluster, usual)).gateway];
  const random = seededRandom(seed);
  const client = new Client(() => gateways[random(gateways.length)].url);
  for (const user of users) await client.subscriptions("PUT", { user }, "all");
  const load = new Load(client, random);

  async function causeFaults() {
    for (const name of names) {
      await load.progress(100 + random(100));
      await faults[name]({ cluster, gateways, load, random });
    }
    await load.progress(100);
  }

  async function publishThroughFaults() {
    const causing = causeFaults().finally(() => (load.publishing = false));
    const results = await Promise.allSettled([causing, load.post(), ...range(4).map(() => load.publish())]);
    await load.persist(202, () => client.tryPublish({ topic: "all", type: "last", priority: "low", data: null }));
    for (const { reason } of results) assert.ifError(reason);
  }

  // All must settle before the test ends, or a restart could follow the clean-up.
  const results = await Promise.allSettled([publishThroughFaults(), ...users.map((user) => load.receive(user))]);
  for (const { reason } of results) assert.ifError(reason);

  for (const [i, handled] of pluck(results.slice(1), "value").entries()) {
    const due = load.accepted.filter(({ recipients }) => recipients.includes(users[i]));
    const missed = due.filter((message) => isPromised(message) && handled.get(message.id) !== message.key);
    assert.deepEqual(missed, [], `${users[i]} missed messages`);
    assert.deepEqual(new Set([...pluck(due, "key"), ...handled.values()]).size, due.length, "one was misdelivered");
    const promised = new Set(pluck(due.filter(isPromised), "key"));
    assert.equal([...handled.values()].filter((key) => promised.has(key)).length, promised.size, "one came under two ids");
    if (due.some(({ id }) => !handled.has(id))) assert.ok(load.reset.has(users[i]), `${users[i]} lost one with no gap`);
  }
  assert.deepEqual(await client.history("room", { limit: 1000 }), load.posted.slice(-1000));
  context.diagnostic(`${load.accepted.length} messages and ${load.posted.length} posts were accepted`);
}

test(`killed gateways, moving slots and a planned failover lose no accepted id (seed ${seed})`, (context) =>
  account(context, [], ["killGateway", "moveSlots", "killGateway", "demotePrimary", "killGateway"], () => true));

test(`with --redis-wait high, a killed primary loses no id of high priority, and no other without a gap (seed ${seed})`, (context) =>
  account(context, ["--redis-wait", "high"], ["killPrimary"], ({ priority }) => priority === "high"));

test(`by default, no fault loses any accepted id (seed ${seed})`, (context) =>
  account(context, [], ["killGateway", "killPrimary", "moveSlots"], () => true));
