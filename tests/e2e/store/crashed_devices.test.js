import assert from "node:assert/strict";
import { untilState } from "../support/fates.js";
import { Redis, serveOn } from "../support/redis.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { websocket } from "../support/transports.js";
import { until, untilClock } from "../support/wait.js";

const user = "alice";

/** Each gives a client, and a function that kills its gateway and gives a client of the one that takes over. */
const stores = {
  async "a file"() {
    const { gateway, client } = await serve();
    const crash = async () => {
      await gateway.kill();
      await gateway.restart();
      return client;
    };
    return { client, crash };
  },
  async Redis() {
    const redis = await Redis.start();
    const [{ gateway, client }, other] = [await serveOn(redis), await serveOn(redis)];
    return { client, crash: () => gateway.kill().then(() => other.client) };
  },
};

for (const [name, start] of Object.entries(stores)) {
  test(`on ${name}, operators are told no more than a crash has left known`, async () => {
    const { client, crash } = await start();
    await client.register({ user, device: "tablet" });
    await client.register({ user });
    const expiredEarlier = await client.publish({ user, data: 0, ttl: 1 });
    await untilState(client, expiredEarlier, user, "expired");
    const stream = await client.connect(websocket, { user });
    // It answers once the device is saved as connected.
    await stream.command({ subscribe: "a" });
    const before = await client.publish({ user, data: 1 });
    await stream.next();
    await untilClock(Date.now() + 2);
    const crashedAt = Date.now();
    const survivor = await crash();
    await until("the device to be offline", async () => (await survivor.device({ user })).online === false);
    await untilClock(Date.now() + 2);
    const after = await survivor.publish({ user, data: 2 });

    const { last_seen, offline_since } = await survivor.device({ user });
    assert.ok(Date.parse(last_seen) < crashedAt && Date.parse(offline_since) >= crashedAt);
    await survivor.subscriptions("PUT", { user, device: "default" }, "b");
    const claimOf = ({ sent, maybe_sent }) => (sent || maybe_sent ? "sent, or maybe" : "not sent");
    const expected = ["sent, or maybe", "not sent"];
    assert.deepEqual((await survivor.mailbox({ user })).pending.map(claimOf), expected);
    assert.deepEqual((await survivor.fate(before, { user })).devices.map(claimOf), expected);
    assert.deepEqual((await survivor.fate(after, { user })).devices.map(claimOf), ["not sent", "not sent"]);

    const expiredLater = await survivor.publish({ user, data: 3, ttl: 1 });
    await untilState(survivor, expiredLater, user, "expired");
    await (await survivor.connect(websocket, { user })).rest();
    assert.deepEqual((await survivor.mailbox({ user })).undelivered.map(claimOf), ["not sent", "not sent"]);
    for (const id of [expiredEarlier, expiredLater])
      assert.deepEqual((await survivor.fate(id, { user })).devices.map(claimOf), ["not sent", "not sent"]);
  });
}
