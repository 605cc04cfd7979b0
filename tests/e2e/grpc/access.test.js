import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { before } from "node:test";
import { makeCertificate } from "../support/certificates.js";
import { Client } from "../support/client.js";
import { runGateway } from "../support/gateway.js";
import { assertEnds, Call, health, invoke, ramen } from "../support/grpc.js";
import { grpc } from "../support/grpc_stream.js";
import "../support/needs_grpc.js";
import { Redis } from "../support/redis.js";
import { suite, test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer, keyFlags, makeToken, secondsFromNow } from "../support/tokens.js";
import { change, envelope, Operation, Subscriber, textOf, transistor, transmit } from "../support/transistor.js";
import { until } from "../support/wait.js";

/** Each method that needs an API key, with a good request. */
const forBackends = [
  [ramen.Receive, { open: { relay: "another-gateway" } }],
  [transistor.Publish, envelope("news", "1")],
  [transistor.Command, { args: ["ping"] }],
];
const forClients = [
  [ramen.Publish, { messages: [{ topic: "news" }] }],
  [ramen.Receive, { open: { user: "alice" } }],
  [transistor.Subscribe, change(Operation.add, "news")],
];

suite("gRPC with keys", () => {
  let anyone, backend;
  const as = (claims, options) => anyone.with(bearer(makeToken(claims, options)));

  before(async () => {
    ({ client: anyone } = await serve([...keyFlags, "--threads", 4], { grpc: true }));
    backend = anyone.with(bearer(apiKey));
  });

  test("every method needs a valid credential, but health does not", async () => {
    const callers = [
      anyone,
      anyone.with({ "X-API-Key": "wrong" }),
      as({ sub: "alice" }, { key: "another-secret-0123456789abcdef-0123456789" }),
      as({ sub: "alice", exp: secondsFromNow(-60) }),
    ];
    for (const [method, frame] of [...forBackends, ...forClients]) {
      await Promise.all(callers.map((caller) => assertEnds(invoke(caller, method, frame), "UNAUTHENTICATED")));
    }
    assert.equal((await invoke(anyone, health.Check, {}).answer()).status, "SERVING");
  });

  test("a token cannot publish to users or as a transistor, give commands or relay", async () => {
    for (const [method, frame] of forBackends) {
      const call = invoke(as({ sub: "alice", topics: ["*"], publish: ["*"] }), method, frame);
      assert.equal((await assertEnds(call, "PERMISSION_DENIED", /API key/)).name, "api_key_required");
    }
    const call = invoke(as({ sub: "alice", publish: ["*"] }), ramen.Publish, { messages: [{ users: ["mallory"] }] });
    assert.equal((await assertEnds(call, "PERMISSION_DENIED")).name, "publish_forbidden");
    assert.equal((await backend.devices("mallory")).waiting, 0);
  });

  test("an API key works under either name, for any user", async () => {
    for (const caller of [backend, anyone.with({ "X-API-Key": apiKey })]) {
      const stream = await caller.connect(grpc, { user: "carol" });
      const { ids } = await invoke(caller, ramen.Publish, { messages: [{ users: ["carol"] }] }).answer();
      const { id, seq } = await stream.next();
      assert.deepEqual([id], ids);
      await stream.ack(seq);
    }
  });

  test("a token is its own user, within its topics", async () => {
    const alice = as({ sub: "alice", topics: ["news"] });
    const stream = await alice.connect(grpc, { user: "bob" });
    const [, id] = await backend.publish(["bob", "alice"].map((user) => ({ user, data: user })));
    assert.equal((await stream.next()).id, id);
    assert.equal((await stream.command({ subscribe: "secrets" })).error.code, "topic_forbidden");
    assert.deepEqual(await stream.subscribe("news/seoul"), ["news/seoul"]);
    const open = { topics: { topics: ["secrets"] } };
    await assertEnds(invoke(alice, ramen.Receive, { open }), "PERMISSION_DENIED", /secrets/);
  });

  test("a transistor subscriber with a token is held to its topics", async () => {
    for (const forbidden of ["*", "secrets", "$events"]) {
      const subscriber = new Subscriber(as({ sub: "alice", topics: ["news", "probe"] }), backend);
      await subscriber.apply(change(Operation.add, "news"));
      await transmit(backend, envelope("news", "allowed"));
      assert.equal(textOf(await subscriber.next()), "allowed");
      await assertEnds(subscriber.send(change(Operation.add, forbidden)), "PERMISSION_DENIED", /topics claim/);
    }
  });

  test("calls end when their token expires", async () => {
    const brief = as({ sub: "dave", topics: ["news"], exp: secondsFromNow(3) });
    const subscriber = new Call(brief, transistor.Subscribe).send(change(Operation.add, "news"));
    const stream = await brief.connect(grpc, {});
    assert.deepEqual(await stream.next(), { event: "bye", reason: "token_expired", reconnect: true });
    for (const call of [stream.call, subscriber]) {
      assert.equal((await assertEnds(call, "UNAUTHENTICATED")).name, "token_expired");
    }
  });
});

