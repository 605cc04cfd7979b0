import assert from "node:assert/strict";
import { hasGrpc } from "../support/gateway.js";
import { assertError } from "../support/http.js";
import { outline } from "../support/outline.js";
import { acceptedId, assertRefused, holderOf, ways } from "../support/publishers.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer, keyFlags } from "../support/tokens.js";
import { websocket } from "../support/transports.js";
import { KiB, range } from "../support/values.js";
import { until, untilClock } from "../support/wait.js";

const topic = "game";
const message = { topic, data: 1 };
const array = (count) => range(count).map(() => message);
const ofSize = (bytes) => ({ topic, data: "x".repeat(bytes) });

async function serveWithKeys(...flags) {
  const { client } = await serve([...keyFlags, "--threads", 4, ...flags], { grpc: hasGrpc });
  return { backend: client.with(bearer(apiKey)), as: (sub) => holderOf(client, sub, { publish: [topic] }) };
}

test("--user-publish-rate counts a user's messages however they come, and holds back no one else", async () => {
  const { backend, as } = await serveWithKeys("--user-publish-rate", `${ways.length}/1d`);
  const stream = await backend.connect(websocket, { user: "reader", topic });
  const publishers = await Promise.all(ways.map((way) => way.open(as("alice"))));
  for (const [data, publish] of publishers.entries()) acceptedId(await publish({ topic, data }));
  for (const publish of publishers) {
    for (const volatile of [false, true])
      assertRefused(await publish({ ...message, volatile }), "rate_limited", /--user-publish-rate/);
  }
  assertError(await as("alice").tryPublish(message), 429);
  await as("bob").publish({ topic, data: "bob's" });
  assert.deepEqual(outline(await stream.rest()), [...range(ways.length), "bob's"]);
});

test("an array counts as its messages: 429 if they do not fit now, and 413 if they never could", async () => {
  const { as } = await serveWithKeys("--user-publish-rate", "5/1d");
  assertError(await as("bob").tryPublish(array(6)), 413, /--user-publish-rate/);
  await as("alice").publish(array(3));
  assertError(await as("alice").tryPublish(array(3)), 429, /--user-publish-rate/);
  await as("alice").publish(message);
});

test("--address-publish-rate counts all the users at an address", async () => {
  const { as } = await serveWithKeys("--address-publish-rate", "2/1d");
  for (const user of ["a", "b"]) await as(user).publish(message);
  assert.equal(assertError(await as("c").tryPublish(message), 429, /--address-publish-rate/).code, "rate_limited");
});

test("--user-publish-bytes gives 429 for what does not fit now, and 413 for what never could", async () => {
  const { as } = await serveWithKeys("--user-publish-bytes", "50KiB");
  assertError(await as("alice").tryPublish(ofSize(51 * KiB)), 413, /--user-publish-bytes/);
  await as("alice").publish(ofSize(48 * KiB));
  for (const way of ways)
    assertRefused(await (await way.open(as("alice")))(ofSize(48 * KiB)), "rate_limited", /--user-publish-bytes/);
  assertError(await as("alice").tryPublish(ofSize(48 * KiB)), 429);
  await as("bob").publish(ofSize(48 * KiB));
});

test("a client's request may be twice --max-payload-bytes and 64 KiB, and a backend's more", async () => {
  const { backend, as } = await serveWithKeys("--max-payload-bytes", "32KiB");
  const bodyOf = (bytes) => JSON.stringify(message).padEnd(bytes);
  await as("alice").publish(bodyOf(128 * KiB));
  for (const body of [bodyOf(128 * KiB + 1), "not JSON".padEnd(129 * KiB)])
    assert.equal(assertError(await as("alice").tryPublish(body), 413, /--max-payload-bytes/).code, "request_too_large");
  await backend.publish(bodyOf(129 * KiB));
});

test("a refused request costs its bytes, and none of the rate of messages", async () => {
  const { as } = await serveWithKeys("--user-publish-rate", "1/1d", "--user-publish-bytes", "50KiB");
  for (const topic of ["elsewhere", "chat/room"]) assertError(await as("alice").tryPublish({ topic, data: 1 }), 403);
  await as("alice").publish(message);
  assertError(await as("bob").tryPublish({ ...ofSize(48 * KiB), priority: "high" }), 403);
  assertError(await as("bob").tryPublish(ofSize(48 * KiB)), 429, /--user-publish-bytes/);
});

test("the rate refills", async () => {
  const { as } = await serveWithKeys("--user-publish-rate", "1/s");
  await until("a refusal", async () => (await as("alice").tryPublish(message)).status === 429);
  await until("a publish", async () => (await as("alice").tryPublish(message)).status === 202);
});

test("an array gets through for a client that waits as long as Retry-After says", async () => {
  const { as } = await serveWithKeys("--user-publish-rate", "3/3s");
  await as("alice").publish(array(2));
  for (let waits = 0, answer; (answer = await as("alice").tryPublish(array(2))).status !== 202; waits++) {
    assertError(answer, 429);
    assert.ok(waits < 3, "it is refused however often it waits");
    await untilClock(Date.now() + 1000 * answer.headers["retry-after"]);
  }
});

test("backends are not limited", async () => {
  const rates = ["user", "address"].flatMap((per) => [`--${per}-publish-rate`, "1/1d"]);
  const { backend } = await serveWithKeys(...rates, "--user-publish-bytes", "1KiB");
  for (let round = 0; round < 2; round++) await backend.publish(range(3).map(() => ofSize(2 * KiB)));
});

test("by default a token may publish 100 messages at once", async () => {
  const { as } = await serveWithKeys();
  assertError(await as("bob").tryPublish(array(101)), 413, /--user-publish-rate/);
  await as("alice").publish(array(100));
});

test("open mode limits frames only by what is set, and never requests", async () => {
  const { client: unlimited } = await serve(["--store", "memory"]);
  const flood = await unlimited.connect(websocket, { user: "alice" });
  for (const ref of range(300)) flood.sendPublish(message, ref);
  for (const answer of await flood.replies.take(300)) acceptedId(answer);

  const { client } = await serve(["--user-publish-rate", "1/1d"]);
  const stream = await client.connect(websocket, { user: "alice" });
  acceptedId(await stream.publish(message));
  assertRefused(await stream.publish(message), "rate_limited");
  await client.with({ "x-username": "alice" }).publish([message, message]);
});
