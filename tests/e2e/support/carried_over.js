// What retained, volatile and clients' messages leave in a store, for the tests of restarts and of moving to Redis.
import assert from "node:assert/strict";
import { before } from "node:test";
import { publishAged } from "./expiry.js";
import { outline } from "./outline.js";
import { holderOf } from "./publishers.js";
import { consume, mailOf, retain, retainApart, retainedData } from "./retained.js";
import { suite, test } from "./scope.js";
import { apiKey, bearer, keyFlags } from "./tokens.js";
import { websocket } from "./transports.js";
import { typeFlags } from "./types.js";
import { range, unique } from "./values.js";
import { untilEqual } from "./wait.js";

const flags = [...keyFlags, "--topic-messages", 4, ...typeFlags({ price: { retain: true, dedup: true } })];

/** Each takes a backend and its own names, prepares the store, and gives the check to make with the next backend. */
const cases = {
  async "a topic with no subscriber keeps its messages whole, with their order and priority"(old, { topic }) {
    const messages = [
      { topic: `${topic}/b`, type: "note", data: { text: "라면" } },
      { topic, data_base64: "AP8=" },
      { topic: `${topic}/a`, data: "urgent" },
    ];
    const ids = await old.publish(
      messages.map((each, index) => ({ ...each, retain: true, priority: index === 2 ? "high" : "medium" })),
    );
    await old.publish({ topic, data: "not retained" });
    return async (backend) => {
      assert.deepEqual(await backend.retained(topic), { messages: messages.map((each, i) => ({ id: ids[i], ...each })) });
      await retain(backend, topic, ["later"]);
      assert.deepEqual(await mailOf(backend, { topic }), ["urgent", { text: "라면" }, undefined, "later"]);
      assert.deepEqual(await mailOf(backend, { topic, replay: ids[2] }), ["later"]);
    };
  },

  async "what was replaced or withdrawn stays away, and the rest can be afterwards"(old, { topic }) {
    const to = { topic: `${topic}/a` };
    await retain(old, to.topic, ["cleared"], { dedup: "cleared" });
    await old.publish({ ...to, dedup: "cleared", data: "not retained" });
    const ids = await retain(old, to.topic, ["withdrawn before", "withdrawn after"]);
    await old.withdraw(ids[0], to);
    await old.publish(["old", "latest"].map((data) => ({ ...to, type: "price", data })));
    return async (backend) => {
      for (const each of [topic, to.topic])
        assert.deepEqual(await mailOf(backend, { topic: each, replay: "start" }), ["withdrawn after", "latest"]);
      await backend.withdraw(ids[1], to);
      await backend.publish({ ...to, type: "price", data: "newer" });
      for (const each of [topic, to.topic]) assert.deepEqual(await retainedData(backend, each), ["newer"]);
    };
  },

  async "a topic remembers its overflow, and keeps its bound"(old, { topic }) {
    const ids = await retainApart(old, `${topic}/a`, range(6));
    return async (backend) => {
      for (const each of [topic, `${topic}/a`]) {
        assert.deepEqual(await mailOf(backend, { topic: each, replay: "start" }), ["overflow", 2, 3, 4, 5]);
        assert.deepEqual(await mailOf(backend, { topic: each, replay: ids[2] }), [3, 4, 5]);
      }
      await retain(backend, `${topic}/a`, [6]);
      assert.deepEqual(await mailOf(backend, { topic }), [3, 4, 5, 6]);
    };
  },

  async "TTLs run on, and only a default one makes a gap"(old, { topic }) {
    await publishAged(old, { topic: `${topic}/default`, retain: true }, 1000);
    await retain(old, `${topic}/given`, ["brief"], { ttl: 1 });
    await retain(old, `${topic}/given`, ["lasting"], { ttl: "1d" });
    return async (backend) => {
      await untilEqual("what is retained", () => retainedData(backend, topic), ["lasting"]);
      assert.deepEqual(await mailOf(backend, { topic: `${topic}/default`, replay: "start" }), ["expired"]);
      assert.deepEqual(await mailOf(backend, { topic: `${topic}/given`, replay: "start" }), ["lasting"]);
    };
  },

  async "what devices have gained and not acknowledged comes once, however they gained it"(old, { user, topic }) {
    const grantee = unique("user");
    await retain(old, `${topic}/a`, ["first", "second"]);
    await old.subscriptions("PUT", { user, device: "offline" }, topic);
    await old.register({ user: grantee });
    await old.grants("PUT", grantee, topic);
    const streams = [];
    for (const device of ["left", "stayed"]) streams.push(await old.connect(websocket, { user, device, topic }));
    await old.publish({ topic, data: "plain" });
    for (const stream of streams) await stream.take(3);
    await streams[0].disconnect();
    return async (backend) => {
      const devices = ["offline", "left", "stayed"].map((device) => ({ user, device, topic }));
      for (const query of [...devices, { user: grantee }])
        assert.deepEqual(await mailOf(backend, query), ["first", "second", "plain"], JSON.stringify(query));
      assert.deepEqual(await mailOf(backend, { user: grantee, device: "future" }), ["first", "second"]);
    };
  },

  async "a gained message outlasts its place on the topic, and can still be replaced or withdrawn"(old, { user, topic }) {
    const [, id] = await retain(old, topic, ["pushed out", "withdrawn"]);
    await retain(old, topic, ["replaced"], { dedup: "key" });
    await old.subscriptions("PUT", { user }, topic);
    await retain(old, topic, range(2));
    return async (backend) => {
      await backend.withdraw(id, { topic });
      await retain(backend, topic, ["new"], { dedup: "key" });
      // After a crash the gateway cannot tell whether it had sent what is withdrawn.
      const mail = (await mailOf(backend, { user })).filter((each) => each.withdrawn !== id);
      assert.deepEqual(mail, ["pushed out", 0, 1, "new"]);
    };
  },

  async "a replay that an offline device was asked for is just what was asked"(old, { user, topic }) {
    const ids = await retain(old, topic, range(3));
    await old.subscriptions("PUT", { user, replay: ids[0] }, topic);
    return async (backend) => assert.deepEqual(await mailOf(backend, { user, topic }), [1, 2]);
  },

  async "a volatile message leaves nothing"(old, { user, topic }) {
    const stream = await old.connect(websocket, { user, topic });
    await old.publish([{ user }, { topic }].map((to) => ({ ...to, volatile: true, data: "volatile" })));
    await stream.take(2);
    return async (backend) => {
      for (const device of ["default", "future"]) assert.deepEqual(await mailOf(backend, { user, device, topic }), []);
    };
  },

  async "a client's message keeps its from, and its keys stay its user's own"(old, { user, topic }) {
    const writer = (client, name) => holderOf(client, name, { publish: [topic] });
    const message = { topic, retain: true, dedup: "key" };
    await old.subscriptions("PUT", { user }, topic);
    const id = await writer(old, "alice").publish({ ...message, idempotency_key: "k", data: "alice's" });
    await writer(old, "bob").publish({ ...message, data: "replaced" });
    return async (backend) => {
      assert.equal(await writer(backend, "alice").publish({ ...message, idempotency_key: "k", data: "a repeat" }), id);
      await writer(backend, "bob").publish({ ...message, idempotency_key: "k", data: "bob's" });
      await backend.publish({ ...message, idempotency_key: "k", data: "backend's" });
      const expected = [["alice", "alice's"], ["bob", "bob's"], [undefined, "backend's"]];
      const mail = await (await backend.connect(websocket, { user })).rest();
      for (const messages of [mail, (await backend.retained(topic)).messages])
        assert.deepEqual(messages.map(({ from, data }) => [from, data]), expected);
    };
  },
};

