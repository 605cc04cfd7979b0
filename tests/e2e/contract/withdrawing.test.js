import assert from "node:assert/strict";
import { untilStates, wrongPairs } from "../support/fates.js";
import { allTransports } from "../support/grpc_stream.js";
import { assertError } from "../support/http.js";
import { outline } from "../support/outline.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { sse, websocket } from "../support/transports.js";
import { range, unique, unknownId } from "../support/values.js";
import { Watcher } from "../support/watcher.js";

const mailboxMessages = 8;

overSetups("withdrawing", ["--mailbox-messages", mailboxMessages], (deployment) => {
  const mailOf = async (query) => outline(await (await deployment.connect(websocket, query)).rest());

  for (const kind of ["user", "topic"]) {
    /** A device's query, and a recipient that reaches it. */
    function newDevice() {
      const query = { user: unique("user"), topic: unique("topic") };
      return [query, kind === "user" ? { user: query.user } : { topic: `${query.topic}/below` }];
    }

    for (const transport of allTransports) {
      test(`${transport.name}: a device that was sent a ${kind}'s message gets a numbered event, until it acknowledges`, async () => {
        const [query, to] = newDevice();
        const first = await deployment.connect(transport, query);
        const id = await deployment.publish({ ...to, data: "offer" });
        assert.equal((await first.next()).seq, 1);
        assert.deepEqual(await deployment.withdraw(id, to), { withdrawn: true });
        const event = { seq: 2, event: "withdrawn", message_id: id };
        assert.deepEqual(await first.next(), event);

        const second = await deployment.connect(transport, { ...query, seq: 1 });
        assert.deepEqual(await second.rest(), [event]);
        await second.ack(event.seq);
        assert.deepEqual(await mailOf(query), []);
      });
    }

    for (const seq of [0, 1]) {
      test(`a device that left after it was sent a ${kind}'s message hears of it first, on returning at ${seq}`, async () => {
        const [query, to] = newDevice();
        const stream = await deployment.connect(sse, query);
        const id = await deployment.publish({ ...to, priority: "low", data: "offer" });
        await stream.next();
        await stream.disconnect();
        await deployment.publish({ ...to, priority: "high", data: "urgent" });
        await deployment.withdraw(id, to);
        assert.deepEqual(await mailOf({ ...query, seq }), [{ withdrawn: id }, "urgent"]);
      });
    }

    test(`a device that was never sent a ${kind}'s message gets neither it, an event nor a gap`, async () => {
      const [query, to] = newDevice();
      await deployment.register(query);
      const ids = await deployment.publish(["before", "offer", "after"].map((data) => ({ ...to, data })));
      await deployment.withdraw(ids[1], to);
      assert.deepEqual(await mailOf(query), ["before", "after"]);
    });

    test(`a device that has acknowledged a ${kind}'s message is not told`, async () => {
      const [query, to] = newDevice();
      const phone = await deployment.connect(websocket, { ...query, device: "phone" });
      const tablet = await deployment.connect(websocket, { ...query, device: "tablet" });
      const id = await deployment.publish({ ...to, data: "offer" });
      await tablet.next();
      await phone.ack((await phone.next()).seq);
      await deployment.withdraw(id, to);
      assert.deepEqual(outline([await tablet.next()]), [{ withdrawn: id }]);
      assert.deepEqual(await phone.rest(), []);
    });

    test(`withdrawing a ${kind}'s message again is a 200 at any gateway, and tells no one twice`, async () => {
      const [query, to] = newDevice();
      const stream = await deployment.connect(websocket, query);
      const id = await deployment.publish({ ...to, data: "offer" });
      await stream.next();
      for (const client of [...deployment.clients, ...deployment.clients])
        assert.deepEqual(await client.withdraw(id, to), { withdrawn: true });
      assert.deepEqual(outline(await stream.rest()), [{ withdrawn: id }]);
    });

    test(`a retried publish does not bring a ${kind}'s message back`, async () => {
      const [query, to] = newDevice();
      await deployment.register(query);
      const message = { ...to, data: "offer", idempotency_key: "k" };
      const id = await deployment.publish(message);
      await deployment.withdraw(id, to);
      assert.equal(await deployment.publish(message), id);
      assert.deepEqual(await mailOf(query), []);
    });

    test(`a ${kind}'s message with receipt is reported as withdrawn`, async () => {
      const [query, to] = newDevice();
      const watcher = await Watcher.on(deployment, "$events/withdrawn");
      const stream = await deployment.connect(websocket, query);
      const id = await deployment.publish({ ...to, type: "offer", data: 1, receipt: true });
      await stream.next();
      await deployment.withdraw(id, to);
      const { type, data } = await watcher.next(query.user);
      assert.equal(type, "withdrawn");
      assert.deepEqual(data, { message_id: id, type: "offer", user: query.user, device: "default", app: "default" });
    });
  }

  test("a topic's message goes from every subscriber, at whatever depth it holds the topic", async () => {
    const root = unique("topic");
    const topic = `${root}/a/b`;
    const queries = [root, `${root}/a`, topic].map((held) => ({ user: unique("user"), topic: held }));
    const streams = await Promise.all(queries.map((query) => deployment.connect(websocket, query)));
    for (const query of queries) await deployment.register({ ...query, device: "away" });
    const id = await deployment.publish({ topic, data: "offer" });
    for (const stream of streams) await stream.next();
    await deployment.withdraw(id, { topic });
    for (const stream of streams) assert.deepEqual(outline(await stream.rest()), [{ withdrawn: id }]);
    for (const query of queries) assert.deepEqual(await mailOf({ ...query, device: "away" }), []);
  });

  test("a message for several users goes only from the one who is named", async () => {
    const [alice, bob] = [unique("user"), unique("user")];
    const id = await deployment.publish({ users: [alice, bob], data: "offer" });
    await deployment.withdraw(id, { user: alice });
    assert.deepEqual([await mailOf({ user: alice }), await mailOf({ user: bob })], [[], ["offer"]]);
  });

  test("the event outlives the TTL of a user's message", async () => {
    const user = unique("user");
    const stream = await deployment.connect(websocket, { user });
    const [id, witness] = await deployment.publish(range(2).map((data) => ({ user, data, ttl: 3 })));
    await stream.take(2);
    stream.close();
    await deployment.withdraw(id, { user });
    await untilStates(deployment, witness, user, { default: "expired" });
    assert.deepEqual(await mailOf({ user }), [{ withdrawn: id }]);
  });

  test("the event comes after a gap", async () => {
    const user = unique("user");
    const stream = await deployment.connect(websocket, { user });
    const id = await deployment.publish({ user, priority: "high", data: "offer" });
    await stream.next();
    await stream.disconnect();
    await deployment.withdraw(id, { user });
    await deployment.publish(range(2 * mailboxMessages).map((data) => ({ user, data })));
    const returned = await deployment.connect(websocket, { user });
    assert.deepEqual(outline(await returned.take(2)), ["overflow", { withdrawn: id }]);
  });

  test("more unacknowledged events than a mailbox holds become a gap", async () => {
    const user = unique("user");
    const stream = await deployment.connect(websocket, { user });
    for (const data of range(mailboxMessages + 2)) {
      const id = await deployment.publish({ user, data });
      while ((await stream.next()).id !== id);
      await deployment.withdraw(id, { user });
    }
    const [gap, ...others] = await mailOf({ user });
    assert.equal(gap, "overflow");
    assert.ok(others.length <= mailboxMessages && others.every((each) => each.withdrawn), JSON.stringify(others));
  });

  test("an id that is unknown, malformed or another recipient's is a 404, and withdraws nothing", async () => {
    const [user, topic] = [unique("user"), unique("topic")];
    await deployment.register({ user, topic });
    const [own, shared] = await deployment.publish([
      { user, data: "own" },
      { topic: `${topic}/a`, data: "shared" },
    ]);
    for (const [id, to] of wrongPairs({ user, topic, own, shared })) {
      const { code } = assertError(await deployment.tryWithdraw(id, to), 404, /message/);
      assert.equal(code, "unknown_message", JSON.stringify(to));
    }
    assert.deepEqual(await mailOf({ user }), ["own", "shared"]);
  });

  test("it needs just one of user and topic", async () => {
    for (const to of [{}, { user: "alice", topic: "news" }])
      assert.equal(
        assertError(await deployment.tryWithdraw(unknownId, to), 400, /user.*topic/).code,
        "invalid_recipient",
      );
  });
});
