import { testCarriedOver } from "../support/carried_over.js";
import { Redis, serveOn } from "../support/redis.js";

for (const ending of ["stop", "kill"]) {
  testCarriedOver("retained messages at another gateway", ending, async (flags) => {
    const redis = await Redis.start();
    const [first, second] = [await serveOn(redis, flags), await serveOn(redis, flags)];
    return { client: first.client, change: () => first.gateway[ending]().then(() => second.client) };
  });
}

testCarriedOver("retained messages when Redis dies too, and reads its append-only file", "kill", async (flags) => {
  const redis = await Redis.start(["--appendonly", "yes", "--appendfsync", "always"]);
  const { gateway, client } = await serveOn(redis, flags);
  async function change() {
    await gateway.kill();
    await redis.restart();
    await gateway.restart();
    return client;
  }
  return { client, change };
});
