import assert from "node:assert/strict";
import { untilMetrics } from "../support/metrics.js";
import { outputOf } from "../support/program.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { sse, websocket } from "../support/transports.js";
import { KiB, range } from "../support/values.js";
import { until } from "../support/wait.js";

test("promtool accepts the metrics, idle and in use, and no label holds a user or a topic", async () => {
  const { client } = await serve(["--threads", 4]);
  const idle = await client.get("/metrics");
  const stream = await client.connect(websocket, {
    user: "private-user",
    device: "private-device",
    topic: "private-topic",
  });
  await client.publish({ topic: "private-topic", type: "private-type", data: 1 });
  await stream.ack((await stream.next()).seq);
  await client.post("private-room", "private-user", "hello");
  await client.get("/private-path");
  const id = await client.publish({ user: "private-user", type: "private-type", data: 1 });
  await client.withdraw(id, { user: "private-user" });
  await client.fate(id, { user: "private-user" });
  await client.grants("PUT", "private-user", "private-grant");
  await client.revoke("private-user", { jti: "private-jti" });
  for (const { headers, text } of [idle, await client.get("/metrics")]) {
    assert.match(headers["content-type"], /^text\/plain/);
    assert.match(text, /^ramen_ready 1$/m);
    for (const name of ["unacked_total", "revocations", "fate_bytes"])
      assert.match(text, new RegExp(`^ramen_${name} \\d`, "m"));
    assert.doesNotMatch(text, /private/);
    await outputOf("promtool", ["check", "metrics"], { input: text });
  }
});

test("connections are counted by transport, and closes by reason", async () => {
  const { client } = await serve(["--threads", 4]);
  const streams = await Promise.all(range(5).map((i) => client.connect(i < 3 ? sse : websocket, { user: `user${i}` })));
  const member = await client.join("room");
  await untilMetrics(client, {
    'ramen_connections{transport="sse"}': 3,
    'ramen_connections{transport="websocket"}': 2,
    'ramen_connections{transport="chat"}': 1,
    ramen_devices: 5,
  });
  assert.ok((await client.metric('ramen_connections{transport="http"}')) >= 1);

  await client.connect(websocket, { user: "user0" });
  await client.forget({ user: "user1" });
  streams[3].close();
  member.socket.close();
  await untilMetrics(client, {
    'ramen_connections{transport="sse"}': 1,
    'ramen_connections{transport="websocket"}': 2,
    'ramen_connections{transport="chat"}': 0,
    'ramen_closes_total{reason="replaced"}': 1,
    'ramen_closes_total{reason="revoked"}': 1,
    'ramen_closes_total{reason="closed"}': 2,
    ramen_devices: 4,
  });
});

test("messages are counted by fate, and answers by status", async () => {
  const { client } = await serve(["--threads", 4, "--mailbox-messages", 3]);
  const stream = await client.connect(websocket, { user: "online" });
  await client.register({ user: "offline" });
  await client.publish(range(2).map((data) => ({ user: "online", data })));
  await stream.ack((await stream.take(2))[1].seq);
  await client.publish(range(4).map((data) => ({ user: "offline", data, dedup: "k" })));
  await client.publish(range(6).map(() => ({ user: "offline", data: "x".repeat(100 * KiB) })));
  await client.publish({ user: "unknown", data: 1, ttl: 1 });
  await client.tryPublish({});
  await untilMetrics(client, {
    ramen_messages_published_total: 13,
    ramen_messages_sent_total: 2,
    'ramen_messages_total{fate="acked"}': 2,
    'ramen_messages_total{fate="replaced"}': 3,
    'ramen_messages_total{fate="dropped"}': 4,
    'ramen_messages_total{fate="expired"}': 1,
    ramen_pending_messages: 3,
    'ramen_http_responses_total{code="202"}': 4,
    'ramen_http_responses_total{code="400"}': 1,
  });
  await until(
    "three messages' bytes",
    async () => Math.floor((await client.metric("ramen_stored_bytes")) / (100 * KiB)) === 3,
  );
  const resident = await client.metric("ramen_resident_bytes");
  assert.ok(0 < resident && resident < 100 * KiB, `${resident} bytes are resident`);
});

test("the histograms fill as messages pass", async () => {
  const { client } = await serve();
  const stream = await client.connect(websocket, { user: "alice" });
  await client.publish({ user: "alice", data: 1 });
  await stream.ack((await stream.next()).seq);
  for (const name of ["mailbox_depth", "publish_to_write_seconds", "ack_seconds", "commit_seconds"]) {
    await until(`ramen_${name}`, async () => (await client.metric(`ramen_${name}_bucket{le="+Inf"}`)) > 0);
    const sum = await client.metric(`ramen_${name}_sum`);
    assert.ok(0 < sum && sum < 60, `ramen_${name}_sum is ${sum}`);
  }
});

test("a client's own close is not counted as a refusal, whatever its code", async () => {
  const { client } = await serve();
  const codes = [1002, 1007, 1009];
  for (const code of codes) {
    (await client.connect(websocket, { user: `user${code}` })).socket.close(code);
    (await client.join("room")).socket.close(code);
  }
  const closes = (reason) => client.metric(`ramen_closes_total{reason="${reason}"}`);
  await until("the closes", async () => (await closes("closed")) + (await closes("refused")) === 2 * codes.length);
  assert.equal(await closes("refused"), 0);
});
