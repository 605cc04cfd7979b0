import assert from "node:assert/strict";
import { assertError } from "../support/http.js";
import { untilMetrics } from "../support/metrics.js";
import { verdictOn } from "../support/revocations.js";
import { test } from "../support/scope.js";
import { signedIn } from "../support/tokens.js";
import { sse } from "../support/transports.js";
import { serveRestartable } from "./restartable.js";

const user = "alice";

for (const ending of ["stop", "kill"]) {
  test(`${ending}: revocations hold, of a user and of one token`, async () => {
    const { client, anonymous, restart } = await serveRestartable(ending);
    const { issued_before } = await client.revoke(user);
    await client.revoke("bob", { jti: "stolen" });
    await restart();
    for (const [query, verdict] of [
      [signedIn(user), "401 token_revoked"],
      [signedIn(user, { iat: issued_before - 1 }), "401 token_revoked"],
      [signedIn(user, { iat: issued_before }), "admitted"],
      [signedIn("bob", { jti: "stolen" }), "401 token_revoked"],
      [signedIn("bob", { jti: "other" }), "admitted"],
    ]) {
      assert.equal(await verdictOn(anonymous, query), verdict);
    }
    await untilMetrics(client, { ramen_revocations: 2 });
  });

  test(`${ending}: a grant holds from when it was made, also for a user with no device`, async () => {
    const { client, anonymous, restart, mailOf } = await serveRestartable(ending);
    await client.register({ user: "always", topic: "order" });
    await client.register({ user });
    await client.publish({ topic: "order", data: "before" });
    await client.grants("PUT", user, "order");
    await client.publish({ topic: "order", data: "during" });
    await client.grants("PUT", "bob", "chat/room");
    await restart();
    await client.publish({ topic: "order", data: "restarted" });
    assert.deepEqual(await client.grants("GET", user), ["order"]);
    assert.deepEqual(await mailOf({ user }), ["during", "restarted"]);

    const stream = await anonymous.connect(sse, signedIn("bob"));
    const member = await anonymous.join("room", signedIn("bob"));
    const message = await client.post("room", "john", "hello");
    assert.deepEqual([(await stream.next()).data, await member.next()], [message, { message }]);
  });

  test(`${ending}: a grant that was taken back stays so, with what it had queued`, async () => {
    const { client, restart, mailOf } = await serveRestartable(ending);
    await client.register({ user: "always", topic: "order" });
    await client.register({ user, topic: "order/5" });
    await client.grants("PUT", user, "order");
    await client.publish({ topic: "order/5", data: "queued" });
    await client.grants("DELETE", user, "order");
    await restart();
    await client.publish({ topic: "order/5", data: "restarted" });
    assert.deepEqual(await client.grants("GET", user), []);
    assert.deepEqual(await mailOf({ user }), []);
    assert.deepEqual(await mailOf({ user: "always" }), ["queued", "restarted"]);
  });

  test(`${ending}: a message is still kept for the person, though its device has signed out, until one acknowledges`, async () => {
    const { client, restart, mailOf } = await serveRestartable(ending);
    const stream = await client.connect(sse, { user, device: "closed" });
    // The ack of a message with a fallback is stored before it is answered.
    await client.publish({ user, data: "acked", ttl: "2h", fallback_after: "1h" });
    await client.publish({ user, data: "kept", ttl: "3d" });
    await stream.take(2);
    await stream.ack(1);
    await client.signOut(stream.identity);
    await restart();
    assert.deepEqual((await client.devices(user)).devices, []);
    assert.deepEqual(await mailOf({ user, device: "next" }), ["kept"]);
  });

  test(`${ending}: an erased user stays erased, and another keeps the message that they shared`, async () => {
    const { client, restart, mailOf } = await serveRestartable(ending);
    for (const name of [user, "bob"]) await client.register({ user: name, topic: "news" });
    await client.grants("PUT", user, "order");
    const [shared, replaced] = await client.publish([
      { users: [user, "bob"], data: "both" },
      ...["replaced", "pending"].map((data) => ({ user, data, dedup: "k" })),
      { topic: "news", data: "all" },
    ]);
    await client.erase(user);
    await restart();
    assert.deepEqual(await client.devices(user), { waiting: 0, devices: [] });
    assert.deepEqual(await client.grants("GET", user), []);
    for (const id of [shared, replaced]) assertError(await client.tryFate(id, { user }), 404);
    assert.deepEqual([await mailOf({ user }), await mailOf({ user: "bob" })], [[], ["both", "all"]]);
  });
}
