import assert from "node:assert/strict";
import { assertEnds, Call, invoke, ramen } from "../support/grpc.js";
import { grpc } from "../support/grpc_stream.js";
import "../support/needs_grpc.js";
import { openRaw } from "../support/raw.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer, keyFlags, makeToken } from "../support/tokens.js";
import { change, envelope, Operation, transistor } from "../support/transistor.js";
import { sse } from "../support/transports.js";
import { KiB, range } from "../support/values.js";
import { until } from "../support/wait.js";

const serveWith = (...flags) => serve(["--threads", 4, ...flags], { grpc: true });
const ping = (client) => invoke(client, transistor.Command, { args: ["ping"] });
const overloaded = [{ event: "bye", reason: "overloaded", reconnect: true }, { event: "end" }];

test("calls count against --max-connections, together with HTTP's connections", async () => {
  const { client } = await serveWith("--max-connections", 2);
  const first = await client.connect(grpc, { user: "alice" });
  await client.connect(grpc, { user: "bob" });
  await assertEnds(ping(client), "UNAVAILABLE", /--max-connections/);
  assert.deepEqual(await (await client.connect(sse, { user: "carol" })).take(2), overloaded);
  first.close();
  await until("room", async () => (await ping(client).status()).code === "OK");
});

test("past the connect rate a call is refused, and does not replace the one that is open", async () => {
  const { client } = await serveWith("--address-connect-rate", "1/1d");
  const admitted = await client.connect(grpc, { user: "alice" });
  for (const [method, frame] of [
    [ramen.Receive, { open: { user: "alice" } }],
    [transistor.Subscribe, change(Operation.add, "news")],
  ]) {
    await assertEnds(invoke(client, method, frame), "RESOURCE_EXHAUSTED", /--address-connect-rate/);
  }
  assert.deepEqual(await admitted.rest(), []);
});

test("past the frame rate a device gets an error frame, and a transistor subscriber is ended", async () => {
  const { client } = await serveWith("--address-frame-rate", "1/1d");
  const stream = await client.connect(grpc, { user: "alice" });
  await stream.subscribe("a");
  assert.match((await stream.command({ subscribe: "b" })).error.message, /--address-frame-rate/);
  const subscriber = invoke(client, transistor.Subscribe, change(Operation.add, "a"));
  await assertEnds(subscriber, "RESOURCE_EXHAUSTED", /--address-frame-rate/);
});

test("--max-subscriptions holds for a transistor subscriber", async () => {
  const { client } = await serveWith("--max-subscriptions", 2);
  const changes = ["a", "b", "c"].map((topic) => change(Operation.add, topic));
  await assertEnds(invoke(client, transistor.Subscribe, ...changes), "INVALID_ARGUMENT", /2/);
});

test("past --max-stored-bytes both kinds of publisher get UNAVAILABLE", async () => {
  const { client } = await serveWith("--max-stored-bytes", "256KiB");
  await client.register({ user: "alice", topic: "news" });
  const data = Buffer.alloc(100 * KiB);
  const stream = invoke(client, transistor.Publish, ...range(8).map(() => envelope("news", data)));
  await assertEnds(stream, "UNAVAILABLE", /--max-stored-bytes/);
  const messages = range(3).map(() => ({ topic: "news", data }));
  await assertEnds(invoke(client, ramen.Publish, { messages }), "UNAVAILABLE", /--max-stored-bytes/);
});

test("a frame past --max-body-bytes, or metadata past --max-header-bytes, fails the call", async () => {
  const { client } = await serveWith("--max-body-bytes", "64KiB", "--max-payload-bytes", "32KiB");
  const data = Buffer.alloc(30 * KiB);
  const messages = range(3).map(() => ({ topic: "news", data }));
  await assertEnds(invoke(client, ramen.Publish, { messages }), "RESOURCE_EXHAUSTED", /65536/);
  const stream = invoke(client, transistor.Publish, envelope("news", Buffer.alloc(70 * KiB)));
  await assertEnds(stream, "RESOURCE_EXHAUSTED", /65536/);
  assert.equal(await client.metric("ramen_messages_published_total"), 0);

  assert.notEqual((await ping(client.with({ padding: "x".repeat(20 * KiB) })).status()).code, "OK");
  assert.equal((await ping(client.with({ padding: "x".repeat(12 * KiB) })).status()).code, "OK");
});

test("a frame past 64 KiB ends a token's call, and not an API key's", async () => {
  const { client } = await serveWith(...keyFlags);
  const [alice, backend] = [makeToken({ sub: "alice", topics: ["*"] }), apiKey].map((each) => client.with(bearer(each)));
  // The field's tag and length take 4 bytes. A frame that gets through is answered: its topic is too long.
  const frameOf = (bytes) => ({ subscribe: "x".repeat(bytes - 4) });
  const assertTooLarge = async (call) =>
    assert.equal((await assertEnds(call, "RESOURCE_EXHAUSTED", /over 65536 bytes/)).name, "frame_too_large");

  const stream = await alice.connect(grpc, {});
  assert.match((await stream.command(frameOf(64 * KiB))).error.message, /topic/);
  await assertTooLarge(stream.call.send(frameOf(64 * KiB + 1)));
  await assertTooLarge(invoke(alice, ramen.Receive, { open: { locale: "x".repeat(64 * KiB) } }));
  await assertTooLarge(invoke(alice, transistor.Subscribe, change(Operation.add, "x".repeat(64 * KiB))));

  const keyed = await backend.connect(grpc, { user: "alice" });
  assert.match((await keyed.command(frameOf(64 * KiB + 1))).error.message, /topic/);
  const data = Buffer.alloc(100 * KiB, "x");
  await invoke(backend, ramen.Publish, { messages: [{ users: ["alice"], data }] }).answer();
  assert.equal((await keyed.next()).data_base64, data.toString("base64"));
});

test("a call with no first frame, and a connection with no handshake, end after --request-timeout", async () => {
  const { gateway, client } = await serveWith("--request-timeout", "1s");
  const silent = await openRaw(`http://${gateway.grpcAddress}`);
  await assertEnds(new Call(client, ramen.Receive), "DEADLINE_EXCEEDED", /--request-timeout/);
  await silent.closed();
});
