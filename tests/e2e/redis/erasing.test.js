import assert from "node:assert/strict";
import { Churn, leaksIn, markerOf, seed } from "../support/churn.js";
import { Redis, serveOn } from "../support/redis.js";
import { RedisCluster } from "../support/redis_cluster.js";
import { revokedEnding } from "../support/revocations.js";
import { test } from "../support/scope.js";
import { websocket } from "../support/transports.js";

/** Every key with all that it holds, by name. */
async function contentsOf(redis) {
  const contents = [];
  for (const node of redis.nodes ?? [redis])
    for (const key of await node.keys()) contents.push([key, `${key} ${await node.dump(key)}`]);
  return contents;
}

/** The keys that have something of a user's, each with what it has. */
function tracesIn(contents, user) {
  return Object.fromEntries(
    contents.map(([key, text]) => [key, leaksIn(text, user)]).filter(([, leaks]) => leaks.length > 0),
  );
}

for (const [name, start] of [
  ["one Redis", () => Redis.start()],
  ["a cluster", () => RedisCluster.start({ replicas: false })],
]) {
  test(`${name}: no key has anything of an erased user's, and others' mail is whole (seed ${seed})`, async () => {
    const redis = await start();
    const [{ client }, holder] = [await serveOn(redis), await serveOn(redis)];
    const churn = new Churn(client);
    await churn.run(10);
    const erased = churn.users.slice(0, 3);
    const [user] = erased;
    const stream = await holder.client.connect(websocket, { user, device: `${markerOf(user)}device.` });
    await client.publish({ user, data: `${markerOf(user)}fallback.`, ttl: "2h", fallback_after: "1h" });
    await stream.rest();
    const before = await contentsOf(redis);
    for (const each of erased) {
      assert.ok(tracesIn(before, each)[`ramen:2:user:${each}`].includes(`${markerOf(each)}data.`));
      await churn.erase(each);
    }
    assert.deepEqual(await stream.take(2), revokedEnding);
    // A gateway that stops saves all that it holds.
    await holder.gateway.stop();

    const after = await contentsOf(redis);
    for (const each of erased) assert.deepEqual(tracesIn(after, each), {});
    await churn.assertWhole();
  });
}
