import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { assertError } from "../support/http.js";
import { openRaw, requestHead } from "../support/raw.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { KiB, MiB, range, unique } from "../support/values.js";
import { refusalOf } from "../support/websocket.js";

overSetups("default limits", [], (deployment) => {
  /** A message made with `most` is accepted; one made with a unit more is refused, and the answer names the limit. */
  async function assertMost(most, makeMessage, status) {
    await deployment.publish(makeMessage(most));
    assertError(await deployment.tryPublish(makeMessage(most + 1)), status, new RegExp(`\\b${most}\\b`));
  }

  const user = "nobody";

  test("a payload is 256 KiB", async () => {
    await assertMost(256 * KiB, (bytes) => ({ user, data: "x".repeat(bytes - 2) }), 413);
    await assertMost(256 * KiB, (bytes) => ({ user, data_base64: Buffer.alloc(bytes).toString("base64") }), 413);
  });

  test("a body is 8 MiB, and one announced as larger is refused before it is sent", async () => {
    await deployment.publish(JSON.stringify({ user, data: 1 }).padEnd(8 * MiB));
    const raw = await openRaw(
      deployment.url(),
      requestHead("POST", "/ramen/publish", { "Content-Length": 8 * MiB + 1 }),
    );
    assertError(await raw.answer(), 413, /body/);
  });

  test("headers are 16 KiB", async () => {
    assert.equal((await deployment.with({ Cookie: "x".repeat(15 * KiB) }).get("/healthz")).status, 200);
    assertError(await deployment.with({ Cookie: "x".repeat(17 * KiB) }).get("/healthz"), 431, /header/);
  });

  test("an array is 1,000 messages", async () => {
    await assertMost(1000, (count) => range(count).map((data) => ({ user, data })), 400);
  });

  test("JSON nests 64 deep", async () => {
    const nested = (depth) => `{"user":"${user}","data":${"[".repeat(depth)}${"]".repeat(depth)}}`;
    await assertMost(64, nested, 400);
    assertError(await deployment.tryPublish(nested(100_000)), 400, /64/);
  });

  test("names, types and keys are 256 bytes", async () => {
    for (const field of ["user", "device", "app", "type", "dedup", "idempotency_key"]) {
      await assertMost(256, (bytes) => ({ user, data: 1, [field]: `한${"x".repeat(bytes - 3)}` }), 400);
    }
    for (const transport of allTransports) {
      for (const field of ["user", "device", "app"]) {
        const refusal = await refusalOf(deployment.connect(transport, { user, [field]: "x".repeat(257) }));
        assertError(refusal, 400, new RegExp(`${field}.*256`));
      }
    }
  });

  test("a topic is 16 tokens", async () => {
    await assertMost(16, (tokens) => ({ topic: range(tokens).join("/"), data: 1 }), 400);
  });

  test("a device has 256 subscriptions", async () => {
    const identity = { user: unique("user") };
    const topics = range(257).map((i) => `t/${i}`);
    assertError(await refusalOf(deployment.connect(websocket, { ...identity, topic: topics })), 400, /256/);
    await deployment.register({ ...identity, topic: topics.slice(1) });
    assertError(await deployment.trySubscriptions("PUT", identity, topics[0]), 400, /256/);
    assert.deepEqual(await deployment.subscriptions("PUT", identity, "t"), ["t"]);
  });

  test("topics that a broader one in the same list covers do not count as subscriptions", async () => {
    const identity = { user: unique("user") };
    await deployment.register({ ...identity, topic: [...range(257).map((i) => `t/${i}`), "t"] });
    assert.deepEqual(await deployment.subscriptions("GET", identity), ["t"]);
  });

  test("a mailbox is 4,096 messages", async () => {
    const identity = { user: unique("user") };
    await deployment.register(identity);
    for (const data of range(5)) await deployment.publish(range(820).map(() => ({ ...identity, data })));
    assert.equal((await deployment.device(identity)).pending, 4096);
  });

  test("a user has 32 devices", async () => {
    const owner = unique("user");
    for (const i of range(33)) await deployment.subscriptions("PUT", { user: owner, device: `d${i}` }, "t");
    assert.equal((await deployment.devices(owner)).devices.length, 32);
  });

  test("chat content is 16 KiB, however it is escaped", async () => {
    const room = unique("room");
    const member = await deployment.join(room, { user: "john" });
    member.send({ content: "\u0001".repeat(16 * KiB) });
    assert.equal((await member.next()).message?.content.length, 16 * KiB);
    assertError(await deployment.tryPost(room, "john", { content: "x".repeat(16 * KiB + 1) }), 413, /content/);
  });
});
