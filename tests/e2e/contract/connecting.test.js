import assert from "node:assert/strict";
import { assertError, expectStatus } from "../support/http.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { overKeyedSetups } from "../support/setups.js";
import { bearer, jwtSecret, signedIn } from "../support/tokens.js";
import { transports, websocket } from "../support/transports.js";
import { pluck, unique } from "../support/values.js";
import { refusalOf } from "../support/websocket.js";

overKeyedSetups("changing single topics on connecting", ["--max-subscriptions", 3], (deployment, backend) => {
  for (const transport of transports) {
    test(`${transport.name}: the device's other topics stay, and a gained one brings what it retains`, async () => {
      const [user, kept, old, gained] = ["user", "kept", "old", "gained"].map(unique);
      await backend.register({ user, topic: [kept, old] });
      await backend.publish({ topic: gained, retain: true, data: "retained" });
      const stream = await backend.connect(transport, { user, epoch: "", subscribe: [gained, `${old}/a`], unsubscribe: [old, "not//a topic", ""] });
      assert.deepEqual((await stream.next()).topics, [gained, kept, `${old}/a`]);
      await backend.publish([kept, old, `${old}/a`].map((topic) => ({ topic, data: topic })));
      assert.deepEqual(pluck(await stream.rest(), "data"), ["retained", kept, `${old}/a`]);
    });

    test(`${transport.name}: a topic that is not allowed is left out, but not one beneath it that is`, async () => {
      const user = unique("user");
      await backend.grants("PUT", user, "orders");
      const subscribe = ["news", "news/local", "orders/5", "secret"];
      const stream = await deployment.connect(transport, { ...signedIn(user, { topics: ["news/local"] }), epoch: "", subscribe });
      assert.deepEqual((await stream.next()).topics, ["news/local", "orders/5"]);
      await backend.publish(["secret", "news", "news/local"].map((topic) => ({ topic, data: topic })));
      assert.deepEqual(pluck(await stream.rest(backend), "data"), ["news/local"]);
    });

    test(`${transport.name}: hello gives the gateway's time to a stream with a token`, async () => {
      const before = Date.now();
      const { now_ms: now } = await (await deployment.connect(transport, { ...signedIn(unique("user")), epoch: "" })).next();
      assert.ok(before <= now && now <= Date.now(), `${now}`);
    });
  }

  test("a pattern, a topic without presence or too many are refused, and change nothing", async () => {
    const user = unique("user");
    await backend.register({ user, topic: ["a", "b"] });
    const cases = [["a/*", "invalid_topic"], ["", "invalid_topic"], ["$presence/a", "invalid_topic"], [["c", "d"], "too_many_subscriptions"]];
    for (const [subscribe, code] of cases) assert.equal(assertError(await refusalOf(backend.connect(websocket, { user, subscribe })), 400).code, code);
    assert.deepEqual(await backend.subscriptions("GET", { user }), ["a", "b"]);
  });
});

test("a backend publishes as a client only with the scope users, and a token only as itself", async () => {
  const [narrow, wide] = ["only-publish-0123456789", "also-users-0123456789"];
  const { client } = await serve(["--api-key", `${narrow} publish`, "--api-key", `${wide} publish users`, "--jwt-secret", jwtSecret]);
  const publish = (credential, as, fields) =>
    client.with(bearer(credential)).request("POST", "/ramen/publish", { query: { as }, body: { topic: "news", data: 1, ...fields } });
  const stream = await client.with(bearer(wide)).connect(websocket, { user: "reader", topic: "news" });
  assert.equal(assertError(await publish(narrow, "alice"), 403).code, "scope_required");
  assert.equal(assertError(await publish(wide, "alice", { priority: "high" }), 403).code, "field_forbidden");
  assert.equal(assertError(await publish(wide, ""), 400).code, "invalid_as");
  expectStatus(await publish(wide, "alice"), 202);
  expectStatus(await publish(signedIn("bob", { publish: ["news"] }).token, "alice"), 202);
  assert.deepEqual(pluck(await stream.take(2), "from"), ["alice", "bob"]);
});

test("an error frame has retry_ms only if the refusal will pass", async () => {
  const { client } = await serve(["--user-publish-rate", "1/h"]);
  const stream = await client.connect(websocket, { user: "alice" });
  assert.equal((await stream.publish({ topic: "a/", data: 1 })).retry_ms, undefined);
  assert.equal((await stream.publish({ topic: "a", data: 1 })).event, "published");
  const { code, retry_ms: retryMs } = await stream.publish({ topic: "a", data: 1 });
  assert.deepEqual([code, retryMs > 3_000_000], ["rate_limited", true]);
});
