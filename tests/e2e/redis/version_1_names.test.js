import assert from "node:assert/strict";
import { assertOneRoom, composed, decomposed, decomposedFile, messagesAround } from "../store/decomposed.js";
import { runGateway } from "../support/gateway.js";
import { Redis, serveOn } from "../support/redis.js";
import { RedisCluster } from "../support/redis_cluster.js";
import { test } from "../support/scope.js";
import { untilWiped } from "./contents.js";
import { fixture, interruptAt, lease, load, serveMigrated } from "./old_store.js";

const member = { user: "member", queued: ["hello", "안녕"] };

/** The fixture's room and its subscriber, with the name decomposed. */
function commandsFor({ isBoth }) {
  const commands = fixture.commands
    .filter((each) => /^\w+ "ramen:(format"|1:(room:room"|user:member"|\S*chat\/room))/.test(each))
    .map((each) => each.replaceAll(/(?<=chat\/|chat4:|1:room:)room/g, decomposed));
  if (!isBoth) return commands;
  const room = commands.find((each) => each.includes(":room:"));
  const ids = [1, 2].map((index) => new RegExp(`"message:${index}" "([^{]+)`).exec(room)[1]);
  const fields = messagesAround(ids).flatMap((message, i) => [
    `"index:${message.message_id}" ${i + 1}`,
    `"message:${i + 1}" ${JSON.stringify(message.message_id + JSON.stringify(message))}`,
  ]);
  const head = String.raw`"\x83\xa4last\x03\xa7dropped\x00\xaakept_until\xcf\x00\x0e\x95\x82\x80\x17\x8d\xca"`;
  return [...commands, `HSET "ramen:1:room:${composed}" head ${head} ${fields.join(" ")}`];
}

for (const [what, isBoth] of [
  ["a decomposed room is renamed", false],
  ["both forms of a room are merged in the order of time", true],
]) {
  for (const [name, start] of [
    ["one Redis", () => Redis.start()],
    ["a cluster", () => RedisCluster.start({ replicas: false })],
  ]) {
    test(`${name}: ${what}, with its subscriptions and their mail, and deleting it leaves no text`, async () => {
      const redis = await load(await start(), "ramen:", commandsFor({ isBoth }));
      const { gateway, client } = await serveMigrated(redis);
      await assertOneRoom(client, { isBoth, ...member });
      assert.doesNotMatch(gateway.stderr, /damaged/);
      await untilWiped('"content":"hello"', redis);
    });
  }

  test(`from a file of format 1, by migrate, ${what}`, async () => {
    const redis = await Redis.start();
    const { code, stderr } = await runGateway([
      "migrate",
      "--from",
      await decomposedFile({ isBoth }),
      "--to",
      redis.url,
    ]);
    assert.equal(code, 0, stderr);
    await assertOneRoom((await serveOn(redis)).client, { isBoth, user: "erin", queued: ["snow"] });
  });
}

test("a kill at any batch of a merge loses and doubles nothing", async () => {
  let batches = 0;
  // Starting a gateway is mostly waiting, so several Redises take the batches in turn.
  async function killAtEach(redis) {
    for (let killed; (killed = await interruptAt(redis, batches++, "SIGKILL", commandsFor({ isBoth: true })));) {
      await killed.finished();
      await redis.command("DEL", lease);
      const { gateway, client } = await serveMigrated(redis);
      await assertOneRoom(client, { isBoth: true, ...member });
      await gateway.stop();
    }
  }
  await Promise.all([await Redis.start(), await Redis.start(), await Redis.start()].map(killAtEach));
  assert.ok(batches > 8, `it was started only ${batches} times`);
});
