import assert from "node:assert/strict";
import { removals, secret, spreadSecrets } from "../support/chat_scenes.js";
import { Redis, serveOn } from "../support/redis.js";
import { Cable } from "../support/redis_cable.js";
import { RedisCluster } from "../support/redis_cluster.js";
import { together } from "../support/together.js";
import { keysWith, untilWiped } from "./contents.js";

together("deleted text leaves every key", (test) => {
  for (const [name, start] of [
    ["one Redis", () => Redis.start()],
    ["a cluster", () => RedisCluster.start({ replicas: false })],
  ]) {
    test(`${name}: that of messages and of a room, also if either gateway is killed at once`, async () => {
      const redis = await start();
      const [holder, deleter] = [await serveOn(redis), await serveOn(redis)];
      for (const [fate, killed] of Object.entries({ running: undefined, deleter, holder })) {
        const posted = {};
        for (const what in removals) posted[what] = await spreadSecrets(holder.client, `${what}-${fate}`);
        assert.ok((await keysWith(secret, redis)).length > 2);
        const remove = (what) => removals[what](deleter.client, `${what}-${fate}`, posted[what]);
        const [kept] = await Promise.all([remove("messages"), remove("room")]);
        await killed?.gateway.kill();
        await untilWiped(secret, redis);
        await killed?.gateway.restart();
        assert.deepEqual(await holder.client.history(`messages-${fate}`), kept);
      }
      // A gateway that stops saves all that it holds.
      await holder.gateway.stop();
      assert.deepEqual(await keysWith(secret, redis), []);
    });
  }

  for (const [what, remove] of Object.entries(removals)) {
    test(`deleting the ${what} again finishes the work of a gateway that was killed at any step`, async () => {
      const redis = await Redis.start();
      const cable = await Cable.to(redis);
      const [{ client }, doomed] = [await serveOn(redis), await serveOn(cable)];
      let step = 0;
      for (let isDone = false; !isDone; step++) {
        const room = `room${step}`;
        const posted = await spreadSecrets(client, room);
        let calls = 0;
        cable.cutAt = {
          test(text) {
            if (text.includes("FCALL") && calls++ === step) doomed.gateway.program.signal("SIGKILL");
            return calls > step;
          },
        };
        try {
          await remove(doomed.client, room, { ...posted, secrets: posted.secrets.slice(1, 2) });
          isDone = true;
        } catch (error) {
          if (calls <= step) throw error;
        }
        await doomed.gateway.kill();
        cable.cutAt = undefined;

        const remaining = await remove(client, room, posted);
        assert.deepEqual(await client.history(room), remaining);
        await doomed.gateway.restart();
      }
      await untilWiped(secret, redis);
      assert.ok(step > 1, "it was never killed in time");
    });
  }
});
