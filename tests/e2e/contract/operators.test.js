import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { assertError } from "../support/http.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { isoTime, pluck, range, unique } from "../support/values.js";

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
    const user = unique("user");
    const stream = await deployment.connect(websocket, { user });
    const [, replaced, sent] = await deployment.publish([
      { user, type: "acked", data: 1 },
      { user, type: "eta", dedup: true, data: 2 },
      { user, type: "fare", data: 3 },
    ]);
    await stream.take(3);
    await stream.ack(1);
    await stream.disconnect();
    const unsent = await deployment.publish({ user, type: "eta", dedup: true, data: 4 });

    const { pending, undelivered } = await deployment.mailbox({ user });
    for (const record of [...pending, ...undelivered]) {
      assertSince(record.time, start);
      delete record.time;
    }
    assert.deepEqual(pending, [
      { id: sent, type: "fare", sent: true },
      { id: unsent, type: "eta", sent: false },
    ]);
    assert.deepEqual(undelivered, [{ id: replaced, type: "eta", sent: true, reason: "replaced" }]);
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
