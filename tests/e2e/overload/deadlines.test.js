import assert from "node:assert/strict";
import { assertError } from "../support/http.js";
import { openRaw, requestHead, upgradeHeaders } from "../support/raw.js";
import { defer, test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { sse, transports, websocket } from "../support/transports.js";
import { KiB, pluck, range } from "../support/values.js";
import { until, untilEqual } from "../support/wait.js";

const never = "10m";

test("a request that never finishes gets 408, however it trickles", async () => {
  const { gateway } = await serve(["--request-timeout", "300ms", "--idle-timeout", never]);
  const halfHead = await openRaw(gateway.url, "POST /ramen/publish HTTP/1.1\r\nHost: loc");
  const trickling = await openRaw(gateway.url, requestHead("POST", "/ramen/publish", { "Content-Length": 1_000_000 }));
  const timer = setInterval(() => trickling.socket.write(" "), 20);
  defer(() => clearInterval(timer));
  for (const raw of [halfHead, trickling]) {
    assertError(await raw.answer(), 408, /request-timeout/);
    assert.equal(await raw.closed(), "");
  }
});

test("silent and idle connections are closed, and streams are not", async () => {
  const { gateway, client } = await serve(["--request-timeout", "1s", "--idle-timeout", "1s"]);
  const streams = await Promise.all(transports.map((transport) => client.connect(transport, { user: transport.name })));
  const silent = await openRaw(gateway.url);
  const idle = await openRaw(gateway.url, requestHead("GET", "/healthz"));
  assert.equal((await idle.answer()).status, 200);
  assert.equal(await idle.closed(), "");
  await silent.closed();
  for (const stream of streams) assert.deepEqual(await stream.rest(), []);
});

for (const transport of transports) {
  test(`${transport.name}: a peer that never reads is closed as slow, loses nothing, and holds up no one`, async () => {
    const { gateway, client } = await serve(["--write-timeout", "2s", "--threads", 1]);
    await client.register({ user: "stalled", topic: "news" });
    await openRaw(gateway.url, transport.rawRequest({ user: "stalled" }), { reading: false });
    await until("the stalled stream", async () => (await client.device({ user: "stalled" })).online);
    const reader = await client.connect(transport, { user: "reader", topic: "news" });
    const ids = await client.publish(range(40).map(() => ({ topic: "news", data: "x".repeat(100 * KiB) })));
    assert.deepEqual(pluck(await reader.take(ids.length), "id"), ids);

    await until("the stalled one to be offline", async () => !(await client.device({ user: "stalled" })).online);
    await until("a slow close", async () => (await client.metric('ramen_closes_total{reason="slow"}')) === 1);
    assert.deepEqual(pluck(await (await client.connect(transport, { user: "stalled" })).rest(), "id"), ids);
  });

  test(`${transport.name}: a stalled peer's mailbox overflows, and it is told of the gap when it reads again`, async () => {
    const { gateway, client } = await serve(["--mailbox-messages", 4, "--write-timeout", never]);
    const raw = await openRaw(gateway.url, transport.rawRequest({ user: "alice" }), { reading: false });
    await until("the stream", async () => (await client.device({ user: "alice" }))?.online);
    const ids = await client.publish(range(70).map(() => ({ user: "alice", data: "x".repeat(100 * KiB) })));
    // The publish that fills the mailbox may be answered before another thread finds it full.
    await untilEqual("the overflow", async () => (await client.device({ user: "alice" })).pending, 4);
    raw.read();
    assert.match(await raw.through(new RegExp(ids.at(-1))), /"reason":"overflow"/);
  });
}

test("a chat member that never reads is closed as slow, and the room goes on", async () => {
  const { gateway, client } = await serve(["--write-timeout", "2s"]);
  await openRaw(gateway.url, requestHead("GET", "/chat/room/ws", upgradeHeaders), { reading: false });
  const members = () => client.metric('ramen_connections{transport="chat"}');
  await until("the stalled member", async () => (await members()) === 1);
  const reader = await client.join("room");
  for (const n of range(100)) {
    const message = await client.post("room", "john", String(n).padEnd(16 * KiB));
    assert.deepEqual(await reader.next(), { message });
  }
  await until("a slow close", async () => (await client.metric('ramen_closes_total{reason="slow"}')) === 1);
  assert.equal(await members(), 1);
});

test("a client that pipelines requests and reads no answers is served no further, and closed", async () => {
  const { gateway, client } = await serve([
    "--write-timeout",
    "500ms",
    "--idle-timeout",
    never,
    "--request-timeout",
    never,
  ]);
  const raw = await openRaw(gateway.url, requestHead("GET", "/openapi.json").repeat(5000), { reading: false });
  const timer = setInterval(() => raw.socket.write("\r\n"), 20); // Without reading, only a write finds it closed.
  defer(() => clearInterval(timer));
  await raw.closed();
  const answered = await client.metric('ramen_http_responses_total{code="200"}');
  assert.ok(0 < answered && answered < 500, `${answered} were answered`);
});

test("a device that sends commands and reads no replies is closed as slow", async () => {
  const { client } = await serve(["--write-timeout", "500ms"]);
  const topic = range(50).map((i) => String(i).padEnd(200, "x"));
  const { socket } = await client.connect(websocket, { user: "alice", topic });
  socket.pause();
  for (const i of range(5000)) socket.send(JSON.stringify({ unsubscribe: `t${i}` }));
  await until("a slow close", async () => (await client.metric('ramen_closes_total{reason="slow"}')) === 1);
  assert.equal((await client.device({ user: "alice" })).online, false);
});

test("a peer that resets its connection is seen to be offline", async () => {
  const { gateway, client } = await serve(["--heartbeat", never]);
  const raw = await openRaw(gateway.url, sse.rawRequest({ user: "alice" }));
  await raw.through(/retry: /);
  assert.equal((await client.device({ user: "alice" })).online, true);
  raw.socket.resetAndDestroy();
  await until("it to be offline", async () => !(await client.device({ user: "alice" })).online);
});
