import assert from "node:assert/strict";
import { assertError } from "../support/http.js";
import { outline } from "../support/outline.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { unique, unknownId } from "../support/values.js";

const [hour, day] = [3600, 86_400];

/** Publishes, and gives the seconds that the gateway says the message has. */
async function lifeOf(client, recipient, ttl) {
  const id = await client.publish({ ...recipient, ttl, data: ttl ?? null });
  const { published_at, expires_at } = await client.fate(id, recipient);
  return Math.round((Date.parse(expires_at) - Date.parse(published_at)) / 1000);
}

overSetups("a long ttl", [], (deployment) => {
  for (const kind of ["user", "topic"]) {
    test(`a ${kind}'s message may last for up to 7 days, and by default lasts 5 minutes`, async () => {
      const query = { user: unique("user"), topic: unique("topic") };
      await deployment.register(query);
      const cases = [
        ["31m", 31 * 60],
        ["2h", 2 * hour],
        ["3d", 3 * day],
        [7 * day, 7 * day],
        [null, 300],
      ];
      for (const [ttl, seconds] of cases) assert.equal(await lifeOf(deployment, { [kind]: query[kind] }, ttl), seconds);
      assert.deepEqual(
        outline(await (await deployment.connect(websocket, query)).rest()),
        cases.map(([ttl]) => ttl),
      );
    });
  }

  test("a longer one is refused with the limit", async () => {
    for (const ttl of [7 * day + 1, "8d"]) {
      const { code } = assertError(await deployment.tryPublish({ user: "alice", ttl, data: 1 }), 400, /604800/);
      assert.equal(code, "invalid_ttl");
    }
  });
});

overSetups("--max-ttl", ["--max-ttl", "1m"], (deployment) => {
  test("it bounds a ttl, the default, a fallback and a forward", async () => {
    const user = unique("user");
    for (const ttl of [60, undefined]) assert.equal(await lifeOf(deployment, { user }, ttl), 60);
    assertError(await deployment.tryPublish({ user, ttl: 61, data: 1 }), 400, /ttl.*60/);
    assertError(await deployment.tryPublish({ user, fallback_after: 90, data: 1 }), 400, /fallback_after/);
    const body = [{ id: unknownId, ttl_ms: 61_000, users: [user], data: 1 }];
    assertError(await deployment.request("POST", "/ramen/forward", { body }), 400, /ttl/);
  });
});
