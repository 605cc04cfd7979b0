import assert from "node:assert/strict";
import { assertError } from "../support/http.js";
import { openRaw, publishRequest, requestHead } from "../support/raw.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { bearer, keyFlags, makeSigner, makeToken } from "../support/tokens.js";
import { sse, transports, websocket } from "../support/transports.js";
import { KiB, MiB, pluck, range } from "../support/values.js";
import { until } from "../support/wait.js";

const overloaded = [{ event: "bye", reason: "overloaded", reconnect: true }, { event: "end" }];

/** Repeats `attempt` until it is refused, and gives the answers before and that refusal. */
async function untilRefused(attempt) {
  const accepted = [];
  while (accepted.length < 100) {
    const answer = await attempt();
    if (answer.status >= 400) return { accepted, refusal: answer };
    accepted.push(answer.json);
  }
  assert.fail("nothing was refused");
}

for (const store of ["memory", "ramen.db"]) {
  const serveWith = (...flags) => serve(["--store", store, "--threads", 4, ...flags]);

  test(`${store}: past --max-stored-bytes a publisher gets 503, until acks make room`, async () => {
    const { client } = await serveWith("--max-stored-bytes", "1MiB");
    const message = { user: "alice", data: "x".repeat(100 * KiB) };
    const { accepted, refusal } = await untilRefused(() => client.tryPublish(message));
    assertError(refusal, 503, /max-stored-bytes/);
    assert.ok(8 <= accepted.length && accepted.length <= 11, `${accepted.length} were accepted`);

    const stream = await client.connect(sse, { user: "alice" });
    const received = await stream.take(accepted.length);
    assert.deepEqual(pluck(received, "id"), pluck(accepted, "id"));
    await stream.ack(received.at(-1).seq);
    await until("room", async () => (await client.tryPublish(message)).status === 202);
  });

  test(`${store}: withdrawing, revoking and erasing work on a full store`, async () => {
    const { client } = await serveWith("--max-stored-bytes", "1MiB");
    const message = { user: "alice", priority: "high", data: "x".repeat(100 * KiB) };
    const { accepted } = await untilRefused(() => client.tryPublish(message));
    for (const makeRoom of [() => client.withdraw(accepted[0].id, { user: "alice" }), () => client.erase("alice")]) {
      await untilRefused(() => client.tryPublish({ ...message, data: "x".repeat(10 * KiB) }));
      await client.revoke("bob");
      await makeRoom();
      await until("room", async () => (await client.tryPublish({ ...message, data: "x".repeat(50 * KiB) })).status === 202);
    }
  });

  test(`${store}: a message's recipients count towards --max-stored-bytes`, async () => {
    const { client } = await serveWith("--max-stored-bytes", "1MiB");
    const to = (count) => ({ users: range(count).map((i) => `user${i}`), data: 1, idempotency_key: "key" });
    assertError(await client.tryPublish(to(10_000)), 503, /max-stored-bytes/);
    await client.publish(to(1000));
  });

  test(`${store}: past --max-devices a new device gets bye, and known ones carry on`, async () => {
    const { client } = await serveWith("--max-devices", 2);
    for (const user of ["alice", "bob"]) await client.register({ user });
    for (const transport of transports) {
      assert.deepEqual(await (await client.connect(transport, { user: "carol" })).take(2), overloaded);
    }
    assertError(await client.trySubscriptions("PUT", { user: "carol" }, "news"), 503, /max-devices/);
    assert.deepEqual(await (await client.connect(sse, { user: "alice" })).rest(), []);
    await client.forget({ user: "bob" });
    assert.deepEqual(await (await client.connect(sse, { user: "carol" })).rest(), []);
  });

  test(`${store}: past --max-rooms a new room gets 503, and known ones carry on`, async () => {
    const { client } = await serveWith("--max-rooms", 2);
    for (const room of ["a", "b"]) await client.post(room, "john", "hello");
    assertError(await client.tryPost("c", "john", { content: "hello" }), 503, /max-rooms/);
    await client.post("a", "john", "again");
  });

  test(`${store}: a store that is full at one priority has room for those above it`, async () => {
    const { client } = await serveWith("--max-stored-bytes", "2MiB");
    const stream = await client.connect(sse, { user: "driver" });
    const fill = async (priority) => {
      const { accepted, refusal } = await untilRefused(() =>
        client.tryPublish({ user: "away", priority, data: "x".repeat(20 * KiB) }),
      );
      assertError(refusal, 503, new RegExp(`${priority} priority`));
      return accepted.length;
    };
    assert.ok((await fill("low")) > 70);
    assert.ok((await fill("medium")) > 10);
    const offer = { user: "driver", priority: "high", data: "x".repeat(20 * KiB) };
    assertError(await client.tryPublish([offer, { user: "away", priority: "low", data: 1 }]), 503);
    const id = await client.publish(offer);
    assert.equal((await stream.next()).id, id);
  });

  test(`${store}: past --max-history-bytes the largest room's oldest go, and every room carries on`, async () => {
    const { gateway, client } = await serveWith("--max-history-bytes", "64KiB");
    const quiet = [await client.post("quiet", "ann", "hello")];
    const busy = [];
    for (const i of range(20)) busy.push(await client.post("busy", "john", `${i}`.padEnd(10 * KiB)));
    if (store !== "memory") await gateway.restart();
    quiet.push(await client.post("quiet", "ann", "x".repeat(10 * KiB)));
    const fresh = await client.post("fresh", "bob", "hello");
    assert.deepEqual(await client.history("quiet"), quiet);
    assert.deepEqual(await client.history("fresh"), [fresh]);
    assert.deepEqual(await client.history("busy"), busy.slice(-5));
    assertError(await client.tryHistory("busy", { after: busy[0].message_id }), 410);
  });

  test(`${store}: a room that has given up all its history still takes posts and members`, async () => {
    const { client } = await serveWith("--max-history-bytes", "16KiB");
    for (const room of ["first", "second"]) await client.post(room, "john", "x".repeat(10 * KiB));
    assert.deepEqual(await client.history("first"), []);
    const member = await client.join("first");
    const posted = await client.post("first", "john", "again");
    assert.deepEqual(await member.messages(1), [posted]);
    assertError(await client.tryPost("first", "john", { content: "x".repeat(16 * KiB) }), 413, /max-history-bytes/);
  });
}

