import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { pluck, unique } from "../support/values.js";
import { until } from "../support/wait.js";

const namesOf = async (deployment, user) => pluck((await deployment.devices(user)).devices, "device").sort();

overSetups("too many devices", ["--max-user-devices", 3], (deployment) => {
  test("an ephemeral device makes way first, then the one longest unseen", async () => {
    const user = unique("user");
    for (const device of ["a", "b"]) await deployment.register({ user, device });
    await deployment.register({ user, device: "tab", ephemeral: 1 });
    await deployment.register({ user, device: "c" });
    assert.deepEqual(await namesOf(deployment, user), ["a", "b", "c"]);
    await deployment.register({ user, device: "a" });
    await deployment.register({ user, device: "d" });
    assert.deepEqual(await namesOf(deployment, user), ["a", "c", "d"]);
  });

  for (const transport of allTransports) {
    test(`${transport.name}: a connected device makes way only when all are connected, and is revoked`, async () => {
      const user = unique("user");
      const tab = await deployment.connect(transport, { user, device: "tab", ephemeral: 1 });
      for (const device of ["a", "b", "c"]) await deployment.register({ user, device });
      assert.deepEqual(await namesOf(deployment, user), ["b", "c", "tab"]);
      assert.deepEqual(await tab.rest(), []);
      for (const device of ["d", "e", "f"]) await deployment.connect(websocket, { user, device });
      assert.deepEqual(await tab.next(), { event: "bye", reason: "revoked", reconnect: false });
    });
  }
});

for (const [flag, forgotten, kept] of [
  ["--ephemeral-ttl", "tab", "phone"],
  ["--device-ttl", "phone", "tab"],
]) {
  overSetups(flag, [flag, "100ms"], (deployment) => {
    test(`an unseen ${forgotten} is forgotten; a ${kept}, and any that is connected, is not`, async () => {
      const user = unique("user");
      const queries = { phone: { user, device: "phone" }, tab: { user, device: "tab", ephemeral: 1 } };
      await deployment.connect(websocket, { ...queries[forgotten], device: "connected" });
      await deployment.register(queries[kept]);
      const stream = await deployment.connect(websocket, queries[forgotten]);
      await stream.rest();
      await stream.disconnect();
      await until(`the ${forgotten} to be forgotten`, async () => !(await deployment.device(queries[forgotten])));
      assert.deepEqual(await namesOf(deployment, user), ["connected", kept]);
      const returned = await deployment.connect(websocket, { ...queries[forgotten], seq: 1 });
      assert.deepEqual(await returned.rest(), [{ seq: 2, event: "gap", reason: "reset" }]);
    });
  });
}
