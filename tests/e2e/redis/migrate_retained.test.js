import assert from "node:assert/strict";
import { storeOf } from "../store/store_files.js";
import { testCarriedOver } from "../support/carried_over.js";
import { runGateway } from "../support/gateway.js";
import { Redis, serveOn } from "../support/redis.js";
import { RedisCluster } from "../support/redis_cluster.js";
import { serve } from "../support/serve.js";

const targets = {
  Redis: () => Redis.start(),
  "a Redis Cluster": () => RedisCluster.start({ replicas: false }),
};

for (const [ending, name] of [
  ["stop", "Redis"],
  ["kill", "a Redis Cluster"],
]) {
  testCarriedOver(`migrate carries retained messages to ${name}`, ending, async (flags) => {
    const { gateway, client } = await serve(["--threads", 2, ...flags]);
    async function change() {
      await gateway[ending]();
      const redis = await targets[name]();
      const { code, stderr } = await runGateway(["migrate", "--from", storeOf(gateway), "--to", redis.url]);
      assert.equal(code, 0, stderr);
      return (await serveOn(redis, flags)).client;
    }
    return { client, change };
  });
}