test("past --max-resident-bytes a publisher gets 503, until acks make room", async () => {
  const { client } = await serve(["--max-resident-bytes", "256KiB"]);
  const user = "alice";
  const batch = range(100).map((data) => ({ user, data }));
  const { accepted, refusal } = await untilRefused(() => client.tryPublish(batch));
  assertError(refusal, 503, /--max-resident-bytes/);
  const ids = pluck(accepted, "ids").flat();

  const stream = await client.connect(sse, { user });
  const received = await stream.take(ids.length);
  assert.deepEqual(pluck(received, "id"), ids);
  await stream.ack(received.at(-1).seq);
  await until("room", async () => (await client.tryPublish(batch)).status === 202);
});

test("past --max-connections a publisher gets 503 and a stream gets bye, until some close", async () => {
  const { client } = await serve(["--max-connections", 4, "--threads", 4]);
  const streams = await Promise.all(range(4).map((i) => client.connect(websocket, { user: `user${i}` })));
  assertError(await client.tryPublish({ user: "user0", data: "refused" }), 503, /max-connections/);
  for (const transport of transports) {
    assert.deepEqual(await (await client.connect(transport, { user: "late" })).take(2), overloaded);
  }
  assert.equal((await client.get("/healthz")).status, 200);
  assert.deepEqual(await streams[0].subscribe("news"), ["news"]);

  for (const stream of streams.slice(1)) stream.close();
  await until("room", async () => (await client.tryPublish({ topic: "news", data: "accepted" })).status === 202);
  assert.equal((await streams[0].next()).data, "accepted");
});

test("past --max-buffered-bytes a large request gets 503, until the unfinished ones go", async () => {
  const { gateway, client } = await serve(["--max-buffered-bytes", "4MiB", "--request-timeout", "10m"]);
  const unfinished = requestHead("POST", "/ramen/publish", { "Content-Length": 3 * MiB }) + " ".repeat(3 * MiB - 1);
  const hogs = await Promise.all(range(4).map(() => openRaw(gateway.url, unfinished)));
  const refused = await until("a refusal", () => hogs.find((raw) => raw.text !== ""));
  assertError(await refused.answer(), 503, /max-buffered-bytes/);

  for (const raw of hogs) raw.socket.destroy();
  const large = publishRequest(range(10).map(() => ({ user: "alice", data: "x".repeat(200 * KiB) })));
  await until("room", async () => (await (await openRaw(gateway.url, large)).answer()).status === 202);
  assert.notEqual((await client.devices("alice")).waiting, 0);
});

test("a request with no valid credential is refused before a large body takes up the buffers", async () => {
  const { gateway } = await serve(keyFlags);
  const unknownKey = bearer(makeToken({ sub: "alice" }, makeSigner("ES256", "unknown")));
  for (const [status, method, path, headers] of [
    [413, "POST", "/healthz"],
    [413, "OPTIONS", "/ramen/publish", { Origin: "http://localhost", "Access-Control-Request-Method": "POST" }],
    [401, "OPTIONS", "/ramen/publish"],
    [401, "POST", "/ramen/publish"],
    [401, "POST", "/ramen/publish", unknownKey],
  ]) {
    const raw = await openRaw(gateway.url, requestHead(method, path, { ...headers, "Content-Length": 5 * KiB }));
    assert.equal((await raw.answer()).status, status, `${method} ${path}`);
  }
});