for (const store of ["memory", "redis"]) {
  test(`a token's user has at most --max-user-devices subscribers, on ${store}`, async () => {
    const url = store === "redis" ? (await Redis.start()).url : store;
    const { client } = await serve([...keyFlags, "--store", url, "--max-user-devices", 2], { grpc: true });
    const backend = client.with(bearer(apiKey));
    const [alice, bob] = ["alice", "bob"].map((sub) => client.with(bearer(makeToken({ sub, topics: ["*"] }))));
    const subscribers = [];
    for (const caller of [alice, bob, backend, backend, backend, alice, alice]) {
      subscribers.push(await new Subscriber(caller, backend).apply(change(Operation.add, "news")));
    }
    assert.equal((await assertEnds(subscribers.shift(), "PERMISSION_DENIED")).name, "revoked");
    await transmit(backend, envelope("news", "still here"));
    for (const subscriber of subscribers) assert.equal(textOf(await subscriber.next()), "still here");
  });
}

test("open mode does not serve gRPC beyond loopback", async () => {
  const { code, stderr } = await runGateway(["check-config", "--grpc-listen", "0.0.0.0:0"]);
  assert.equal(code, 2);
  assert.match(stderr, /--grpc-listen.*--insecure/);
});

const ping = async (client) => (await invoke(client, transistor.Command, { args: ["ping"] }).status()).code;

/** A gateway with the `first` certificate. */
async function serveTls() {
  const [first, second] = await Promise.all(["localhost", "localhost"].map(makeCertificate));
  const { gateway, client: plain } = await serve(["--tls-cert", first.cert, "--tls-key", first.key], { grpc: true });
  const trusting = ({ ca }) => new Client(() => gateway.url, { ca }, plain.grpcAddress);
  return { gateway, plain, trusting, first, second };
}

test("with TLS, a plain call fails, as does one that trusts another certificate", async () => {
  const { plain, trusting, first, second } = await serveTls();
  const codes = await Promise.all([trusting(first), plain, trusting(second)].map(ping));
  assert.deepEqual(codes, ["OK", "UNAVAILABLE", "UNAVAILABLE"]);
});

test("half a renewal keeps the old certificate, and the whole one is served without dropping anyone", async () => {
  const { gateway, trusting, first, second } = await serveTls();
  const stream = await trusting(first).connect(grpc, { user: "alice" });
  copyFileSync(second.cert, first.cert);
  await until("the warning", async () => {
    assert.equal(await ping(trusting(first)), "OK");
    return / warning .*key\.pem.*old certificate/.test(gateway.stderr);
  });
  copyFileSync(second.key, first.key);
  await until("the new certificate", async () => (await ping(trusting(second))) === "OK");
  const { ids } = await invoke(trusting(second), ramen.Publish, { messages: [{ users: ["alice"] }] }).answer();
  assert.equal((await stream.next()).id, ids[0]);
});
