import assert from "node:assert/strict";
import { arrive, listenTo, nextChange, offline, untilPresent } from "../support/presence.js";
import { Redis, serveOn, untilReadiness } from "../support/redis.js";
import { RedisCluster } from "../support/redis_cluster.js";
import { together } from "../support/together.js";
import { websocket } from "../support/transports.js";

const topic = "chat/room";
const flags = ["--redis-lease", "6s"];

/** Two gateways, and a listener on the one that is near. */
async function servePair(redis) {
  const [near, far] = [await serveOn(redis, flags), await serveOn(redis, flags)];
  return { near, far, listener: await listenTo(near.client, topic) };
}

together("presence through failures", (test) => {
  for (const [name, start, ending] of [
    ["one Redis", () => Redis.start(), "kill"],
    ["one Redis", () => Redis.start(), "stop"],
    ["a cluster", () => RedisCluster.start({ replicas: false }), "kill"],
  ]) {
    test(`${name}, ${ending}: a gateway's users leave, except those who are at another or move there`, async () => {
      const { near, far, listener } = await servePair(await start());
      const watcher = await near.client.join("room", { events: 1 });
      for (const user of ["device", "both", "mover"]) await arrive(far.client, topic, listener, { user });
      await far.client.join("room", { user: "socket" });
      await nextChange(listener);
      await near.client.join("room", { user: "both" });
      await far.client.join("other", { user: "socket" });
      await untilPresent(near.client, "chat/other", ["socket"]);
      await watcher.take(4);

      await far.gateway[ending]();
      await near.client.connect(websocket, { user: "mover" });
      const gone = ["device", "socket"];
      assert.deepEqual(new Set([await nextChange(listener), await nextChange(listener)]), new Set(gone.map(offline)));
      const frames = gone.map((username) => ({ presence: { username, online: false } }));
      assert.deepEqual(new Set(await watcher.take(2)), new Set(frames));
      await untilPresent(near.client, topic, ["both", "mover"]);
      await untilPresent(near.client, "chat/other", []);
      await arrive(near.client, topic, listener);
    });
  }

  test("a gateway that starts later sees who is there, and loses the users of one that was killed before", async () => {
    const redis = await Redis.start();
    const { near, far, listener } = await servePair(redis);
    await arrive(near.client, topic, listener, { user: "alive" });
    await arrive(far.client, topic, listener, { user: "dead" });
    await far.gateway.kill();
    await far.gateway.restart();
    await untilPresent([far.client, near.client], topic, ["alive"]);
  });

  test("the users of a gateway that hangs leave, and are back when it wakes", async () => {
    const { near, far, listener } = await servePair(await Redis.start());
    await arrive(far.client, topic, listener, { user: "alice" });
    await far.gateway.program.pause();
    const change = await nextChange(listener).finally(() => far.gateway.program.resume());
    assert.deepEqual(change, offline("alice"));
    await untilReadiness(far.client, 200);
    await far.client.connect(websocket, { user: "alice" });
    await untilPresent([near.client, far.client], topic, ["alice"]);
  });

  for (const [name, lose] of [
    ["is flushed", (redis) => redis.command("FLUSHALL")],
    ["restarts empty", (redis) => redis.restart()],
  ]) {
    test(`when Redis ${name}, connected devices are listed again, and later changes are told`, async () => {
      const redis = await Redis.start();
      const { near, far, listener } = await servePair(redis);
      const streams = [];
      for (const [user, { client }] of Object.entries({ near, far }))
        streams.push(await arrive(client, topic, listener, { user }));
      await lose(redis);
      for (const stream of streams) assert.equal((await stream.next()).reason, "reset");
      for (const { client } of [near, far]) await untilReadiness(client, 200);
      await untilPresent([near.client, far.client], topic, ["near", "far"]);

      await far.client.connect(websocket, { user: "new", topic });
      streams[1].close();
      // Those who were there may be announced again, but must not seem to leave.
      const heard = [];
      while (heard.at(-1)?.data?.online !== false) heard.push(await listener.next());
      assert.deepEqual(heard.at(-1).data, offline("far"));
      assert.ok(
        heard.some(({ data }) => data?.user === "new"),
        JSON.stringify(heard),
      );
      await untilPresent([near.client, far.client], topic, ["near", "new"]);
    });
  }

  test("when Redis comes back with an older state, those who have left since do not stay", async () => {
    const redis = await Redis.start();
    const { near, far, listener } = await servePair(redis);
    const leaver = await arrive(far.client, topic, listener, { user: "leaver" });
    await untilPresent(near.client, topic, ["leaver"]);
    await redis.command("SAVE");
    const later = await arrive(far.client, topic, listener, { user: "later" });
    leaver.close();
    assert.deepEqual(await nextChange(listener), offline("leaver"));
    await redis.restart();
    for (const stream of [later, listener]) assert.equal((await stream.next()).reason, "reset");
    await untilPresent([near.client, far.client], topic, ["later"]);
  });
});
