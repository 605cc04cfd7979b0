import assert from "node:assert/strict";
import { runGateway } from "../support/gateway.js";
import { expectStatus } from "../support/http.js";
import { isSanitized } from "../support/memory.js";
import { Redis } from "../support/redis.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { websocket } from "../support/transports.js";
import { pluck } from "../support/values.js";
import { storeOf } from "./store_files.js";

const anHourLater = {
  LD_PRELOAD: "/usr/$LIB/faketime/libfaketimeMT.so.1",
  FAKETIME: "+1h",
  FAKETIME_DONT_FAKE_MONOTONIC: "1",
};

/** Redis's own clock is not false, so what it would have let go by then is deleted. */
async function withoutIdempotencyKeys(redis) {
  await redis.command("DEL", ...(await redis.keys()).filter((key) => key.startsWith("ramen:2:key:")));
  return redis.url;
}

/** Each gives the store of the first gateway, and a function that gives the second's. */
const stores = {
  "a file": async () => ["ramen.db", storeOf],
  Redis: async () => {
    const redis = await Redis.start();
    return [redis.url, () => withoutIdempotencyKeys(redis)];
  },
  "a file that was moved to Redis": async () => {
    const redis = await Redis.start();
    const move = async (gateway) => {
      const { code, stderr } = await runGateway(["migrate", "--from", storeOf(gateway), "--to", redis.url]);
      assert.equal(code, 0, stderr);
      return withoutIdempotencyKeys(redis);
    };
    return ["ramen.db", move];
  },
};

for (const [name, prepare] of Object.entries(stores)) {
  test(`on ${name}, a client_id stops a repeat for as long as the room has the post`, async (context) => {
    const [store, nextStore] = await prepare();
    const flags = ["--room-messages", 5];
    const post = (client, word) => client.post("room", "alice", word, { client_id: word });
    const first = await serve(["--store", store, ...flags]);
    if (isSanitized(first.gateway)) return context.skip("a sanitizer cannot run on a false clock");
    const [kept, deleted] = [await post(first.client, "kept"), await post(first.client, "deleted")];
    await first.client.post("room", "alice", "keyed", { idempotency_key: "k" });
    expectStatus(await first.client.request("DELETE", `/chat/room/messages/${deleted.message_id}`), 200);
    await first.gateway.stop();

    const { client } = await serve(["--store", await nextStore(first.gateway), ...flags], { env: anHourLater });
    const device = await client.connect(websocket, { user: "bob", topic: "chat/room" });
    assert.deepEqual(await post(client, "kept"), kept);
    assert.equal((await post(client, "deleted")).deleted, true);
    await client.post("room", "alice", "keyed", { idempotency_key: "k" });
    assert.deepEqual(pluck(await client.history("room"), "content"), ["kept", "keyed", "keyed"]);
    assert.equal((await device.next()).data.content, "keyed");

    await post(client, "pushes out the first");
    assert.notEqual((await post(client, "kept")).message_id, kept.message_id);
    assert.deepEqual(pluck(await client.history("room"), "content"), ["keyed", "keyed", "pushes out the first", "kept"]);
  });
}

test("a room on Redis does not grow with the client_ids of posts that it has dropped", async () => {
  const redis = await Redis.start();
  const { client } = await serve(["--store", redis.url, "--room-messages", 2]);
  for (let i = 0; i < 10; i++) await client.post("room", "alice", "hello", { client_id: `${i}` });
  const fields = (await redis.command("HKEYS", "ramen:2:room:room")).split("\n");
  assert.deepEqual(fields.filter((field) => /^(n\d+$|c.*alice)/.test(field)).map((field) => field[0]).sort(), ["c", "c", "n", "n"]);
});
