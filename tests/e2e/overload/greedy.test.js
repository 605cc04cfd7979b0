import assert from "node:assert/strict";
import { hasGrpc } from "../support/gateway.js";
import { allTransports } from "../support/grpc_stream.js";
import { assertError, expectStatus, withQuery } from "../support/http.js";
import { assertPeakWithin, isSanitized } from "../support/memory.js";
import { openRaw, requestHead, upgradeHeaders } from "../support/raw.js";
import { Redis } from "../support/redis.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer, keyFlags, makeToken } from "../support/tokens.js";
import { sse, websocket } from "../support/transports.js";
import { KiB, MiB, pluck, range } from "../support/values.js";
import { until } from "../support/wait.js";

const limits = ["--max-buffered-bytes", "32MiB", "--max-stored-bytes", "32MiB"];
const noRates = ["connect", "chat", "frame"].flatMap((kind) => [`--user-${kind}-rate`, "off", `--address-${kind}-rate`, "off"]);

/** Both limits, and the manual's allowance for the program. */
const mostBytes = (32 + 32 + 64) * MiB;

const tokenOf = (sub, topics = ["*"]) => bearer(makeToken({ sub, topics }));
const longTopic = (i) => range(15).map((token) => `${i}-${token}-`.padEnd(240, "x")).join("/");

/** The status of each connection's first answer, of which nothing more is read. */
async function firstStatuses(connections) {
  await until("an answer on each", () => connections.every(({ socket }) => socket.readableLength >= 12));
  return connections.map(({ socket }) => Number(String(socket.read(12)).slice(9)));
}

async function serveLimited(flags = []) {
  const { gateway, client } = await serve([...keyFlags, ...limits, ...noRates, "--threads", 2, ...flags], { grpc: hasGrpc });
  const backend = client.with(bearer(apiKey));
  return {
    gateway,
    backend,
    as: (user, topics) => client.with(tokenOf(user, topics)),
    /** Another user subscribes and reads, and the backend publishes a large body. */
    async assertOthersAreServed() {
      const bob = client.with(tokenOf("bob"));
      const stream = await bob.connect(websocket, { topic: "news" });
      const ids = await backend.publish(range(4).map(() => ({ topic: "news", data: "x".repeat(200 * KiB) })));
      assert.deepEqual(pluck(await stream.take(4), "id"), ids);
      await stream.ack(4);
      expectStatus(await bob.tryHistory("room", { limit: 3 }), 200);
    },
  };
}

test("600 subscriptions of 3.6 KB, on 300 connections that read nothing", async (context) => {
  const { gateway, assertOthersAreServed } = await serveLimited();
  const put = (i) => {
    const target = withQuery("/ramen/subscriptions", { device: `d${i % 3}`, topic: longTopic(i) });
    return requestHead("PUT", target, tokenOf("greedy"));
  };
  const hogs = await Promise.all(range(300).map((i) => openRaw(gateway.url, put(i) + put(300 + i), { reading: false })));
  const statuses = await firstStatuses(hogs);
  assert.ok(statuses.includes(200) && statuses.every((status) => [200, 400, 429].includes(status)), String(statuses));
  await assertOthersAreServed();
  assertPeakWithin(context, gateway, mostBytes);
});

