import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { expectStatus } from "../support/http.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { pluck, unique } from "../support/values.js";
import { until } from "../support/wait.js";

/** The id of a message that was published so many milliseconds from now. */
function idAt(offsetMs) {
  const time = (Date.now() + offsetMs).toString(16).padStart(12, "0");
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`;
}

overSetups("dedup across regions", [], (deployment) => {
  const forward = async (user, offsetMs, data, more) => {
    const body = [{ id: idAt(offsetMs), users: [user], priority: "high", dedup: "offer", ttl_ms: 60_000, data, ...more }];
    expectStatus(await deployment.request("POST", "/ramen/forward", { body }), 202);
  };
  const dataFor = async (user, seq) => pluck(await (await deployment.connect(websocket, { user, seq })).rest(), "data");

  for (const isKnown of [true, false]) {
    test(`a late forward does not replace a newer message for ${isKnown ? "a device" : "no device yet"}`, async () => {
      const user = unique("user");
      if (isKnown) await deployment.register({ user });
      await deployment.publish({ user, dedup: "offer", data: "newer" });
      await forward(user, -10_000, "late", { type: "t".repeat(200), trail: "r1" });
      await forward(user, -10_000, "another key", { dedup: "other" });
      assert.deepEqual(await dataFor(user), ["another key", "newer"]);
    });
  }

  test("forwards from the same moment go by arrival, whatever the rest of their ids", async () => {
    const [user, start] = [unique("user"), idAt(0).slice(0, -1)];
    await forward(user, 0, "first", { id: `${start}f` });
    await forward(user, 0, "second", { id: `${start}0` });
    assert.deepEqual(await dataFor(user), ["second"]);
  });

  test("a late forward does not follow a newer one that has been acknowledged", async () => {
    const user = unique("user");
    const stream = await deployment.connect(websocket, { user });
    await deployment.publish({ user, dedup: "offer", data: "newer" });
    await stream.ack((await stream.next()).seq);
    await forward(user, -10_000, "late");
    assert.deepEqual(await stream.rest(), []);
    assert.deepEqual(pluck((await deployment.mailbox({ user })).undelivered, "reason"), ["replaced"]);
  });

  test("a newer forward replaces, and so does a message published here, whatever the other region's clock says", async () => {
    const [first, second] = [unique("user"), unique("user")];
    await deployment.publish({ user: first, dedup: "offer", data: "older" });
    await forward(first, 10_000, "forwarded");
    assert.deepEqual(await dataFor(first), ["forwarded"]);
    await forward(second, 10_000, "forwarded");
    await deployment.publish({ user: second, dedup: "offer", data: "local" });
    assert.deepEqual(await dataFor(second), ["local"]);
  });

  test("what waits is replaced by a message to a device that has only subscribed, even if that expires", async () => {
    const user = unique("user");
    await deployment.publish({ user, dedup: "offer", data: "stale" });
    await deployment.subscriptions("PUT", { user }, "news");
    await deployment.publish({ user, dedup: "offer", ttl: 1, data: "brief" });
    await until("it to expire", async () => (await deployment.device({ user })).pending === 0);
    assert.deepEqual(await dataFor(user), []);
  });
});
