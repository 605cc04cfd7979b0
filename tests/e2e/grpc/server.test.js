import assert from "node:assert/strict";
import { once } from "node:events";
import http2 from "node:http2";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { runGateway } from "../support/gateway.js";
import { assertEnds, Call, health, invoke, loadService, ramen } from "../support/grpc.js";
import { grpc } from "../support/grpc_stream.js";
import { assertPeakWithin } from "../support/memory.js";
import "../support/needs_grpc.js";
import { Redis } from "../support/redis.js";
import { defer, test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { keyFlags } from "../support/tokens.js";
import { envelope, listen, transistor } from "../support/transistor.js";
import { sse } from "../support/transports.js";
import { KiB, MiB, pluck, range } from "../support/values.js";
import { until, within } from "../support/wait.js";

const serveWith = (...flags) => serve(["--threads", 4, ...flags], { grpc: true });

function openHttp2(gateway) {
  const session = http2.connect(`http://${gateway.grpcAddress}`).on("error", () => {});
  defer(() => session.destroy());
  return session;
}

const callHeaders = (path) => ({ ":method": "POST", ":path": path, "content-type": "application/grpc", te: "trailers" });

const methods = {
  "grpc.health.v1.Health": ["Check", "Watch"],
  "grpc.reflection.v1alpha.ServerReflection": ["ServerReflectionInfo"],
  "ramen.v1.Ramen": ["Receive", "Publish"],
  "transistor.v1.TransistorService": ["Command", "Publish", "Subscribe"],
};

test("the banner's second line has the port, which a second gateway cannot take", async () => {
  const { gateway } = await serveWith();
  assert.match(gateway.stdout.split("\n")[1], /^gRPC on 127\.0\.0\.1:[1-9]\d*$/);
  const { code, stderr } = await runGateway(["--listen", "127.0.0.1:0", "--grpc-listen", gateway.grpcAddress]);
  assert.equal(code, 1);
  assert.match(stderr, /^.*in use.*--grpc-listen.*\n$/);
});

test("reflection lists and describes every service, with no credential", async () => {
  const { client } = await serveWith(...keyFlags);
  const schema = fileURLToPath(new URL("reflection.proto", import.meta.url));
  const { ServerReflectionInfo } = loadService(schema, "grpc.reflection.v1alpha.ServerReflection");
  const ask = (question) => invoke(client, ServerReflectionInfo, question).answer();
  const { services } = await ask({ list_services: "*" });
  assert.deepEqual(pluck(services.list, "name").sort(), Object.keys(methods));
  for (const [name, expected] of Object.entries(methods)) {
    const [file] = (await ask({ file_containing_symbol: name })).files.list;
    assert.equal(`${file.package}.${file.services[0].name}`, name);
    assert.deepEqual(pluck(file.services[0].methods, "name"), expected);
  }
});

test("a client may ping as often as it likes, with no call open", async () => {
  const { gateway } = await serveWith();
  const session = http2.connect(`http://${gateway.grpcAddress}`);
  defer(() => session.destroy());
  await once(session, "remoteSettings");
  const dismissals = [];
  session.on("goaway", (code) => dismissals.push(code)).on("error", () => {});
  for (let pings = 0; pings < 20; pings++) await promisify(session.ping).call(session);
  assert.deepEqual(dismissals, []);
});

test("an unknown method is UNIMPLEMENTED", async () => {
  const { client } = await serveWith();
  await assertEnds(invoke(client, { ...ramen.Publish, path: "/ramen.v1.Ramen/Other" }, {}), "UNIMPLEMENTED", /^/);
});

test("a compressed frame is refused, and not inflated", async (context) => {
  const { gateway } = await serveWith();
  const session = openHttp2(gateway);
  const frame = Buffer.concat([Buffer.of(1, 0, 0, 0, 0), gzipSync(Buffer.alloc(200 * MiB))]);
  frame.writeUInt32BE(frame.length - 5, 1);
  for (const { path } of [health.Check, ramen.Receive]) {
    const stream = session.request({ ...callHeaders(path), "grpc-encoding": "gzip" }).on("error", () => {});
    const [headers] = await within("the answer", once(stream.end(frame), "response"));
    assert.equal(headers["grpc-status"], "12");
    assert.match(decodeURIComponent(headers["grpc-message"]), /gzip.* disabled/);
  }
  assertPeakWithin(context, gateway, 100 * MiB);
});

test("health knows the services by name", async () => {
  const { client } = await serveWith(...keyFlags);
  assert.equal((await invoke(client, health.Check, { service: "ramen.v1.Ramen" }).answer()).status, "SERVING");
  await assertEnds(invoke(client, health.Check, { service: "other" }), "NOT_FOUND");
  assert.equal((await invoke(client, health.Watch, { service: "other" }).next()).status, "SERVICE_UNKNOWN");
});

test("one connection's health watches are bounded, and another's check is still answered", async () => {
  const { gateway, client } = await serveWith(...keyFlags, "--max-buffered-bytes", "12MiB");
  const session = openHttp2(gateway);
  const watch = async () => {
    const stream = session.request(callHeaders(health.Watch.path)).on("error", () => {});
    stream.end(Buffer.alloc(5));
    return new Promise((resolve) => stream.on("data", () => resolve("open")).on("close", () => resolve("refused")));
  };
  const outcomes = await within("the watches", Promise.all(range(300).map(watch)));
  // Its own, and an eighth of the buffers at 24 KiB each.
  assert.equal(outcomes.filter((each) => each === "open").length, 1 + 64);
  assert.equal((await invoke(client, health.Check, {}).answer()).status, "SERVING");
});

test("health follows the store, and publishers are told to try again while it is away", async () => {
  const redis = await Redis.start();
  const { client } = await serveWith("--store", redis.url);
  const watch = invoke(client, health.Watch, {});
  assert.equal((await watch.next()).status, "SERVING");
  await redis.kill();
  assert.equal((await watch.next()).status, "NOT_SERVING");
  await assertEnds(invoke(client, ramen.Publish, { messages: [{ topic: "news" }] }), "UNAVAILABLE", /store/);
  await assertEnds(invoke(client, transistor.Publish, envelope("news", "1")), "UNAVAILABLE", /store/);
  await redis.restart();
  assert.equal((await watch.next()).status, "SERVING");
});

test("during --drain-delay health fails and new calls are refused, while open streams still work", async () => {
  const { gateway, client } = await serveWith("--drain-delay", "10m");
  defer(() => gateway.kill());
  const watches = ["", "ramen.v1.Ramen", "transistor.v1.TransistorService"].map((service) =>
    invoke(client, health.Watch, { service }),
  );
  for (const watch of watches) assert.equal((await watch.next()).status, "SERVING");
  await assertEnds(invoke(client, health.Check, { service: "other" }), "NOT_FOUND", /^/);
  const stream = await client.connect(grpc, { user: "alice" });

  gateway.program.signal("SIGTERM");
  for (const watch of watches) assert.equal((await watch.next()).status, "NOT_SERVING");
  assert.deepEqual(await stream.subscribe("news"), ["news"]);
  const late = await client.connect(grpc, { user: "bob" });
  assert.deepEqual(await late.next(), { event: "bye", reason: "shutdown", reconnect: true });
  await assertEnds(invoke(client, ramen.Publish, { messages: [{ topic: "news" }] }), "UNAVAILABLE", /shutting down/);
});

test("SIGTERM ends every kind of call with UNAVAILABLE, and devices with bye first", async () => {
  const { gateway, client } = await serveWith();
  const streams = await Promise.all(range(4).map((i) => client.connect(grpc, { user: `user${i}` })));
  const calls = [
    await listen(client, "news"),
    new Call(client, transistor.Publish).send(envelope("other", "1")),
    invoke(client, transistor.Command, { args: ["rates"] }),
    ...pluck(streams, "call"),
  ];
  await until("the calls", async () => (await client.metric('ramen_connections{transport="transistor"}')) === 3);
  await gateway.stop();
  for (const stream of streams) {
    assert.deepEqual(await stream.take(2), [{ event: "bye", reason: "shutdown", reconnect: true }, { event: "end" }]);
  }
  for (const call of calls) await assertEnds(call, "UNAVAILABLE", /shutting down/);
});

test("a stalled stream and a health watch do not hold up a stop", async () => {
  const { gateway, client } = await serveWith("--write-timeout", "10m");
  await invoke(client, health.Watch, {}).next();
  (await client.connect(grpc, { user: "alice" })).call.pause();
  await client.publish(range(100).map(() => ({ user: "alice", data: "x".repeat(8 * KiB) })));
  await gateway.stop();
});

test("a transistor publisher that a stop cuts off is told exactly how much was accepted", async () => {
  const { gateway, client } = await serveWith("--mailbox-messages", 1_000_000);
  await client.register({ user: "alice", topic: "news" });
  const publisher = new Call(client, transistor.Publish);
  const sending = (async () => {
    for (let n = 0; await publisher.sendWhenAble(envelope("news", `${n}`)); ) n++;
  })();
  await until("some load", async () => (await client.device({ user: "alice" })).pending > 100);
  await gateway.restart();
  await sending;
  const { message } = await assertEnds(publisher, "UNAVAILABLE", /accepted: \d+$/);
  const received = await (await client.connect(sse, { user: "alice" })).rest();
  assert.deepEqual(pluck(received, "data"), range(Number(message.match(/\d+$/))));
});