test("a user's subscriptions have a share, which connecting cannot get round", async (context) => {
  const { gateway, as, assertOthersAreServed } = await serveLimited();
  const greedy = as("greedy");
  let answer;
  for (let i = 0; !answer || answer.status === 200; i++) {
    answer = await greedy.trySubscriptions("PUT", { device: `d${i % 30}` }, longTopic(i));
  }
  assertError(answer, 400, /this user's subscriptions/);
  for (const transport of allTransports) {
    await assert.rejects(greedy.connect(transport, { topic: [longTopic(-1), longTopic(-2)] }), /this user's subscriptions/);
  }
  // Each of these has the user's whole state saved. It takes many to show in the peak, which a sanitizer hides.
  await Promise.all(range(isSanitized(gateway) ? 40 : 300).map((i) => openRaw(gateway.url, requestHead("GET", `/ramen/receive?topic=t${i}`, tokenOf("greedy")))).map(async (raw) => (await raw).head()));
  await assertOthersAreServed();
  assertPeakWithin(context, gateway, mostBytes);
});

test("subscriptions do not take the room that is kept for high priority", async () => {
  const { as, backend } = await serveLimited();
  const data = "x".repeat(100 * KiB);
  for (let i = 0; (await backend.tryPublish({ user: `away${i}`, data })).status === 202; i++);
  let answer;
  for (let i = 0; !answer || answer.status === 200; i++) {
    answer = await as("greedy").trySubscriptions("PUT", { device: `d${i % 30}` }, longTopic(i));
  }
  assertError(answer, 503, /max-stored-bytes/);
  const driver = await as("driver").connect(sse, { topic: "offers" });
  const id = await backend.publish({ topic: "offers", priority: "high", data });
  assert.equal((await driver.next()).id, id);
});

test("a subscriber that never acknowledges gets a gap, and does not fill the store", async () => {
  const { as, backend, assertOthersAreServed } = await serveLimited();
  const devices = ["a", "b", "c"];
  for (const device of devices) await as("greedy").subscriptions("PUT", { device }, `feed/${device}`);
  // Half as much again as the store holds.
  for (const i of range(240)) {
    const message = { topic: `feed/${devices[i % 3]}`, data: "x".repeat(200 * KiB) };
    await until("room", async () => (await backend.tryPublish(message)).status === 202);
  }
  await until("room for others", async () => (await backend.metric("ramen_stored_bytes")) < 20 * MiB);
  await assertOthersAreServed();
  const { event, reason } = await (await as("greedy").connect(sse, { device: "a" })).next();
  assert.deepEqual([event, reason], ["gap", "overflow"]);
});

const status = (i) => ({ topic: "orders/eu/status", data: 1, dedup: `order-${i}`.padEnd(42, "x") });

test("offline subscribers cost a publish nothing", async (context) => {
  const costs = [];
  for (const subscribers of [1, 2000]) {
    const { gateway, backend } = await serveLimited(["--sync", "normal"]);
    const put = (i) => requestHead("PUT", `/ramen/subscriptions?user=user${i}&topic=orders`, bearer(apiKey));
    const subscribeEvery = async (step, first) => {
      const own = range(subscribers).filter((i) => i % step === first);
      const raw = await openRaw(gateway.url, own.map(put).join(""));
      await until("the subscriptions", () => raw.text.split("HTTP/1.1 200").length > own.length);
    };
    await Promise.all(range(50).map((first) => subscribeEvery(50, first)));
    const before = await backend.metric("ramen_stored_bytes");
    const ids = [];
    while (ids.length < 3000) ids.push(...(await backend.publish(range(1000).map((i) => status(ids.length + i)))));
    costs.push((await backend.metric("ramen_stored_bytes")) - before);
    const stream = await backend.connect(websocket, { user: `user${subscribers - 1}` });
    assert.deepEqual(pluck(await stream.take(ids.length), "id"), ids);
    assertPeakWithin(context, gateway, 64 * MiB);
  }
  // Each of the two threads lists a message once.
  assert.ok(0 < costs[0] && costs[1] < 3 * costs[0], String(costs));
});

test("a burst that the mailboxes of connected subscribers have no room for is refused whole", async (context) => {
  const { gateway, backend } = await serveLimited(["--sync", "normal"]);
  const streams = await Promise.all(range(400).map((i) => backend.connect(websocket, { user: `user${i}`, topic: "orders" })));
  const burst = range(1000).map(status);
  assertError(await backend.tryPublish(burst), 503, /max-stored-bytes/);
  const id = await backend.publish(status(0));
  for (const stream of streams) assert.equal((await stream.next()).id, id);
  assertPeakWithin(context, gateway, mostBytes);

  for (const stream of streams) stream.close();
  await until("room, once they are offline", async () => (await backend.tryPublish(burst)).status === 202);
});

for (const store of ["ramen.db", "Redis"]) {
  test(`${store}: 40 unread pages of history, and 40 chat sockets that read nothing`, async (context) => {
    const flags = store === "Redis" ? ["--store", (await Redis.start()).url] : [];
    const { gateway, backend, as, assertOthersAreServed } = await serveLimited(flags);
    const posts = [];
    while (posts.length < 100) posts.push(await backend.post("room", "john", "\u0001".repeat(16 * KiB)));
    const requests = [
      requestHead("GET", "/chat/room/messages?limit=100", tokenOf("greedy")),
      requestHead("GET", "/chat/room/ws?after=start", { ...upgradeHeaders, ...tokenOf("greedy") }),
    ];
    const hogs = await Promise.all(range(80).map((i) => openRaw(gateway.url, requests[i % 2], { reading: false })));
    assert.ok((await firstStatuses(hogs)).includes(429));
    await assertOthersAreServed();
    assert.deepEqual(await as("bob").history("room", { limit: 100 }), posts);
    assertPeakWithin(context, gateway, mostBytes);

    for (const raw of hogs) raw.socket.destroy();
    await until("the share to be free", async () => (await as("greedy").tryHistory("room", { limit: 1 })).status === 200);
  });
}

test("many users who read history at once are all served, though there is room for few pages", async () => {
  const { as, backend } = await serveLimited();
  const posted = await backend.post("room", "john", "hello");
  const read = async (i) => (i % 2 ? as(`user${i}`).history("room") : (await as(`user${i}`).join("room", { after: "start" })).messages(1));
  for (const page of await Promise.all(range(400).map(read))) assert.deepEqual(page, [posted]);
});

test("a user's pending posts have a share of the store, until they are acknowledged", async () => {
  const { as, assertOthersAreServed } = await serveLimited();
  const greedy = as("greedy");
  await greedy.subscriptions("PUT", {}, "chat/own");
  const post = () => greedy.tryPost("own", undefined, { content: "\u0001".repeat(16 * KiB) });
  let [answer, accepted] = [await post(), 0];
  for (; answer.status === 201; accepted++) answer = await post();
  assertError(answer, 429, /an eighth of --max-stored-bytes/);
  await as("bob").post("room", undefined, "hello");
  await assertOthersAreServed();

  const stream = await greedy.connect(sse, {});
  await stream.ack((await stream.take(accepted)).at(-1).seq);
  await until("room", async () => (await post()).status === 201);
});

test("a token for all of chat opens only its user's share of the rooms, over a restart too", async () => {
  const { gateway, as } = await serveLimited(["--max-rooms", 12]);
  const greedy = as("greedy", ["chat"]);
  for (const room of ["a", "b", "c"]) await greedy.post(room, undefined, "hello");
  assertError(await greedy.tryPost("d", undefined, { content: "hello" }), 403, /--max-user-rooms/);
  await gateway.restart();
  assertError(await greedy.tryPost("d", undefined, { content: "hello" }), 403, /--max-user-rooms/);

  await as("bob", ["chat"]).post("bobs", undefined, "hello");
  for (const room of ["a", "bobs"]) await greedy.post(room, undefined, "again");
  await as("greedy", ["chat/order-7"]).post("order-7", undefined, "a backend chose this one");
});

test("a user who fills history by way of many rooms loses their own messages, and no one else's", async () => {
  const { gateway, backend, as } = await serveLimited(["--max-history-bytes", "256KiB"]);
  const posts = [];
  while (posts.length < 10) posts.push(await backend.post("team", "ann", "x".repeat(4 * KiB)));
  for (const i of range(40)) {
    if (i === 20) await gateway.restart();
    await as("greedy", ["chat"]).post(`room${i}`, undefined, "x".repeat(16 * KiB));
  }
  assert.deepEqual(await backend.history("team"), posts);
});

test("one user's streams take a quarter of the connections at most", async () => {
  const { as, assertOthersAreServed } = await serveLimited(["--max-connections", 12]);
  for (const i of range(3)) await as("greedy").connect(allTransports.at(-i), { device: `d${i}` });
  for (const transport of [sse, websocket]) {
    assert.equal((await (await as("greedy").connect(transport, { device: "more" })).next()).reason, "overloaded");
  }
  assertError(await as("greedy").tryHistory("room"), 429, /--max-user-connections/);
  await assertOthersAreServed();
});
