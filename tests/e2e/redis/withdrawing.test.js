import assert from "node:assert/strict";
import { outline } from "../support/outline.js";
import { Redis, serveOn, untilReadiness } from "../support/redis.js";
import { Cable } from "../support/redis_cable.js";
import { test } from "../support/scope.js";
import { sse } from "../support/transports.js";

const user = "alice";
/** So that no routine look at a log can bring the news within a test's patience. */
const longLease = ["--redis-lease", "1h"];

for (const [kind, to] of Object.entries({ user: { user }, topic: { topic: "offers/7" } })) {
  /** A device that has been sent an offer by a gateway whose link can fail, and a client of another gateway. */
  async function offeredDevice() {
    const redis = await Redis.start();
    const cable = await Cable.to(redis);
    const [holder, { client }] = [await serveOn(cable, longLease), await serveOn(redis, longLease)];
    const stream = await holder.client.connect(sse, { user, topic: "offers" });
    const [id] = await client.publish(["offer", "other"].map((data) => ({ ...to, data })));
    await stream.take(2);
    return { cable, holder, client, stream, id };
  }

  for (const ending of ["stop", "kill"]) {
    for (const when of ["before", "after"]) {
      test(`${ending}: a device hears at another gateway of a ${kind}'s message that was withdrawn ${when} its own ended`, async () => {
        const { holder, client, stream, id } = await offeredDevice();
        if (when === "before") {
          await client.withdraw(id, to);
          assert.equal((await stream.next()).message_id, id);
        }
        await holder.gateway[ending]();
        if (when === "after") await client.withdraw(id, to);
        assert.deepEqual(outline(await (await client.connect(sse, { user })).rest()), [{ withdrawn: id }, "other"]);
      });
    }
  }

  test(`a gateway that was cut off tells its device of a ${kind}'s message that was withdrawn meanwhile`, async () => {
    const { cable, holder, client, stream, id } = await offeredDevice();
    cable.losing = true;
    await client.withdraw(id, to);
    cable.losing = false;
    cable.cut();
    await untilReadiness(holder.client, 200);
    let event = await stream.next();
    // The other gateway may have taken the device from one that was silent.
    if (event.reconnect) event = await (await holder.client.connect(sse, { user, seq: 2 })).next();
    assert.deepEqual(outline([event]), [{ withdrawn: id }]);
  });

  test(`a ${kind}'s message can be withdrawn from a full Redis`, async () => {
    const redis = await Redis.start();
    const { client } = await serveOn(redis);
    await client.register({ user, topic: "offers" });
    const [id] = await client.publish(["offer", "other"].map((data) => ({ ...to, data })));
    await redis.command("CONFIG", "SET", "maxmemory", 1);
    await untilReadiness(client, 503);
    await client.withdraw(id, to);
    await redis.command("CONFIG", "SET", "maxmemory", 0);
    await untilReadiness(client, 200);
    assert.equal((await (await client.connect(sse, { user })).next()).data, "other");
  });
}
