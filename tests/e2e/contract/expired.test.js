import assert from "node:assert/strict";
import { publishAged, untilLeft } from "../support/expiry.js";
import { allTransports } from "../support/grpc_stream.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { unique } from "../support/values.js";
import { until } from "../support/wait.js";

/** Long enough for a connected device to be sent the message first. */
const timeToSendMs = 2000;

overSetups("the gap expired", ["--mailbox-messages", 3], (deployment) => {
  async function mailOf(query, transport = websocket) {
    const stream = await deployment.connect(transport, query);
    return (await stream.rest()).map(({ reason, data }) => reason ?? data);
  }

  async function offlineUser(query) {
    const user = unique("user");
    await deployment.register({ user, ...query });
    return user;
  }

  for (const transport of allTransports) {
    test(`${transport.name}: messages with no ttl that expire unsent make one gap, ahead of the rest`, async () => {
      const user = await offlineUser();
      await deployment.publish({ user, data: "kept" });
      for (const priority of ["high", "low"]) await publishAged(deployment, { user, priority }, 50);
      await untilLeft(deployment, { user }, 1);
      const stream = await deployment.connect(transport, { user });
      const [gap, ...others] = await stream.rest();
      assert.deepEqual(gap, { seq: 1, event: "gap", reason: "expired" });
      assert.deepEqual(others.map(({ data }) => data), ["kept"]);
      assert.deepEqual(await mailOf({ user, seq: 2 }, transport), []);
    });
  }

  test("so does a topic's message, for its subscribers only", async () => {
    const topic = unique("topic");
    const [user, other] = [await offlineUser({ topic }), await offlineUser({ topic: unique("topic") })];
    await publishAged(deployment, { topic }, 50);
    await untilLeft(deployment, { user });
    assert.deepEqual([await mailOf({ user }), await mailOf({ user: other })], [["expired"], []]);
  });

  test("a ttl that the publisher gave makes no gap, and nor does a message that was replaced", async () => {
    const user = await offlineUser();
    await publishAged(deployment, { user, dedup: "key" }, timeToSendMs);
    await deployment.publish({ user, dedup: "key", ttl: 3, data: null });
    await publishAged(deployment, { user, ttl: undefined }, 50);
    await untilLeft(deployment, { user });
    assert.deepEqual(await mailOf({ user }), []);
  });

  test("one that was sent makes a gap only if the device comes back below its number", async () => {
    const user = unique("user");
    const streams = [];
    for (const device of ["saw", "missed", "stayed"]) streams.push(await deployment.connect(websocket, { user, device }));
    await publishAged(deployment, { user }, timeToSendMs);
    for (const stream of streams) assert.equal((await stream.next()).seq, 1);
    for (const stream of streams.slice(0, 2)) await stream.disconnect();
    for (const { identity } of streams) await untilLeft(deployment, identity);
    assert.deepEqual(await mailOf({ user, device: "saw", seq: 1 }), []);
    assert.deepEqual(await mailOf({ user, device: "missed" }), ["expired"]);
    assert.deepEqual(await streams[2].rest(), []);
  });

  for (const isSent of [false, true]) {
    test(`an overflow of what was ${isSent ? "sent" : "never sent"} outranks a later expiry`, async () => {
      const user = await offlineUser();
      const stream = isSent && (await deployment.connect(websocket, { user }));
      for (const data of [1, 2, 3, 4]) {
        await publishAged(deployment, { user, data }, timeToSendMs);
        if (stream) assert.equal((await stream.next()).data, data);
      }
      await untilLeft(deployment, { user });
      assert.deepEqual(await mailOf({ user }), ["overflow"]);
    });
  }

  test("one that expires while it waits for a first device makes no gap", async () => {
    const user = unique("user");
    await publishAged(deployment, { user }, 50);
    await until("the expiry", async () => (await deployment.devices(user)).waiting === 0);
    assert.deepEqual(await mailOf({ user }), []);
  });
});
