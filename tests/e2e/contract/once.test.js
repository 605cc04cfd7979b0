import assert from "node:assert/strict";
import { untilStates } from "../support/fates.js";
import { allTransports } from "../support/grpc_stream.js";
import { assertError } from "../support/http.js";
import { outline } from "../support/outline.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { sse, websocket } from "../support/transports.js";
import { pluck, unique } from "../support/values.js";
import { Watcher } from "../support/watcher.js";

overSetups("once", [], (deployment) => {
  const mailOf = async (query) => outline(await (await deployment.connect(websocket, query)).rest());

  /** A phone and a tablet, at different gateways if there are two. */
  function connectBoth(user, transport = websocket) {
    const { clients } = deployment;
    return Promise.all(
      ["phone", "tablet"].map((device, i) => clients[i % clients.length].connect(transport, { user, device })),
    );
  }

  for (const transport of allTransports) {
    test(`${transport.name}: an offer that is acknowledged on the phone is withdrawn from the tablet`, async () => {
      const user = unique("user");
      const [phone, tablet] = await connectBoth(user, transport);
      const [, id] = await deployment.publish([
        { user, data: "plain" },
        { user, data: "offer", once: true },
      ]);
      for (const stream of [phone, tablet])
        assert.deepEqual((await stream.take(2))[1], { seq: 2, id, ack: true, data: "offer" });
      await phone.ack(2);
      assert.deepEqual(await tablet.next(), { seq: 3, event: "withdrawn", message_id: id });
      await untilStates(deployment, id, user, { phone: "acked", tablet: "withdrawn" });
      assert.equal((await deployment.fate(id, { user })).state, "acked");
      assert.deepEqual(await phone.rest(), []);
      assert.deepEqual(await mailOf({ user, device: "tablet" }), [{ withdrawn: id }, "plain"]);
    });
  }

  test("of the devices that are away, only one that was sent it hears of it", async () => {
    const user = unique("user");
    await deployment.register({ user, device: "laptop" });
    const [phone, tablet] = await connectBoth(user, sse);
    const id = await deployment.publish({ user, data: "offer", once: true });
    for (const stream of [phone, tablet]) await stream.next();
    await tablet.disconnect();
    await phone.ack(1);
    assert.deepEqual(await mailOf({ user, device: "tablet" }), [{ withdrawn: id }]);
    for (const device of ["laptop", "new"]) assert.deepEqual(await mailOf({ user, device }), []);
    await untilStates(deployment, id, user, { laptop: "withdrawn", phone: "acked", tablet: "withdrawn" });
  });

  test("reconnecting with its number is an ack too", async () => {
    const user = unique("user");
    const [phone, tablet] = await connectBoth(user);
    const id = await deployment.publish({ user, data: "offer", once: true });
    for (const stream of [phone, tablet]) await stream.next();
    await deployment.connect(sse, { ...phone.identity, seq: 1 });
    assert.deepEqual(outline([await tablet.next()]), [{ withdrawn: id }]);
  });

  test("the ack of a device that came later withdraws it from those that were known", async () => {
    const user = unique("user");
    const phone = await deployment.connect(websocket, { user, device: "phone" });
    const id = await deployment.publish({ user, data: "offer", once: true });
    await phone.next();
    const tab = await deployment.connect(websocket, { user, device: "tab" });
    await tab.ack((await tab.next()).seq);
    assert.deepEqual(outline([await phone.next()]), [{ withdrawn: id }]);
  });

  test("it acts for each user apart", async () => {
    const [alice, bob] = [unique("user"), unique("user")];
    const [[phone, tablet], bobs] = [await connectBoth(alice), await connectBoth(bob)];
    const id = await deployment.publish({ users: [alice, bob], data: "offer", once: true });
    await tablet.next();
    await phone.ack((await phone.next()).seq);
    assert.equal((await tablet.next()).message_id, id);
    for (const stream of bobs) assert.deepEqual(outline(await stream.rest()), ["offer"]);
  });

  test("when both acknowledge at the same time, neither has it pending", async () => {
    const user = unique("user");
    const streams = await connectBoth(user, sse);
    const id = await deployment.publish({ user, data: "offer", once: true });
    for (const stream of streams) await stream.next();
    await Promise.all(streams.map((stream) => stream.ack(1)));
    assert.equal((await deployment.fate(id, { user })).state, "acked");
    for (const { identity } of streams) assert.ok(!(await mailOf(identity)).includes("offer"));
  });

  test("with receipt, each device's ending is an event", async () => {
    const user = unique("user");
    const [acks, withdrawals] = [
      await Watcher.on(deployment, "$events/acked"),
      await Watcher.on(deployment, "$events/withdrawn"),
    ];
    const [phone] = await connectBoth(user);
    const id = await deployment.publish({ user, data: "offer", once: true, receipt: true });
    await phone.ack((await phone.next()).seq);
    const receipts = pluck([await acks.next(user), await withdrawals.next(user)], "data");
    assert.deepEqual(pluck(receipts, "device"), ["phone", "tablet"]);
    assert.deepEqual(pluck(receipts, "message_id"), [id, id]);
  });

  test("it is a boolean, and is not for a topic", async () => {
    for (const fields of [
      { topic: "news", once: true },
      { user: "alice", once: "yes" },
    ]) {
      assert.equal(assertError(await deployment.tryPublish({ ...fields, data: 1 }), 400, /once/).code, "invalid_once");
    }
  });
});
