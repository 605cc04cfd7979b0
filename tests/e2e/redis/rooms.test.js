import assert from "node:assert/strict";
import { storeOf } from "../store/store_files.js";
import { deleteAndMark, removals, secret, spreadSecrets } from "../support/chat_scenes.js";
import { runGateway } from "../support/gateway.js";
import { Redis, serveOn } from "../support/redis.js";
import { RedisCluster } from "../support/redis_cluster.js";
import { deleteRoom, markRead, roomsOf } from "../support/rooms.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { until, untilEqual } from "../support/wait.js";
import { keysWith, untilWiped } from "./contents.js";

const day = 86_400;

async function assertLasts(redis, key) {
  const seconds = Number(await redis.command("TTL", key));
  assert.ok(seconds === -1 || seconds > 50 * 365 * day, `${key} has a TTL of ${seconds} s`);
}

/** Ends a single node, and gives a client of a gateway on `redis`, into which its file has been carried. */
async function move({ gateway }, ending, redis) {
  await gateway[ending]();
  const { code, stderr } = await runGateway(["migrate", "--from", storeOf(gateway), "--to", redis.url]);
  assert.equal(code, 0, stderr);
  return (await serveOn(redis)).client;
}

test("a room and its marks last, whatever becomes of devices", async () => {
  const redis = await Redis.start();
  const { client } = await serveOn(redis, ["--device-ttl", "1s"]);
  await client.register({ user: "mary" });
  const first = await client.post("lasting", "john", "first");
  await markRead(client, "lasting", first, { user: "mary" });
  const last_message = await client.post("lasting", "john", "last");
  await until("the device to be forgotten", async () => !(await client.device({ user: "mary" })));
  assert.deepEqual(await roomsOf(client, { user: "mary" }), [{ room: "lasting", unread: 1, last_message }]);
  await assertLasts(redis, "ramen:2:room:lasting");
  for (const key of await keysWith("lasting", redis)) if (/mary|john/.test(key)) await assertLasts(redis, key);
});

test("with --redis-room-ttl an idle room is forgotten, and leaves its users' lists", async () => {
  const redis = await Redis.start();
  const { client } = await serveOn(redis, ["--redis-room-ttl", "10d"]);
  await client.post("room", "john", "hello");
  const days = Number(await redis.command("TTL", "ramen:2:room:room")) / day;
  assert.ok(days > 9.9 && days < 12, `it is kept for ${days} days`);
  await redis.command("PEXPIRE", "ramen:2:room:room", 1);
  await untilEqual("the history", () => client.history("room"), []);
  assert.deepEqual(await roomsOf(client, { user: "john" }), []);
  assert.equal(await deleteRoom(client, "room"), false);
});

test("no key names a user who has been erased and had only read marks", async () => {
  const redis = await Redis.start();
  const { client } = await serveOn(redis);
  await markRead(client, "room", await client.post("room", "john", "hello"), { user: "a-silent-reader" });
  assert.notDeepEqual(await keysWith("a-silent-reader", redis), []);
  await client.erase("a-silent-reader");
  assert.deepEqual(await keysWith("a-silent-reader", redis), []);
});

test("deletions and read marks survive their gateway's kill", async () => {
  const redis = await Redis.start();
  const { gateway, client } = await serveOn(redis);
  const assertKept = await deleteAndMark(client);
  await gateway.kill();
  await assertKept((await serveOn(redis)).client);
});

for (const [ending, name, start] of [
  ["stop", "one Redis", () => Redis.start()],
  ["kill", "one Redis", () => Redis.start()],
  ["stop", "a cluster", () => RedisCluster.start({ replicas: false })],
]) {
  test(`${ending}: migrate carries deletions and read marks into ${name}`, async () => {
    const single = await serve(["--threads", 2]);
    const assertKept = await deleteAndMark(single.client);
    await assertKept(await move(single, ending, await start()));
  });
}

for (const [what, remove] of Object.entries(removals)) {
  test(`migrate carries no text of the deleted ${what}, and what it has carried can be deleted`, async () => {
    const [single, redis] = [await serve(["--threads", 2]), await Redis.start()];
    await remove(single.client, "before", await spreadSecrets(single.client, "before"));
    const posted = await spreadSecrets(single.client, "after");
    const client = await move(single, "kill", redis);
    await assertLasts(redis, "ramen:2:room:after");
    const remaining = await remove(client, "after", posted);
    assert.deepEqual(await client.history("after"), remaining);
    await untilWiped(secret, redis);
  });
}
