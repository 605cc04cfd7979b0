import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { makeFile } from "../support/files.js";
import { assertError } from "../support/http.js";
import { freePort } from "../support/raw.js";
import { Redis, serveOn, untilReadiness } from "../support/redis.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { sse } from "../support/transports.js";
import { KiB, pluck } from "../support/values.js";
import { until, untilEqual } from "../support/wait.js";

/** Waits until the gateways have these states, each followed by its problems' codes, and gives the answer. */
async function untilHealth(client, ...expected) {
  let answer;
  const read = async () => {
    answer = await client.gateways();
    return answer.gateways.map(({ state, problems }) => [state, ...pluck(problems, "code")].join(" ")).sort();
  };
  await untilEqual("the gateways' health", read, expected);
  return answer;
}

async function fillAtLowPriority(client) {
  for (const size of [64 * KiB, KiB]) {
    const message = (user) => ({ user: `${size}-${user}`, priority: "low", data: "x".repeat(size) });
    for (let i = 0; (await client.tryPublish(message(i))).status === 202; ) i++;
  }
}

test("a store that is too full for a priority is a problem, though the gateway is ready", async () => {
  const { client } = await serve(["--max-stored-bytes", "2MiB"]);
  await untilHealth(client, "ready");
  await fillAtLowPriority(client);
  const [{ problems, counts }] = (await untilHealth(client, "ready store_full")).gateways;
  assert.match(problems[0].message, /low priority/);
  assert.equal(counts.failed, 2);
});

test("so is a Redis that is too full", async () => {
  const redis = await Redis.start(["--maxmemory", "64mb", "--maxmemory-policy", "noeviction"]);
  const { client } = await serveOn(redis);
  await untilHealth(client, "ready");
  await redis.command("SETRANGE", "ballast", 48 * KiB * KiB, "x");
  await until("a problem", async () => (await client.gateways()).gateways[0].problems[0]?.message.includes("maxmemory"));
});

test("so is the limit on devices; at that on connections, it is not ready but still answers", async () => {
  const { client } = await serve(["--max-devices", 1, "--max-connections", 1]);
  await client.connect(sse, { user: "alice" });
  await untilHealth(client, "not_ready too_many_connections too_many_devices");
  assert.equal((await client.get("/ramen/key")).status, 200);
});

test("so is a reload that failed, until one succeeds", async () => {
  const file = makeFile("types.toml", "");
  const { gateway, client } = await serve(["--types", file]);
  for (const [content, health] of [["[[", "ready reload_failed"], ["", "ready"]]) {
    writeFileSync(file, content);
    gateway.program.signal("SIGHUP");
    await untilHealth(client, health);
  }
});

test("so is a region that takes no messages", async () => {
  const { client } = await serve(["--replicate-to", `http://127.0.0.1:${await freePort()}`]);
  await client.publish({ user: "alice", priority: "high", data: 1 });
  await untilHealth(client, "ready region_down");
});

test("a gateway that drains is not ready, and one that has stopped is not listed", async () => {
  const redis = await Redis.start();
  const [{ client }, { gateway }] = [await serveOn(redis), await serveOn(redis, ["--drain-delay", "5s"])];
  await untilHealth(client, "ready", "ready");
  gateway.program.signal("SIGTERM");
  await untilHealth(client, "not_ready shutting_down", "ready");
  await gateway.stopped();
  await untilHealth(client, "ready");
});

test("a gateway that was killed is silent, until it has started again", async () => {
  const redis = await Redis.start();
  const [{ client }, other] = [await serveOn(redis), await serveOn(redis)];
  await other.client.publish({ topic: "news", data: 1 });
  await until("its topic to count", async () => (await client.busiestTopics()).length === 1);
  await other.gateway.kill();
  const before = (await untilHealth(client, "ready", "silent")).gateways.find((each) => !each.answering);
  assert.deepEqual(await client.busiestTopics(), []);
  await other.gateway.restart();
  const after = (await untilHealth(client, "ready", "ready")).gateways.find((each) => !each.answering);
  assert.deepEqual([after.name, after.id === before.id, before.counts.published, after.counts.published], [before.name, false, 1, 0]);
  await untilEqual("the statuses in Redis", () => redis.command("HLEN", "ramen:2:gateways"), "2");
});

test("while Redis is down a gateway tells of itself alone, with the cause", async () => {
  const redis = await Redis.start();
  const [{ client }] = [await serveOn(redis), await serveOn(redis)];
  await untilHealth(client, "ready", "ready");
  await redis.kill();
  const { code } = assertError(await untilReadiness(client, 503), 503);
  assert.equal((await untilHealth(client, `not_ready ${code}`)).complete, false);
  await redis.restart();
  assert.equal((await untilHealth(client, "ready", "ready")).complete, true);
});
