import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { assertEnds, Call, invoke, ramen } from "../support/grpc.js";
import { grpc } from "../support/grpc_stream.js";
import "../support/needs_grpc.js";
import { defer, test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { overSetups } from "../support/setups.js";
import { sse } from "../support/transports.js";
import { KiB, pluck, range, unique } from "../support/values.js";
import { until } from "../support/wait.js";

/** A call whose frames come as they are. */
async function open(client, fields) {
  const call = new Call(client, ramen.Receive).send({ open: fields });
  assert.equal((await call.next()).frame, "opened");
  return call;
}

overSetups("a device on gRPC", [], (deployment) => {
  test("it moves to SSE in mid-stream and back, on one mailbox and sequence", async () => {
    const [user, topic] = [unique("user"), unique("topic")];
    const publish = (...numbers) => deployment.publish(numbers.map((data) => ({ topic, data })));
    const numbered = (messages) => messages.map(({ seq, data }) => [seq, data]);
    const expected = (...numbers) => numbers.map((n) => [n, n]);

    const first = await deployment.connect(grpc, { user, topic });
    await publish(1, 2, 3, 4);
    assert.deepEqual(numbered(await first.take(4)), expected(1, 2, 3, 4));
    await first.ack(1);

    const second = await deployment.connect(sse, { user, seq: 2 });
    assert.deepEqual(await first.next(), { event: "bye", reason: "replaced", reconnect: false });
    assert.equal((await assertEnds(first.call, "ABORTED")).name, "replaced");
    await publish(5);
    assert.deepEqual(numbered(await second.take(3)), expected(3, 4, 5));

    const third = await deployment.connect(grpc, { user, seq: 4 });
    await publish(6);
    assert.deepEqual(numbered(await third.take(2)), expected(5, 6));
  });

  test("bytes come raw, and JSON comes as its text", async () => {
    const user = unique("user");
    const call = await open(deployment, { user });
    const bytes = Buffer.from(range(256));
    await deployment.publish({ user, data_base64: bytes.toString("base64") });
    await deployment.publish({ user, data_base64: "" });
    await deployment.publish(`{"user":"${user}","data":{"fare": 12.50, "to": "서울"}}`);
    assert.deepEqual(
      (await call.take(3)).map(({ message }) => [message.data, message.is_json]),
      [
        [bytes, false],
        [Buffer.alloc(0), false],
        [Buffer.from('{"fare":12.50,"to":"서울"}'), true],
      ],
    );
  });

  test("a backlog stays in the mailbox, where a high one overtakes it", async () => {
    const user = unique("user");
    const stream = await deployment.connect(grpc, { user });
    stream.call.pause();
    const low = await deployment.publish(range(500).map(() => ({ user, priority: "low", data: "x".repeat(4 * KiB) })));
    await until("the backlog to start", async () => (await deployment.mailbox({ user })).pending[0]?.sent);
    const high = await deployment.publish({ user, priority: "high", data: "high" });
    await until("the high one to be queued", async () => (await deployment.device({ user })).pending === 501);
    stream.call.resume();
    const ids = pluck(await stream.take(501), "id");
    // The client's own buffer and its HTTP/2 window hold 16 each.
    assert.ok(ids.indexOf(high) <= 100, `it came after ${ids.indexOf(high)} messages`);
    assert.deepEqual(
      ids.filter((id) => id !== high),
      low,
    );
  });

  test("a number that it was never given brings a gap, which is numbered and acknowledged", async () => {
    const user = unique("user");
    const call = await open(deployment, { user, seq: 41 });
    assert.deepEqual((await call.next()).gap, { seq: 42, reason: "reset" });
    call.send({ ack: 42 });
    await until("the ack", async () => (await deployment.device({ user })).last_ack);
  });

  test("a refused frame is answered with an error, and the stream goes on", async () => {
    const stream = await deployment.connect(grpc, { user: unique("user") });
    for (const [frame, cause] of [
      [{}, /ack, subscribe, unsubscribe, token or publish/],
      [{ open: { user: "again" } }, /ack, subscribe, unsubscribe, token or publish/],
      [{ subscribe: "a//b" }, /topic/],
      [{ unsubscribe: "" }, /topic/],
      [{ ack: 2 ** 53 }, /ack/],
      [{ ack: 7 }, /7/],
    ]) {
      assert.match((await stream.command(frame)).error.message, cause);
    }
    assert.deepEqual(await stream.rest(), []);
  });

  test("a client that has ended its half of the call still receives", async () => {
    const user = unique("user");
    const call = (await open(deployment, { user })).endInput();
    const id = await deployment.publish({ user, data: 1 });
    assert.equal((await call.next()).message.id, id);
  });

  test("a call that does not begin with a valid open is refused", async () => {
    for (const [frames, cause] of [
      [[], /first frame/],
      [[{ ack: 1 }], /must be open/],
      [[{ open: {} }], /user/],
      [[{ open: { user: "alice", topics: { topics: ["a//b"] } } }], /topic/],
      [[{ open: { user: "alice", seq: 2 ** 53 } }], /seq/],
    ]) {
      await assertEnds(invoke(deployment, ramen.Receive, ...frames), "INVALID_ARGUMENT", cause);
    }
    const raw = { ...ramen.Receive, requestSerialize: (bytes) => bytes };
    await assertEnds(invoke(deployment, raw, Buffer.from([0x0a, 0x7f])), "INVALID_ARGUMENT", /ClientFrame/);
  });

  test("its coming, its receipts and its going are events", async () => {
    const [user, watcher] = [unique("user"), { user: unique("backend") }];
    const events = await deployment.connect(sse, { ...watcher, topic: "$events" });
    defer(() => deployment.forget(watcher));
    async function next() {
      const { topic, data } = await events.next();
      return data.user === user ? { topic, ...data } : next();
    }

    const stream = await deployment.connect(grpc, { user, platform: "ios" });
    const connected = await next();
    assert.deepEqual([connected.topic, connected.context.platform], ["$events/connected", "ios"]);
    const id = await deployment.publish({ user, data: 1, receipt: true });
    await stream.ack((await stream.next()).seq);
    const acked = await next();
    assert.deepEqual([acked.topic, acked.message_id], ["$events/acked", id]);
    stream.close();
    const left = await next();
    assert.deepEqual([left.topic, left.reason], ["$events/disconnected", "closed"]);
  });

  test("operators see its round trip, which a device on SSE does not have", async () => {
    const [user, other] = [unique("user"), unique("user")];
    const streams = [await deployment.connect(grpc, { user }), await deployment.connect(sse, { user: other })];
    assert.equal((await deployment.device({ user })).rtt_ms ?? null, null);
    const start = Date.now();
    await deployment.publish({ users: [user, other], data: 1 });
    for (const stream of streams) await stream.next();
    await sleep(60); // The delay to be measured.
    for (const stream of streams) await stream.ack(1);
    const most = Date.now() - start + 1;
    const measured = await until("the round trip", async () => (await deployment.device({ user })).rtt_ms);
    assert.ok(50 <= measured && measured <= most, `${measured} ms is not from 50 to ${most}`);
    assert.equal((await deployment.device({ user: other })).rtt_ms ?? null, null);
  });
});

test("metrics have the round trips, but none from an ack that was refused", async () => {
  const { client } = await serve([], { grpc: true });
  const stream = await client.connect(grpc, { user: "alice" });
  await client.publish({ user: "alice", data: 1 });
  await stream.next();
  assert.ok((await stream.command({ ack: 99 })).error);
  assert.equal(await client.metric("ramen_round_trip_seconds_count"), 0);
  await sleep(60); // The delay to be measured.
  await stream.ack(1);
  await stream.ack(1);
  assert.equal(await client.metric("ramen_round_trip_seconds_count"), 1);
  assert.ok((await client.metric("ramen_round_trip_seconds_sum")) >= 0.05);
  assert.equal(await client.metric('ramen_connections{transport="grpc"}'), 1);
  stream.close();
  await until("the call to go", async () => (await client.metric('ramen_connections{transport="grpc"}')) === 0);
});

test("a quiet stream is sent heartbeats, and outlasts --idle-timeout", async () => {
  const { client } = await serve(["--heartbeat", "100ms", "--idle-timeout", "300ms"], { grpc: true });
  const call = await open(client, { user: "alice" });
  assert.deepEqual(pluck(await call.take(4), "frame"), Array(4).fill("heartbeat"));
});

test("a device that reads nothing is ended as slow, and its messages wait for it", async () => {
  const { client } = await serve(["--write-timeout", "500ms"], { grpc: true });
  const stalled = await client.connect(grpc, { user: "alice" });
  stalled.call.pause();
  const ids = await client.publish(range(200).map(() => ({ user: "alice", data: "x".repeat(8 * KiB) })));
  await until("the device to be offline", async () => !(await client.device({ user: "alice" })).online);
  assert.equal(await client.metric('ramen_closes_total{reason="slow"}'), 1);
  assert.deepEqual(pluck(await (await client.connect(sse, { user: "alice" })).take(200), "id"), ids);
});
