import assert from "node:assert/strict";
import { untilState } from "../support/fates.js";
import { allTransports } from "../support/grpc_stream.js";
import { assertError } from "../support/http.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { range, unique, uuidV7 } from "../support/values.js";
import { Watcher } from "../support/watcher.js";

/** Long enough for a test to act first. */
const secondsToAct = 3;

overSetups("fallback_after", ["--mailbox-messages", 64], (deployment) => {
  const watch = () => Watcher.on(deployment, "$events/unacked");

  test("with no ack by its time, one event carries the message, which stays queued and asks for an ack", async () => {
    const watcher = await watch();
    const users = ["offline", "silent", "unknown"].map(unique);
    for (const device of ["phone", "tablet"]) {
      await deployment.register({ user: users[0], device });
      await deployment.connect(websocket, { user: users[1], device });
    }
    const due = Date.now() + 1000;
    const id = await deployment.publish(
      `{"users":${JSON.stringify(users)},"type":"offer","data":{"fare":12.50},"fallback_after":"1s"}`,
    );
    const eventIds = new Set();
    for (const user of users) {
      const event = await watcher.next(user);
      assert.ok(Date.now() >= due - 100, "it came early");
      assert.deepEqual([event.topic, event.type], ["$events/unacked", "unacked"]);
      assert.deepEqual(event.data, { message_id: id, type: "offer", user, data: { fare: 12.5 } });
      assert.match(event.text, /12\.50/);
      assert.match(event.id, uuidV7);
      eventIds.add(event.id);
    }
    assert.equal(eventIds.size, users.length);
    for (const [i, user] of users.entries()) {
      const stream = await deployment.connect(allTransports[i % allTransports.length], { user, device: "phone" });
      assert.deepEqual(await stream.rest(), [{ seq: 1, id, type: "offer", ack: true, data: { fare: 12.5 } }]);
    }
    assert.deepEqual(await watcher.unackedWithin(1, users), [[], [], []]);
  });

  test("bytes come as data_base64, and a message that was dropped is reported all the same", async () => {
    const watcher = await watch();
    const [user, flooded] = [unique("user"), unique("user")];
    await deployment.register({ user: flooded });
    const [bytes, dropped] = await deployment.publish([
      { user, data_base64: "AP8=", fallback_after: 1 },
      { user: flooded, data: "offer", fallback_after: 1 },
      ...range(200).map((data) => ({ user: flooded, data })),
    ]);
    assert.deepEqual((await watcher.next(user)).data, { message_id: bytes, type: null, user, data_base64: "AP8=" });
    assert.deepEqual((await watcher.next(flooded)).data, {
      message_id: dropped,
      type: null,
      user: flooded,
      data: "offer",
    });
    await untilState(deployment, dropped, flooded, "dropped");
  });

  test("one device's ack, however it is given, suppresses it for that user alone", async () => {
    const watcher = await watch();
    const streams = [];
    for (const transport of [websocket, ...allTransports]) {
      const user = unique("user");
      await deployment.register({ user, device: "away" });
      streams.push(await deployment.connect(transport, { user }));
    }
    const users = [unique("silent"), ...streams.map(({ identity }) => identity.user)];
    const id = await deployment.publish({ users, data: "offer", fallback_after: secondsToAct });
    await Promise.all(
      streams.map(async (stream, i) => {
        const { seq } = await stream.next();
        await (i === 0 ? deployment.connect(websocket, { ...stream.identity, seq }) : stream.ack(seq));
      }),
    );
    assert.deepEqual(await watcher.unackedWithin(secondsToAct, users), [[id], ...streams.map(() => [])]);
  });

  test("a withdrawal, a replacement or an erasure suppresses it, but a repeated publish or a sign-out changes nothing", async () => {
    const watcher = await watch();
    const users = ["withdrawn", "replaced", "erased", "repeated", "signed-out"].map(unique);
    for (const user of users) await deployment.register({ user });
    const message = { data: "offer", dedup: "k", idempotency_key: "k", fallback_after: secondsToAct };
    const ids = await deployment.publish(users.map((user) => ({ user, ...message })));
    await Promise.all([
      deployment.withdraw(ids[0], { user: users[0] }),
      deployment.publish({ user: users[1], data: "newer", dedup: "k" }),
      deployment.erase(users[2]),
      deployment.publish({ user: users[3], ...message }),
      deployment.signOut({ user: users[4] }),
    ]);
    assert.deepEqual(await watcher.unackedWithin(secondsToAct, users), [[], [], [], [ids[3]], [ids[4]]]);
  });

  test("it is a time of a second or more that is shorter than the ttl, and is not for a topic", async () => {
    const user = unique("user");
    for (const fields of [
      ...[0, 0.5, -1, "soon", true].map((fallback_after) => ({ user, fallback_after })),
      { user, fallback_after: 30, ttl: 30 },
      { user, fallback_after: "2m", ttl: "1m" },
      { user, fallback_after: "5m" },
      { topic: "news", fallback_after: 20 },
    ]) {
      const { code } = assertError(await deployment.tryPublish({ ...fields, data: 1 }), 400, /fallback_after/);
      assert.equal(code, "invalid_fallback_after", JSON.stringify(fields));
    }
    for (const fields of [{ fallback_after: "299" }, { fallback_after: "2h", ttl: "1d" }, { fallback_after: null }])
      await deployment.publish({ user, ...fields, data: 1 });
  });
});
