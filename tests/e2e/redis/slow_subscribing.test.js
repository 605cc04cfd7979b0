import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { arrive, listenTo } from "../support/presence.js";
import { Redis, serveOn } from "../support/redis.js";
import { Cable } from "../support/redis_cable.js";
import { deleteRoom } from "../support/rooms.js";
import { together } from "../support/together.js";

/** Clients of two gateways. The next subscription that the `slow` one asks of Redis takes a while to get there. */
async function serveWithSlowSubscription() {
  const redis = await Redis.start();
  const cable = await Cable.to(redis);
  const [{ client: slow }, { client }] = [await serveOn(cable), await serveOn(redis)];
  await client.post("room", "john", "hello");
  const typist = await client.join("room", { user: "john" });
  cable.stall = { at: "SSUBSCRIBE", during: () => sleep(500) };
  return { slow, client, typist };
}

together(
  "what happens once a connection is open reaches it, although Redis is slow to subscribe its gateway",
  (test) => {
    test("typing", async () => {
      const { slow, typist } = await serveWithSlowSubscription();
      const member = await slow.join("room", { events: 1 });
      typist.send({ typing: true });
      assert.deepEqual(await member.nextOfRoom(), { typing: { username: "john" } });
    });

    test("the room's deletion", async () => {
      const { slow, client } = await serveWithSlowSubscription();
      const member = await slow.join("room", { events: 1 });
      await deleteRoom(client, "room");
      assert.deepEqual(await member.nextOfRoom(), { deleted: { room: "room" } });
    });

    test("an arrival, for a socket", async () => {
      const { slow, client } = await serveWithSlowSubscription();
      const member = await slow.join("other", { events: 1 });
      await client.join("other", { user: "mary" });
      assert.deepEqual(await member.next(), { presence: { username: "mary", online: true } });
    });

    test("an arrival, for a device", async () => {
      const { slow, client } = await serveWithSlowSubscription();
      await arrive(client, "chat/other", await listenTo(slow, "chat/other"));
    });
  },
);
