import assert from "node:assert/strict";
import { untilMetrics } from "../support/metrics.js";
import { test } from "../support/scope.js";
import { overKeyedSetups } from "../support/setups.js";
import { apiKey, bearer, makeToken, signedIn } from "../support/tokens.js";
import { sse, websocket } from "../support/transports.js";
import { range, unknownId } from "../support/values.js";
import { Watcher } from "../support/watcher.js";

overKeyedSetups("the metrics of users and messages", [], (deployment, backend) => {
  const gateways = () => deployment.clients.map((client) => client.with(bearer(apiKey)));

  test("each action that succeeds is counted once, and a refused one is not", async () => {
    const user = "alice";
    await backend.tryGrants("PUT", user, "a/*");
    await backend.tryRevoke(user, { jti: true });
    await backend.tryWithdraw(unknownId, { user });
    await backend.tryFate(unknownId, { user });
    await deployment.tryRenew(signedIn(user));

    for (const topic of ["a", "b", "c"]) await backend.grants("PUT", user, topic);
    await backend.grants("GET", user);
    await backend.grants("DELETE", user, "a");
    for (const transport of [sse, websocket]) {
      const stream = await deployment.connect(transport, { ...signedIn(user), device: transport.name });
      await stream.renew(makeToken({ sub: user }));
    }
    const id = await backend.publish({ user, data: 1 });
    await backend.withdraw(id, { user });
    await backend.fate(id, { user });
    await deployment.signOut({ ...signedIn(user), device: sse.name });
    for (const body of [{}, { jti: "a" }, { jti: "a" }]) await backend.revoke("bob", body);
    await backend.erase("bob");

    const counts = { grant: 3, ungrant: 1, renew: 2, withdraw: 1, lookup: 1, sign_out: 1, revoke: 3, erase: 1 };
    for (const [action, count] of Object.entries(counts))
      await untilMetrics(gateways(), { [`ramen_actions_total{action="${action}"}`]: count });
    await untilMetrics(gateways(), { 'ramen_messages_total{fate="withdrawn"}': 2 });
    for (const gateway of gateways()) await untilMetrics(gateway, { ramen_revocations: 2 });
    assert.equal((await backend.metric("ramen_fate_bytes")) > 0, deployment.gatewayCount === 1);
  });

  test("a fallback is counted once for each user", async () => {
    await Watcher.on(backend, "$events/unacked");
    await backend.publish({ users: range(3).map((i) => `user${i}`), data: 1, fallback_after: 1 });
    await untilMetrics(gateways(), { ramen_unacked_total: 3 });
  });
});
