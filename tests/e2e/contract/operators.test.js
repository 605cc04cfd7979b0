import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { assertError } from "../support/http.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { isoTime, pluck, range, unique } from "../support/values.js";
import { untilClock, untilEqual } from "../support/wait.js";

function assertSince(text, earliest) {
  assert.match(text, isoTime);
  const time = Date.parse(text);
  assert.ok(earliest - 1000 <= time && time <= Date.now() + 1000, `${text} is not within the test`);
}

overSetups("operator routes", [], (deployment) => {
  test("a user with no device has only what waits", async () => {
    const user = unique("김/철수 ?");
    assert.deepEqual(await deployment.devices(user), { waiting: 0, devices: [] });
    await deployment.publish([
      { user, data: 1 },
      { user, data: 2 },
    ]);
    assert.deepEqual(await deployment.devices(user), { waiting: 2, devices: [] });
  });

  test("a device's entry follows its connection, mailbox and acks", async () => {
    const start = Date.now();
    const identity = { user: unique("user"), device: "phone", app: "rider" };
    const stream = await deployment.connect(websocket, { ...identity, platform: "ios", topic: ["b", "a"] });
    await deployment.publish(range(3).map((data) => ({ user: identity.user, data })));
    await stream.take(3);
    const { id, context, online, last_seen, last_ack, pending, topics } = await deployment.device(identity);
    assert.deepEqual([context.platform, online, last_ack, pending, topics], ["ios", true, null, 3, ["a", "b"]]);
    assertSince(last_seen, start);

    await stream.ack(2);
    await stream.disconnect();
    const later = await deployment.device(identity);
    assert.deepEqual([later.id, later.online, later.pending], [id, false, 1]);
    assertSince(later.last_ack, start);
  });

  test("messages shows the mailbox and what left it unacknowledged", async () => {
    const start = Date.now();
    const [user, topic] = [unique("user"), unique("topic")];
    const stream = await deployment.connect(websocket, { user, topic });
    const [, replaced, sent] = await deployment.publish([
      { user, type: "acked", data: 1 },
      { user, type: "eta", dedup: true, data: 2 },
      { user, type: "fare", data: 3 },
    ]);
    await stream.take(3);
    await stream.ack(1);
    await stream.disconnect();
    const unsent = await deployment.publish({ user, type: "eta", dedup: true, data: 4 });
    const onTopic = await deployment.publish({ topic: `${topic}/a`, priority: "high", ttl: 90, data: 5 });

    const { pending, undelivered } = await deployment.mailbox({ user });
    for (const record of [...pending, ...undelivered]) {
      assertSince(record.time, start);
      if (record.expires_at) record.ttl = Math.round((Date.parse(record.expires_at) - Date.parse(record.time)) / 1000);
      delete record.time;
      delete record.expires_at;
    }
    assert.deepEqual(pending, [
      { id: onTopic, type: null, topic: `${topic}/a`, sent: false, priority: "high", ttl: 90 },
      { id: sent, type: "fare", topic: null, sent: true, priority: "medium", ttl: 300 },
      { id: unsent, type: "eta", topic: null, sent: false, priority: "medium", ttl: 300 },
    ]);
    assert.deepEqual(undelivered, [{ id: replaced, type: "eta", topic: null, sent: true, reason: "replaced" }]);
  });

  test("a long topic is cut short in a record", async () => {
    const [user, topic] = [unique("user"), `${unique("topic")}/${"가".repeat(80)}`];
    await deployment.register({ user, topic });
    await deployment.publish({ topic, data: 1 });
    const [{ topic: shown }] = (await deployment.mailbox({ user })).pending;
    assert.ok(shown.endsWith("가…") && topic.startsWith(shown.slice(0, -1)), shown);
    assert.ok(Buffer.byteLength(shown.slice(0, -1)) <= 128, shown);
  });

  for (const [kind, isOnline] of [["user", true], ["user", false], ["topic", true], ["topic", false]]) {
    test(`routine replacements do not hide the loss of a ${kind}'s message, ${isOnline ? "online" : "offline"}`, async () => {
      const names = { user: unique("user"), topic: unique("topic") };
      const [{ user }, recipient] = [names, { [kind]: names[kind] }];
      const stream = await deployment.connect(websocket, names);
      if (!isOnline) await stream.disconnect();
      const lost = await deployment.publish({ ...recipient, data: 1, ttl: 1 });
      await untilClock(Date.now() + 1000);
      if (isOnline) await deployment.mailbox({ user });
      const ids = [];
      for (let i = 0; i < 4; i++) ids.push(...(await deployment.publish(range(50).map((data) => ({ ...recipient, data, dedup: "k" })))));
      await untilEqual("the newest to be pending", async () => pluck((await deployment.mailbox({ user })).pending, "id"), ids.slice(-1));
      const { undelivered } = await deployment.mailbox({ user });
      const losses = undelivered.filter(({ reason }) => reason !== "replaced");
      assert.deepEqual(losses.map(({ id, reason, topic }) => [id, reason, topic]), [[lost, "expired", recipient.topic ?? null]]);
      assert.equal(undelivered.length, 32);
    });
  }

  test("last_seen moves only with what the device does", async () => {
    const identity = { user: unique("user"), device: "phone" };
    const lastSeen = async () => (await deployment.device(identity)).last_seen;
    const afterAMoment = async (act) => {
      await untilClock(Date.now() + 2);
      await act();
      return lastSeen();
    };
    await deployment.subscriptions("PUT", identity, "a");
    assert.equal(await lastSeen(), null);

    const stream = await deployment.connect(websocket, identity);
    await stream.rest();
    const connected = await lastSeen();
    assert.equal((await deployment.device(identity)).offline_since, null);
    assert.equal(await afterAMoment(() => deployment.subscriptions("PUT", identity, "b")), connected);
    const message = { user: identity.user, data: 1 };
    assert.equal(await afterAMoment(() => deployment.publish(message)), connected);
    const { seq } = await stream.next();
    const acked = await afterAMoment(() => deployment.ack(identity, seq));
    assert.ok(acked > connected);
    const closed = await afterAMoment(() => stream.disconnect());
    assert.ok(closed > acked);
    assert.equal((await deployment.device(identity)).offline_since, closed);
    assert.equal(await afterAMoment(() => deployment.subscriptions("DELETE", identity, "b")), closed);
  });

  test("undelivered keeps the last 32", async () => {
    const user = unique("user");
    await deployment.register({ user });
    const ids = await deployment.publish(range(100).map((data) => ({ user, data, dedup: "k" })));
    const { undelivered } = await deployment.mailbox({ user });
    assert.deepEqual(pluck(undelivered, "id").sort(), ids.slice(-33, -1).sort());
  });

  test("an unknown device is a 404", async () => {
    const user = unique("user");
    await deployment.register({ user });
    const { id } = await deployment.device({ user });
    for (const path of [`/ramen/users/${user}/devices/0000000000000000`, `/ramen/users/someone-else/devices/${id}`]) {
      assertError(await deployment.get(`${path}/messages`), 404, /device/);
      assertError(await deployment.request("DELETE", path), 404, /device/);
    }
  });

  for (const transport of allTransports) {
    test(`${transport.name}: looking disturbs neither the mailbox nor the connection`, async () => {
      const user = unique("user");
      await deployment.register({ user });
      const first = await deployment.publish({ user, data: 1 });
      assert.deepEqual(pluck((await deployment.mailbox({ user })).pending, "sent"), [false]);
      const stream = await deployment.connect(transport, { user });
      await deployment.mailbox({ user });
      assert.deepEqual(await stream.rest(), [{ seq: 1, id: first, data: 1 }]);
    });

    test(`${transport.name}: DELETE revokes the connection, and forgets the mailbox and subscriptions`, async () => {
      const [user, topic] = [unique("user"), unique("topic")];
      await deployment.register({ user, device: "kept" });
      const stream = await deployment.connect(transport, { user, topic });
      await deployment.publish({ topic, data: "forgotten" });
      await stream.next();
      assert.deepEqual(await deployment.forget({ user }), { deleted: true });
      assert.deepEqual(await stream.take(2), [{ event: "bye", reason: "revoked", reconnect: false }, { event: "end" }]);
      assert.deepEqual(pluck((await deployment.devices(user)).devices, "device"), ["kept"]);
      await deployment.publish({ topic, data: "unheard" });
      assert.deepEqual(await (await deployment.connect(transport, { user })).rest(), []);
    });
  }
});
