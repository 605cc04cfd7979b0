import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { assertError } from "../support/http.js";
import { verdictOn } from "../support/revocations.js";
import { test } from "../support/scope.js";
import { overKeyedSetups } from "../support/setups.js";
import { signedIn } from "../support/tokens.js";
import { websocket } from "../support/transports.js";
import { unique } from "../support/values.js";
import { refusalOf } from "../support/websocket.js";

const claims = { device: "phone", app: "rider" };

overKeyedSetups("the claims device and app", [], (deployment, backend) => {
  const namesOf = async (user) =>
    (await backend.devices(user)).devices.map(({ device, app }) => `${device} ${app}`).sort();

  function assertForbidden(answer, name) {
    assert.equal(assertError(answer, 403, new RegExp(name)).code, "device_forbidden");
  }

  for (const transport of allTransports) {
    test(`${transport.name}: they are the default for connecting, and any other value is refused`, async () => {
      const user = unique("user");
      const query = signedIn(user, claims);
      const id = await backend.publish({ user, ...claims, data: 1 });
      for (const given of [{}, claims])
        assert.equal((await (await deployment.connect(transport, { ...query, ...given })).next()).id, id);
      for (const name of ["device", "app"])
        assertForbidden(await refusalOf(deployment.connect(transport, { ...query, [name]: "default" })), name);
      assert.deepEqual(await namesOf(user), ["phone rider"]);
    });
  }

  test("they bind acks, subscriptions, renewal and signing out too", async () => {
    const user = unique("user");
    const query = signedIn(user, { ...claims, topics: ["news"] });
    await backend.connect(websocket, { user, device: "tablet", app: "rider" });
    const other = { ...query, device: "tablet" };
    assertForbidden(await deployment.get("/ramen/ack", { ...other, seq: 0 }), "device");
    for (const method of ["GET", "PUT", "DELETE"])
      assertForbidden(await deployment.trySubscriptions(method, other, "news"), "device");
    assertForbidden(await deployment.tryRenew(other), "device");
    assertForbidden(await deployment.trySignOut(other), "device");

    await deployment.subscriptions("PUT", query, "news");
    assert.deepEqual((await backend.device({ user, ...claims })).topics, ["news"]);
    await backend.publish({ topic: "news", data: 1 });
    assert.equal(await deployment.ack(query, 0), 1);
    assert.deepEqual(await deployment.signOut(query), { deleted: true });
    assert.deepEqual(await namesOf(user), ["tablet rider"]);
  });

  test("one of them leaves the other free", async () => {
    const user = unique("user");
    await deployment.connect(websocket, { ...signedIn(user, { app: "rider" }), device: "any" });
    await deployment.connect(websocket, { ...signedIn(user, { device: "phone" }), app: "any" });
    assert.deepEqual(await namesOf(user), ["any rider", "phone any"]);
  });

  test("one that is not a string makes the token invalid", async () => {
    for (const bad of [{ device: 7 }, { app: ["rider"] }])
      assert.equal(await verdictOn(deployment, signedIn("alice", bad)), "401 invalid_token");
  });
});
