import assert from "node:assert/strict";
import { assertError } from "../support/http.js";
import { assertRefused, holderOf } from "../support/publishers.js";
import { Redis } from "../support/redis.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer, keyFlags } from "../support/tokens.js";
import { websocket } from "../support/transports.js";
import { KiB, MiB, range } from "../support/values.js";
import { until } from "../support/wait.js";

const topic = "board";
const message = { topic, retain: true, data: "x".repeat(50 * KiB) };

async function serveWith(...flags) {
  const { gateway, client } = await serve([...keyFlags, "--threads", 4, ...flags]);
  return { gateway, backend: client.with(bearer(apiKey)), as: (sub) => holderOf(client, sub, { publish: [topic] }) };
}

/** Publishes as `clientFor(n)` until that is refused, and gives the ids before and the refusal. */
async function untilRefused(clientFor, body = message) {
  const ids = [];
  while (ids.length < 200) {
    const answer = await clientFor(ids.length).tryPublish(body);
    if (answer.status !== 202) return { ids, refusal: answer };
    ids.push(answer.json.id);
  }
  assert.fail("nothing was refused");
}

/** An eighth of 4 MiB holds ten of `message`. */
async function fillShare(client, body) {
  const { ids, refusal } = await untilRefused(() => client, body);
  assert.equal(assertError(refusal, 429, /--max-stored-bytes/).code, "user_store_full");
  assert.ok(9 <= ids.length && ids.length <= 11, `${ids.length} were accepted`);
  return ids;
}

for (const store of ["memory", "ramen.db"]) {
  test(`${store}: a user's messages may take an eighth of --max-stored-bytes, and a withdrawal gives room back`, async () => {
    const { backend, as } = await serveWith("--store", store, "--max-stored-bytes", "4MiB");
    const ids = await fillShare(as("alice"));
    assertRefused(await (await as("alice").connect(websocket, {})).publish(message), "user_store_full");
    await as("alice").publish({ ...message, retain: false, volatile: true });
    for (const other of [as("bob"), backend]) await other.publish(message);
    for (const id of ids.slice(0, 2)) await backend.withdraw(id, { topic });
    await until("room", async () => (await as("alice").tryPublish(message)).status === 202);
  });
}

test("the share counts what waits in mailboxes, until it is acknowledged", async () => {
  const { backend, as } = await serveWith("--max-stored-bytes", "4MiB");
  const stream = await backend.connect(websocket, { user: "reader", topic });
  const plain = { ...message, retain: false };
  const ids = await fillShare(as("alice"), plain);
  await stream.ack((await stream.take(ids.length)).at(-1).seq);
  await until("room", async () => (await as("alice").tryPublish(plain)).status === 202);
});

test("what a user's message replaces gives its room back", async () => {
  const { as } = await serveWith("--max-stored-bytes", "4MiB");
  for (const data of range(30)) {
    const latest = { ...message, dedup: "key", data: String(data).padEnd(50 * KiB) };
    await until("room", async () => (await as("alice").tryPublish(latest)).status === 202);
  }
});

test("a share that is full is still full after a crash", async () => {
  const { gateway, as } = await serveWith("--max-stored-bytes", "4MiB");
  await fillShare(as("alice"));
  await gateway.kill();
  await gateway.restart();
  assert.equal(assertError(await as("alice").tryPublish(message), 429).code, "user_store_full");
  await as("bob").publish(message);
});

test("the share counts what retaining on deep topics takes, so one user cannot shut others out", async () => {
  const { as } = await serveWith("--max-stored-bytes", "4MiB");
  const deep = (n) => ({ topic: `${topic}/${n}${`/${"a".repeat(250)}`.repeat(14)}`, retain: true, data: 1 });
  let answer;
  for (let n = 0; (answer = await as("alice").tryPublish(deep(n))).status === 202; n++)
    assert.ok(n < 30, "nothing was refused");
  assert.equal(assertError(answer, 429).code, "user_store_full");
  await as("bob").publish(message);
});

test("on Redis the share is an eighth of maxmemory at all gateways, and counts each token of a topic", async () => {
  const redis = await Redis.start(["--maxmemory", 32 * MiB]);
  const [one, other] = [await serveWith("--store", redis.url), await serveWith("--store", redis.url)];
  const deep = { ...message, topic: `${topic}${"/a".repeat(14)}` };
  const { ids, refusal } = await untilRefused((n) => [one, other][n % 2].as("alice"), deep);
  assert.equal(assertError(refusal, 429, /maxmemory/).code, "user_store_full");
  assert.equal(ids.length, 5);
  await one.as("alice").publish({ ...deep, retain: false, volatile: true });
  for (const client of [one.as("bob"), one.backend]) await client.publish(deep);
  const minutesLeft = Number(await redis.command("PTTL", "ramen:2:publisher:alice")) / 60_000;
  assert.ok(30 < minutesLeft && minutesLeft < 60, `the count expires in ${minutesLeft} minutes`);
});

test("on a Redis with no maxmemory the share is of --max-stored-bytes, and outlasts the gateway", async () => {
  const { gateway, as } = await serveWith("--store", (await Redis.start()).url, "--max-stored-bytes", "4MiB");
  await fillShare(as("alice"));
  await gateway.kill();
  await gateway.restart();
  assert.equal(assertError(await as("alice").tryPublish(message), 429).code, "user_store_full");
  await as("bob").publish(message);
});

test("clients together may fill half of the embedded store, and backends go on", async () => {
  const { backend, as } = await serveWith("--max-stored-bytes", "4MiB");
  const { ids, refusal } = await untilRefused((n) => as(`user${n}`));
  assert.equal(assertError(refusal, 503).code, "store_full");
  assert.ok(37 <= ids.length && ids.length <= 42, `${ids.length} were accepted`);
  await backend.publish({ ...message, priority: "low" });
});

test("clients together may fill half of Redis, and backends go on", async () => {
  const maxBytes = 16 * MiB;
  const redis = await Redis.start(["--maxmemory", maxBytes]);
  const { backend, as } = await serveWith("--store", redis.url);
  const { refusal } = await untilRefused((n) => as(`user${n}`));
  assert.equal(assertError(refusal, 503).code, "store_full");
  const part = /^used_memory:(\d+)/m.exec(await redis.command("INFO", "memory"))[1] / maxBytes;
  assert.ok(0.4 < part && part < 0.6, `they filled ${part}`);
  await backend.publish({ ...message, priority: "low" });
});
