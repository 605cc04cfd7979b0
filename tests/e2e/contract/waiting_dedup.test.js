import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { pluck, unique } from "../support/values.js";
import { until } from "../support/wait.js";

overSetups("dedup of a waiting message", [], (deployment) => {
  const dataFor = async (query, transport = websocket) => pluck(await (await deployment.connect(transport, query)).rest(), "data");

  for (const transport of allTransports) {
    test(`${transport.name}: it does not arrive after another device has acknowledged a newer one`, async () => {
      const user = unique("user");
      const tablet = { user, device: "tablet" };
      const phone = await deployment.connect(transport, { user, device: "phone" });
      await deployment.publish([
        { ...tablet, dedup: "order", data: "stale" },
        { ...tablet, dedup: "other", data: "another key" },
      ]);
      await deployment.publish({ user, dedup: "order", data: "newer" });
      await phone.ack((await phone.next()).seq);
      assert.deepEqual(await dataFor(tablet, transport), ["another key"]);
    });
  }

  test("it does not arrive after a newer one has expired", async () => {
    const user = unique("user");
    await deployment.publish({ user, dedup: "order", data: "stale" });
    await deployment.publish({ user, app: "shop", dedup: "order", ttl: 1, data: "newer" });
    await until("the expiry", async () => (await deployment.devices(user)).waiting < 2);
    assert.deepEqual(await dataFor({ user, app: "shop" }), []);
  });

  test("it arrives if the other is older, or was not for the device that claims it", async () => {
    const user = unique("user");
    await deployment.register({ user, device: "phone" });
    await deployment.publish({ user, device: "watch", dedup: "order", data: "waits elsewhere" });
    await deployment.publish({ user, dedup: "order", data: "older" });
    await deployment.publish({ user, device: "tablet", dedup: "order", data: "waiting" });
    await deployment.publish({ user, device: "phone", dedup: "order", data: "for the phone" });
    assert.deepEqual(await dataFor({ user, device: "tablet" }), ["waiting"]);
  });
});
