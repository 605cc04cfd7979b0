import assert from "node:assert/strict";
import { EventSource } from "eventsource";
import { hasGrpc } from "../support/gateway.js";
import { allTransports } from "../support/grpc_stream.js";
import { assertError } from "../support/http.js";
import { Inbox } from "../support/inbox.js";
import { openRaw, requestHead } from "../support/raw.js";
import { defer, test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { sse, transports, websocket } from "../support/transports.js";
import { KiB, pluck, range } from "../support/values.js";
import { until } from "../support/wait.js";

for (const signal of ["SIGTERM", "SIGINT"]) {
  test(`${signal} says bye to every stream, closes chat sockets as going away, and exits 0`, async () => {
    const { gateway, client } = await serve(["--threads", 4]);
    const streams = await Promise.all(
      range(8).map((i) => client.connect(transports[i % transports.length], { user: `user${i}` })),
    );
    const member = await client.join("room");
    gateway.program.signal(signal);
    for (const stream of streams) {
      assert.deepEqual(await stream.take(2), [{ event: "bye", reason: "shutdown", reconnect: true }, { event: "end" }]);
    }
    assert.equal((await member.next()).code, 1001);
    await gateway.stopped();
  });
}

test("the retry: values before bye are spread", async () => {
  const { gateway } = await serve();
  const streams = await Promise.all(range(20).map((i) => openRaw(gateway.url, sse.rawRequest({ user: `user${i}` }))));
  for (const raw of streams) await raw.through(/retry: \d+\n\n/);
  await gateway.stop();
  const delays = await Promise.all(
    streams.map(async (raw) => Number((await raw.closed()).match(/retry: (\d+)\n+event: bye/)[1])),
  );
  assert.ok(Math.max(...delays) - Math.min(...delays) > 500, String(delays));
});

test("on every transport a bye's retry_ms is spread, and a final bye has none", async () => {
  const { gateway, client } = await serve([], { grpc: hasGrpc });
  const groups = [];
  for (const transport of allTransports) {
    const connect = (i) => client.connect(transport, { user: transport.name + i });
    const replaced = await connect(0);
    groups.push(await Promise.all(range(20).map(connect)));
    assert.ok(!(await replaced.next()).retry_ms);
  }
  await gateway.stop();
  for (const streams of groups) {
    const waits = await Promise.all(streams.map(async (stream) => (await stream.next()).retry_ms));
    assert.ok(Math.min(...waits) >= 1000 && Math.max(...waits) - Math.min(...waits) > 500, String(waits));
  }
});

test("during --drain-delay /readyz fails, while /healthz and open streams still work", async () => {
  const { gateway, client } = await serve(["--drain-delay", "10m"]);
  defer(() => gateway.kill());
  const stream = await client.connect(websocket, { user: "alice" });
  gateway.program.signal("SIGTERM");
  await until("/readyz to fail", async () => (await client.get("/readyz")).status !== 200);
  assertError(await client.get("/readyz"), 503);
  assert.equal((await client.get("/healthz")).status, 200);
  assert.deepEqual(await stream.subscribe("news"), ["news"]);
});

test("idle, half-sent and stalled connections do not hold it up", async () => {
  const { gateway, client } = await serve([
    "--request-timeout",
    "10m",
    "--idle-timeout",
    "10m",
    "--write-timeout",
    "10m",
  ]);
  await client.publish(range(20).map(() => ({ user: "alice", data: "x".repeat(200 * KiB) })));
  await openRaw(gateway.url, sse.rawRequest({ user: "alice" }), { reading: false });
  const idle = await openRaw(gateway.url);
  await openRaw(gateway.url, `${requestHead("POST", "/ramen/publish", { "Content-Length": 100 })}{"user":`);
  await until("the stalled stream", async () => (await client.device({ user: "alice" }))?.online);
  await gateway.stop();
  assert.equal(await idle.closed(), "");
});

test("every publish answered 202 while it stops is there afterwards", async () => {
  const { gateway, client } = await serve(["--threads", 4, "--mailbox-messages", 1_000_000]);
  const accepted = [];
  const publishers = range(8).map(async () => {
    for (;;) {
      const answer = await client.tryPublish({ user: "alice", data: 1 }).catch(() => undefined);
      if (answer?.status !== 202) return;
      accepted.push(answer.json.id);
    }
  });
  await until("some load", () => accepted.length > 100);
  await gateway.stop();
  await Promise.all(publishers);
  await gateway.restart();
  const received = new Set(pluck(await (await client.connect(sse, { user: "alice" })).rest(), "id"));
  assert.deepEqual(
    accepted.filter((id) => !received.has(id)),
    [],
  );
});

test("a stock EventSource resumes by itself after a restart, with no repeat", async () => {
  const { gateway, client } = await serve();
  const source = new EventSource(`${gateway.url}/ramen/receive?user=alice&seq=0`);
  defer(() => source.close());
  const inbox = new Inbox();
  source.onmessage = ({ lastEventId, data }) => inbox.push([lastEventId, JSON.parse(data).data]);
  await client.publish({ user: "alice", data: "before" });
  assert.deepEqual(await inbox.next(), ["1", "before"]);
  await gateway.restart();
  await client.publish({ user: "alice", data: "after" });
  assert.deepEqual(await inbox.next(), ["2", "after"]);
});
