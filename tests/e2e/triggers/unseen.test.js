import assert from "node:assert/strict";
import { Redis } from "../support/redis.js";
import { retain } from "../support/retained.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { websocket } from "../support/transports.js";
import { triggerFlags, untilOutcomes } from "../support/triggers.js";

for (const store of ["SQLite", "Redis"]) {
  test(`on ${store}, a rule sees neither what was retained before it nor what is volatile`, async () => {
    const flags = store === "Redis" ? ["--store", (await Redis.start()).url] : [];
    const { gateway, client } = await serve(flags);
    await retain(client, "trip", ["earlier"]);
    await gateway.restart([...flags, ...triggerFlags({ trip: { users: "alice" } })]);
    const stream = await client.connect(websocket, { user: "alice" });
    await client.publish({ topic: "trip", volatile: true, data: "volatile" });
    await retain(client, "trip", ["later"]);
    assert.equal((await stream.next()).data, "later");
    await untilOutcomes(client, "trip", { matched: 1, pushed: 1 });
  });
}