/** A crash may forget the last acks. */
const casesWithoutCrash = {
  async "what was gained and acknowledged is not gained again, and a wider topic brings the rest"(old, { user, topic }) {
    for (const data of ["held", "other"]) await retain(old, `${topic}/${data}`, [data]);
    const stream = await old.connect(websocket, { user, topic: `${topic}/held` });
    assert.deepEqual(await consume(stream), ["held"]);
    return async (backend) => {
      const again = await backend.connect(websocket, { user, topic: `${topic}/held` });
      assert.deepEqual(await again.rest(), []);
      await again.subscribe(topic);
      assert.deepEqual(outline(await again.rest()), ["other"]);
    };
  },
};

/**
 * Declares a suite whose tests share one change of gateway. `start(flags)` gives `{client, change}`, and `change()`
 * ends that gateway by "stop" or "kill", as `ending` says, and gives a client of the next.
 */
export function testCarriedOver(title, ending, start) {
  const all = Object.entries({ ...cases, ...(ending === "stop" && casesWithoutCrash) });
  suite(`${ending}: ${title}`, () => {
    const checks = new Map();
    let backend;
    before(async () => {
      const { client, change } = await start(flags);
      for (const [name, prepare] of all)
        checks.set(name, await prepare(client.with(bearer(apiKey)), { user: unique("user"), topic: unique("topic") }));
      backend = (await change()).with(bearer(apiKey));
    });
    for (const [name] of all) test(name, () => checks.get(name)(backend));
  });
}
