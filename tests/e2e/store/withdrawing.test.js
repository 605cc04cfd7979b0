import assert from "node:assert/strict";
import { untilStates } from "../support/fates.js";
import { outline } from "../support/outline.js";
import { test } from "../support/scope.js";
import { sse } from "../support/transports.js";
import { serveRestartable } from "./restartable.js";

const user = "alice";

for (const ending of ["stop", "kill"]) {
  for (const [kind, to] of Object.entries({ user: { user }, topic: { topic: "offers/7" } })) {
    test(`${ending}: a ${kind}'s withdrawn message stays away, and a device that was sent it is still told`, async () => {
      const { client, restart, mailOf } = await serveRestartable(ending);
      await client.register({ user, device: "unsent", topic: "offers" });
      const streams = [];
      for (const device of ["left", "stayed"])
        streams.push(await client.connect(sse, { user, device, topic: "offers" }));
      const [id] = await client.publish(["offer", "other"].map((data) => ({ ...to, data })));
      for (const stream of streams) await stream.take(2);
      await streams[0].disconnect();
      await client.withdraw(id, to);
      await restart();

      assert.deepEqual(await client.withdraw(id, to), { withdrawn: true });
      assert.deepEqual(await mailOf({ user, device: "unsent" }), ["other"]);
      for (const { identity } of streams) assert.deepEqual(await mailOf(identity), [{ withdrawn: id }, "other"]);
      assert.deepEqual(await mailOf({ user, device: "new" }), kind === "user" ? ["other"] : []);
    });

    test(`${ending}: a ${kind}'s message that was sent before can be withdrawn afterwards`, async () => {
      const { client, restart, mailOf } = await serveRestartable(ending);
      const stream = await client.connect(sse, { user, topic: "offers" });
      const id = await client.publish({ ...to, data: "offer" });
      await stream.next();
      await restart();
      await client.withdraw(id, to);
      await restart();
      assert.deepEqual(await mailOf({ user }), [{ withdrawn: id }]);
    });
  }

  test(`${ending}: a message with once stays withdrawn after an answered ack, and another keeps its once`, async () => {
    const { client, restart, mailOf } = await serveRestartable(ending);
    await client.register({ user, device: "laptop" });
    const [phone, tablet] = await Promise.all(
      ["phone", "tablet"].map((device) => client.connect(sse, { user, device })),
    );
    const [first, second] = await client.publish(["first", "second"].map((data) => ({ user, data, once: true })));
    await Promise.all([phone.take(2), tablet.take(2)]);
    await phone.ack(1);
    await restart();

    await untilStates(client, first, user, { laptop: "withdrawn", phone: "acked", tablet: "withdrawn" });
    assert.deepEqual(await mailOf(tablet.identity), [{ withdrawn: first }, "second"]);
    const laptop = await client.connect(sse, { user, device: "laptop" });
    const events = await laptop.rest();
    assert.deepEqual(outline(events), ["second"]);
    await laptop.ack(events[0].seq);
    await untilStates(client, second, user, { laptop: "acked", phone: "withdrawn", tablet: "withdrawn" });
  });
}

test("stop: the event keeps its number, and stays away once it is acknowledged", async () => {
  const { client, restart, mailOf } = await serveRestartable("stop");
  const stream = await client.connect(sse, { user });
  await client.publish({ user, data: "offer" });
  await client.withdraw((await stream.next()).id, { user });
  const event = await stream.next();
  await restart();
  assert.deepEqual(await (await client.connect(sse, { user, seq: 1 })).next(), event);
  await client.ack({ user }, event.seq);
  await restart();
  assert.deepEqual(await mailOf({ user }), []);
});
