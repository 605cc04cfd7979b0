import assert from "node:assert/strict";
import { storeOf } from "../store/store_files.js";
import { untilStates } from "../support/fates.js";
import { runGateway } from "../support/gateway.js";
import { outline } from "../support/outline.js";
import { Redis, serveOn } from "../support/redis.js";
import { verdictOn } from "../support/revocations.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer, keyFlags, signedIn } from "../support/tokens.js";
import { sse } from "../support/transports.js";
import { Watcher } from "../support/watcher.js";

const user = "alice";

/** Long enough for a test to act first. */
const secondsToAct = 3;

/** A backend of a single node, and a move to Redis that ends the node and gives the clients there. */
async function serveMovable(ending) {
  const single = await serve(["--threads", 2, ...keyFlags]);
  async function move() {
    await single.gateway[ending]();
    const redis = await Redis.start();
    const { code, stderr } = await runGateway(["migrate", "--from", storeOf(single.gateway), "--to", redis.url]);
    assert.equal(code, 0, stderr);
    const { client } = await serveOn(redis, keyFlags);
    const backend = client.with(bearer(apiKey));
    const mailOf = async (query) => outline(await (await backend.connect(sse, query)).rest());
    return { client, backend, mailOf };
  }
  return { old: single.client.with(bearer(apiKey)), move };
}

for (const ending of ["stop", "kill"]) {
  test(`${ending}: migrate carries grants, with what they queued, and revocations`, async () => {
    const { old, move } = await serveMovable(ending);
    await old.register({ user, topic: "own" });
    await old.grants("PUT", user, "order");
    await old.grants("PUT", "deviceless", "chat/room");
    await old.publish({ topic: "order/5", data: "queued" });
    const { issued_before } = await old.revoke("fired");
    await old.revoke("robbed", { jti: "stolen" });

    const { client, backend, mailOf } = await move();
    await backend.publish({ topic: "order/5", data: "moved" });
    const { topics, granted } = await backend.device({ user });
    assert.deepEqual([topics, granted], [["own"], ["order"]]);
    assert.deepEqual(await mailOf({ user }), ["queued", "moved"]);
    assert.deepEqual(await client.history("room", signedIn("deviceless")), []);
    for (const query of [signedIn("fired", { iat: issued_before - 1 }), signedIn("robbed", { jti: "stolen" })])
      assert.equal(await verdictOn(client, query), "401 token_revoked");
    for (const query of [signedIn("fired", { iat: issued_before }), signedIn("robbed")])
      assert.equal(await verdictOn(client, query), "admitted");
  });

  test(`${ending}: migrate carries withdrawals, once, and what is kept for the person`, async () => {
    const { old, move } = await serveMovable(ending);
    await old.register({ user, device: "unsent", topic: "offers" });
    const stream = await old.connect(sse, { user, device: "sent", topic: "offers" });
    const [own, shared, offer, late] = await old.publish([
      { user, data: "own" },
      { topic: "offers", data: "shared" },
      { user, data: "offer", once: true, ttl: "3d" },
      { topic: "offers", data: "late" },
    ]);
    await stream.take(4);
    await old.withdraw(own, { user });
    await old.withdraw(shared, { topic: "offers" });

    const { backend, mailOf } = await move();
    await backend.withdraw(late, { topic: "offers" });
    const mail = await mailOf(stream.identity);
    assert.equal(mail.pop(), "offer");
    assert.deepEqual(new Set(mail), new Set([own, shared, late].map((withdrawn) => ({ withdrawn }))));
    assert.deepEqual(await mailOf({ user, device: "unsent" }), ["offer"]);
    const tab = await backend.connect(sse, { user, device: "tab" });
    assert.deepEqual(await tab.rest(), [{ seq: 1, id: offer, ack: true, data: "offer" }]);
    await tab.ack(1);
    await untilStates(backend, offer, user, { sent: "withdrawn", tab: "acked", unsent: "withdrawn" });
  });

  test(`${ending}: migrate carries the fallbacks that are pending, and no others`, async () => {
    const { old, move } = await serveMovable(ending);
    const watcher = await Watcher.on(old, "$events/unacked");
    const users = ["offline", "unknown", "acked"];
    for (const name of ["offline", "acked"]) await old.register({ user: name, device: "away" });
    const stream = await old.connect(sse, { user: "acked" });
    const id = await old.publish({ users, data: "fare", fallback_after: secondsToAct });
    await stream.ack((await stream.next()).seq);

    watcher.rewind((await move()).backend);
    assert.deepEqual((await watcher.next("offline")).data, {
      message_id: id,
      type: null,
      user: "offline",
      data: "fare",
    });
    assert.deepEqual(await watcher.unackedWithin(1, users), [[], [id], []]);
  });
}
