import assert from "node:assert/strict";
import { untilLeft } from "../support/expiry.js";
import { assertError } from "../support/http.js";
import { outline } from "../support/outline.js";
import { acceptedId, assertRefused, calls } from "../support/publishers.js";
import { consume, mailOf, retain, retainedData } from "../support/retained.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { unique } from "../support/values.js";
import { untilEqual } from "../support/wait.js";

overSetups("what a topic retains", [], (deployment) => {
  /** Checks both what is listed and what a new subscriber is sent. */
  async function assertRetains(topic, expected) {
    assert.deepEqual(await retainedData(deployment, topic), expected);
    assert.deepEqual(await mailOf(deployment, { topic }), expected);
  }

  for (const way of calls) {
    test(`${way.name}: only what has retain stays, though no one subscribes`, async () => {
      const topic = unique("topic");
      const publish = way.open(deployment);
      for (const fields of [{ retain: true }, { retain: false }, {}])
        acceptedId(await publish({ topic, data: fields, ...fields }));
      await assertRetains(topic, [{ retain: true }]);
    });

    test(`${way.name}: retain is refused for users`, async () => {
      const user = unique("user");
      for (const to of [{ user }, { users: [user, "other"] }])
        assertRefused(await way.open(deployment)({ ...to, retain: true, data: 1 }), "invalid_retain", /retain/);
      assert.deepEqual(await deployment.devices(user), { waiting: 0, devices: [] });
    });
  }

  test("retain is true, false or null", async () => {
    const topic = unique("topic");
    for (const value of ["yes", 1, {}]) {
      const answer = await deployment.tryPublish({ topic, retain: value, data: 1 });
      assert.equal(assertError(answer, 400, /retain/).code, "invalid_retain");
    }
    await deployment.publish([
      { topic, retain: null, data: 1 },
      { user: unique("user"), retain: false, data: 1 },
    ]);
    await assertRetains(topic, []);
  });

  test("a subscriber gets it once, and neither its ack nor its leaving takes it from the topic", async () => {
    const topic = unique("topic");
    const stream = await deployment.connect(websocket, { user: unique("user"), topic });
    const [id] = await retain(deployment, topic, ["price"]);
    assert.deepEqual(await stream.rest(), [{ seq: 1, id, topic, data: "price" }]);
    await stream.ack(1);
    await deployment.erase(stream.identity.user);
    assert.equal((await deployment.fate(id, { topic })).kept, true);
    await assertRetains(topic, ["price"]);
  });

  test("a dedup key leaves the latest value of each topic, at the back", async () => {
    const topic = unique("topic");
    await retain(deployment, `${topic}/a`, ["old"], { dedup: "price", priority: "high" });
    await retain(deployment, `${topic}/a`, ["another key"], { dedup: "volume" });
    await retain(deployment, `${topic}/b`, ["another topic"], { dedup: "price" });
    await retain(deployment, `${topic}/a`, ["newer", "newest"], { dedup: "price" });
    await assertRetains(topic, ["another key", "another topic", "newest"]);
    await assertRetains(`${topic}/a`, ["another key", "newest"]);
  });

  test("a message without retain replaces it too, and leaves nothing; a volatile one does not", async () => {
    const topic = unique("topic");
    for (const dedup of ["cleared", "kept"]) await retain(deployment, `${topic}/a`, [dedup], { dedup });
    await deployment.publish({ topic: `${topic}/a`, dedup: "cleared", data: "plain" });
    await deployment.publish({ topic: `${topic}/a`, dedup: "kept", volatile: true, data: "volatile" });
    for (const each of [topic, `${topic}/a`]) await assertRetains(each, ["kept"]);
  });

  test("a withdrawal takes it from the topic and from those above", async () => {
    const topic = unique("topic");
    const to = { topic: `${topic}/a` };
    const [id] = await retain(deployment, to.topic, ["withdrawn", "kept"]);
    const { kept, had_subscriber } = await deployment.fate(id, to);
    assert.deepEqual({ kept, had_subscriber }, { kept: true, had_subscriber: false });
    assert.deepEqual(await deployment.withdraw(id, to), { withdrawn: true });
    assert.equal((await deployment.fate(id, to)).kept, false);
    for (const each of [topic, to.topic]) await assertRetains(each, ["kept"]);
  });

  test("withdrawing a replacement does not bring back what it replaced", async () => {
    const topic = unique("topic");
    const [, id] = await retain(deployment, topic, ["old", "new"], { dedup: "key" });
    await deployment.withdraw(id, { topic });
    await assertRetains(topic, []);
  });

  test("its TTL ends it, on the topic and in a mailbox that gained it, with no gap and nothing brought back", async () => {
    const [user, topic] = [unique("user"), unique("topic")];
    await retain(deployment, topic, ["lasting"]);
    await retain(deployment, topic, ["replaced"], { dedup: "key" });
    await retain(deployment, topic, ["brief"], { dedup: "key", ttl: 1 });
    await deployment.subscriptions("PUT", { user }, topic);
    await untilEqual("what is retained", () => retainedData(deployment, topic), ["lasting"]);
    await untilLeft(deployment, { user }, 1);
    assert.deepEqual(await mailOf(deployment, { user }), ["lasting"]);
    await assertRetains(topic, ["lasting"]);
  });

  test("a repeated idempotency key retains nothing more", async () => {
    const topic = unique("topic");
    for (const data of ["first", "repeat"]) await retain(deployment, topic, [data], { idempotency_key: "k" });
    await assertRetains(topic, ["first"]);
  });

  test("a device that gained it loses it to a replacement or a withdrawal, and is told if it was sent it", async () => {
    const [user, topic] = [unique("user"), unique("topic")];
    const to = { topic: `${topic}/a` };
    const [id] = await retain(deployment, to.topic, ["withdrawn", "kept"]);
    await retain(deployment, to.topic, ["old"], { dedup: "key" });
    await deployment.subscriptions("PUT", { user, device: "offline" }, topic);
    const stream = await deployment.connect(websocket, { user, topic });
    assert.deepEqual(outline(await stream.take(3)), ["withdrawn", "kept", "old"]);
    await deployment.withdraw(id, to);
    assert.deepEqual(outline([await stream.next()]), [{ withdrawn: id }]);
    await retain(deployment, to.topic, ["new"], { dedup: "key" });
    assert.deepEqual(await mailOf(deployment, { user, device: "offline" }), ["kept", "new"]);
    const again = await deployment.connect(websocket, { user });
    assert.deepEqual(await consume(again), [{ withdrawn: id }, "kept", "new"]);
  });
});
