import assert from "node:assert/strict";
import { untilState, untilStates } from "../support/fates.js";
import { allTransports } from "../support/grpc_stream.js";
import { outline } from "../support/outline.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { range, unique } from "../support/values.js";

const mailboxMessages = 8;

overSetups("a message is kept for the person", ["--mailbox-messages", mailboxMessages], (deployment) => {
  const mailOf = async (query) => outline(await (await deployment.connect(websocket, query)).rest());

  async function userWithClosedTab() {
    const user = unique("user");
    await deployment.register({ user, device: "closed", ephemeral: 1 });
    return user;
  }

  for (const transport of allTransports) {
    test(`${transport.name}: what came while the only tab was closed shows in the next, until that acknowledges`, async () => {
      const user = await userWithClosedTab();
      const id = await deployment.publish({ user, data: "missed" });
      const next = await deployment.connect(transport, { user, device: "next", ephemeral: 1 });
      assert.deepEqual(await next.rest(), [{ seq: 1, id, data: "missed" }]);
      await next.ack(1);
      await untilStates(deployment, id, user, { closed: "queued", next: "acked" });
      assert.deepEqual(await mailOf({ user, device: "third" }), []);
      assert.deepEqual(await mailOf({ user, device: "closed" }), ["missed"]);
    });
  }

  test("being sent does not end it: each new device gets it, by priority and then by arrival", async () => {
    const user = unique("user");
    await deployment.publish({ user, data: "waited" });
    const phone = await deployment.connect(websocket, { user, device: "phone" });
    await deployment.publish(["low", "medium", "high"].map((priority) => ({ user, priority, data: priority })));
    await phone.take(4);
    for (const device of ["tablet", "laptop"])
      assert.deepEqual(await mailOf({ user, device }), ["high", "waited", "medium", "low"]);
  });

  test("a new device takes it once, however often it connects", async () => {
    const user = await userWithClosedTab();
    await deployment.publish({ user, data: "missed" });
    for (const seq of [0, 0]) assert.deepEqual(await mailOf({ user, seq }), ["missed"]);
    assert.deepEqual(await mailOf({ user, seq: 1 }), []);
  });

  test("a device that was first made by subscribing gets it when it connects", async () => {
    const user = await userWithClosedTab();
    await deployment.publish({ user, data: "before" });
    await deployment.subscriptions("PUT", { user, device: "new" }, unique("topic"));
    await deployment.publish({ user, data: "after" });
    assert.deepEqual(await mailOf({ user, device: "new" }), ["before", "after"]);
  });

  test("only a device that matches its address gets it, and a topic's message is not kept", async () => {
    const [user, topic] = [unique("user"), unique("topic")];
    await deployment.register({ user, device: "phone", app: "rider", topic });
    await deployment.publish([
      { user, app: "rider", data: "for riders" },
      { user, device: "phone", data: "for phones" },
      { topic, data: "for subscribers" },
    ]);
    assert.deepEqual(await mailOf({ user, device: "tablet", app: "driver" }), []);
    assert.deepEqual(await mailOf({ user, device: "tablet", app: "rider", topic }), ["for riders"]);
    assert.deepEqual(await mailOf({ user, device: "phone", app: "driver" }), ["for phones"]);
  });

  test("one user's ack does not end it for another", async () => {
    const [alice, bob] = [await userWithClosedTab(), await userWithClosedTab()];
    const id = await deployment.publish({ users: [alice, bob], data: "both" });
    const stream = await deployment.connect(websocket, { user: alice });
    await stream.ack((await stream.next()).seq);
    await untilState(deployment, id, alice, "acked");
    assert.deepEqual(await mailOf({ user: alice, device: "new" }), []);
    assert.deepEqual(await mailOf({ user: bob, device: "new" }), ["both"]);
  });

  test("forgetting the only device that had it does not end it", async () => {
    const user = await userWithClosedTab();
    await deployment.publish({ user, data: "missed" });
    await deployment.forget({ user, device: "closed" });
    assert.deepEqual(await mailOf({ user }), ["missed"]);
  });

  test("one that has expired, was withdrawn or was replaced is not kept, and leaves no trace", async () => {
    const user = await userWithClosedTab();
    const [expired, withdrawn] = await deployment.publish([
      { user, data: "expired", ttl: 1 },
      { user, data: "withdrawn" },
      { user, data: "replaced", dedup: "k" },
      { user, data: "replacement", dedup: "k" },
    ]);
    await deployment.withdraw(withdrawn, { user });
    await untilState(deployment, expired, user, "expired");
    assert.deepEqual(await mailOf({ user }), ["replacement"]);
  });

  test("a new device is told that what was kept has overflowed", async () => {
    const user = await userWithClosedTab();
    const numbers = range(3 * mailboxMessages);
    await deployment.publish(numbers.map((data) => ({ user, data })));
    const stream = await deployment.connect(websocket, { user });
    const expected = ["overflow", ...numbers.slice(-mailboxMessages)];
    assert.deepEqual(outline(await stream.take(expected.length)), expected);
  });

  test("waiting counts only what has matched no device", async () => {
    const user = await userWithClosedTab();
    await deployment.publish([
      { user, data: "kept" },
      { user, device: "unknown", data: "waiting" },
    ]);
    assert.equal((await deployment.devices(user)).waiting, 1);
  });
});
