import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { Backend } from "../support/backend.js";
import { makeCertificate } from "../support/certificates.js";
import { makeFile } from "../support/files.js";
import { test } from "../support/scope.js";
import { websocket } from "../support/transports.js";
import { outcomeCount, serveRules, signatureOf, untilOutcomes } from "../support/triggers.js";
import { KiB, pluck, range } from "../support/values.js";
import { until } from "../support/wait.js";

/** A gateway whose rule `trip` fetches `/DATA` for alice, who is connected. */
async function serveFetch(backend, keys = {}, flags = [], options = {}) {
  const trip = { users: "alice", fetch: `${backend.url}/{data}`, timeout: "5m", ...keys };
  const { client, gateway } = await serveRules({ trip }, flags, options);
  const alice = await client.connect(websocket, { user: "alice" });
  return { client, gateway, alice, fire: (data = 1) => client.publish({ topic: "trip", data }) };
}

test("a backend that is down, then failing, then slow is called until it answers", async () => {
  const backend = await Backend.start();
  const { client, gateway, alice, fire } = await serveFetch(backend, { timeout: "2s" });
  backend.goDown();
  await fire();
  await gateway.program.printed("stderr", /trigger "trip" retried: .*connect/);
  await backend.comeUp();
  (await backend.next()).answer(500, "not this");
  await backend.next();
  (await backend.next()).answer(200, "at last");
  assert.deepEqual((await alice.next()).data, "at last");
  await untilOutcomes(client, "trip", { pushed: 1, failed: 0 });
});

test("a gzipped answer is unpacked, and counts at its full size", async () => {
  const backend = await Backend.start();
  backend.handle = (call) => {
    const data = call.url === "/small" ? { city: "Åre" } : "x".repeat(50_000 * KiB);
    call.answer(200, gzipSync(JSON.stringify(data)), { "Content-Type": "application/json", "Content-Encoding": "gzip" });
  };
  const { client, alice, fire } = await serveFetch(backend);
  await fire("huge");
  await untilOutcomes(client, "trip", { failed: 1 });
  await fire("small");
  assert.deepEqual((await alice.next()).data, { city: "Åre" });
});

test("408, 429, 5xx and a broken connection are tried again; other statuses are not", async () => {
  const backend = await Backend.start();
  backend.handle = (call) => {
    if (backend.calls.filter(({ url }) => url === call.url).length > 1) call.answer(200, call.url);
    else if (call.url === "/broken") call.socket.destroy();
    else call.answer(Number(call.url.slice(1)), "an error page");
  };
  const { client, alice, fire } = await serveFetch(backend);
  for (const data of [400, 401, 404, 408, 429, 500, 503, "broken"]) await fire(data);
  await untilOutcomes(client, "trip", { pushed: 5, failed: 3 });
  assert.deepEqual(pluck(await alice.rest(), "data").sort(), ["/408", "/429", "/500", "/503", "/broken"]);
});

test("retries back off, and end with the TTL", async () => {
  const backend = await Backend.start();
  backend.handle = (call) => call.answer(503);
  const { client, alice, fire } = await serveFetch(backend, { ttl: 2 });
  await fire();
  await untilOutcomes(client, "trip", { expired: 1, pushed: 0 });
  // The least waits are 0.1, 0.2, 0.4, 0.8 and 1.6 s.
  assert.ok(backend.calls.length >= 1 && backend.calls.length <= 5, `${backend.calls.length} calls`);
  assert.equal(await client.metric('ramen_trigger_unfinished{rule="trip"}'), 0);
  assert.deepEqual(await alice.rest(), []);
});

test("Retry-After pauses the whole rule", async () => {
  const backend = await Backend.start();
  const { client, fire } = await serveFetch(backend);
  await fire(1);
  const refused = await backend.next();
  refused.answer(429, undefined, { "Retry-After": "1" });
  await untilOutcomes(client, "trip", { retried: 1 });
  await fire(2);
  for (const { time } of await backend.take(2)) assert.ok(time - refused.time >= 1000);
});

test("calls are bounded by concurrency, and reuse their connections", async () => {
  const backend = await Backend.start();
  const { client, alice } = await serveFetch(backend, { concurrency: 3 });
  await client.publish(range(30).map((data) => ({ topic: "trip", data })));
  for (let round = 1; round <= 10; round++) {
    const calls = await backend.take(3);
    await untilOutcomes(client, "trip", { matched: 30 });
    assert.equal(backend.calls.length, 3 * round);
    for (const call of calls) call.answer(200, 1);
  }
  await alice.take(30);
  assert.equal(new Set(pluck(backend.calls, "socket")).size, 3);
});

test("a backend that hangs holds up neither other rules nor publishing, nor a shutdown", async () => {
  const [dead, live] = [await Backend.start(), await Backend.start()];
  live.handle = (call) => call.answer(200, "fetched");
  const { client, gateway } = await serveRules({
    dead: { on: "trip", webhook: dead.url, timeout: "5m" },
    live: { on: "trip", where: { data: "last" }, users: "alice", fetch: live.url },
  });
  const alice = await client.connect(websocket, { user: "alice" });
  for (let i = 0; i < 3; i++) await client.publish(range(1000).map((data) => ({ topic: "trip", data })));
  await client.publish({ topic: "trip", data: "last" });
  assert.equal((await alice.next()).data, "fetched");
  await dead.take(16);
  assert.deepEqual(await alice.rest(), []);
  assert.equal(dead.calls.length, 16);
  await gateway.stop();
});

test("a rule's queue is bounded, and says when it overflows", async () => {
  const backend = await Backend.start();
  const { client, gateway, fire } = await serveFetch(backend, {}, ["--queue-messages", 10]);
  for (const data of range(40)) {
    await fire(data);
    await untilOutcomes(client, "trip", { matched: data + 1 });
  }
  // An event counts as matched before it is in the rule's queue, and leaves the shared one only after.
  await until("the last event to be queued", async () => (await client.metric("ramen_pending_messages")) === 10);
  backend.handle = (call) => call.answer(204);
  for (const call of await backend.take(10)) call.answer(204);
  await gateway.program.printed("stderr", /trigger "trip" overflowed: .*--queue-messages/);
  await until("the newest event", () => backend.calls.some(({ url }) => url === "/39"));
  assert.ok(backend.calls.length <= 20, `${backend.calls.length} calls`);
});

test("an answer is pushed as JSON, or else as bytes; one that is too large or broken fails", async () => {
  const backend = await Backend.start();
  const { client, gateway, alice, fire } = await serveFetch(backend, {}, ["--max-payload-bytes", KiB]);
  const answer = async (body, type) => {
    await fire();
    (await backend.next()).answer(200, Buffer.from(body), { "Content-Type": type });
  };
  await answer(`"${"x".repeat(KiB - 1)}"`, "application/json");
  await gateway.program.printed("stderr", /trigger "trip" failed: the answer is over 1024 bytes/);
  await answer('{"cut":', "Application/JSON; charset=utf-8");
  await untilOutcomes(client, "trip", { failed: 2, retried: 0 });
  await answer('\uFEFF{\r\n  "b": 12.50,\r\n  "a": 1\r\n}\r\n', "text/plain");
  assert.match((await alice.next()).text, /"data":\{"b":12\.50,"a":1\}\}$/);
  await answer([8, 255, 0], "application/x-protobuf");
  assert.equal((await alice.next()).data_base64, "CP8A");
  await answer("1", "application/x-protobuf");
  assert.equal((await alice.next()).data_base64, "MQ==");
  await answer(`"${"x".repeat(KiB - 2)}"`, "application/json");
  assert.equal((await alice.next()).data.length, KiB - 2);
});

test("a huge error page is tried again, and a webhook's huge answer is a success", async () => {
  const backend = await Backend.start();
  const huge = Buffer.alloc(2048 * KiB);
  const { client } = await serveRules({ trip: { users: "alice", fetch: backend.url }, hook: { webhook: backend.url } });
  await client.publish({ topic: "trip", data: 1 });
  (await backend.next()).answer(503, huge);
  (await backend.next()).answer(200, "small");
  await untilOutcomes(client, "trip", { pushed: 1, retried: 1, failed: 0 });
  await client.publish({ topic: "hook", data: 1 });
  (await backend.next()).answer(200, huge);
  await untilOutcomes(client, "hook", { posted: 1, failed: 0 });
});

test("a redirect is not followed", async () => {
  const [backend, elsewhere] = [await Backend.start(), await Backend.start()];
  const { gateway, alice, fire } = await serveFetch(backend);
  await fire();
  (await backend.next()).answer(302, "moved", { Location: elsewhere.url });
  await gateway.program.printed("stderr", /trigger "trip" failed: .*302.*redirects are not followed/);
  assert.deepEqual([await alice.rest(), elsewhere.calls], [[], []]);
});

test("HTTPS needs a trusted certificate for the host in the URL", async () => {
  const [own, other] = [await makeCertificate("backend"), await makeCertificate("other")];
  const backend = await Backend.start(own);
  backend.handle = (call) => call.answer(200, "secure");
  for (const [url, trusted] of [
    [backend.url, other],
    [backend.url.replace("127.0.0.1", "localhost"), own],
  ]) {
    const { gateway, fire } = await serveFetch({ url }, {}, [], { env: { SSL_CERT_FILE: trusted.cert } });
    await fire();
    await gateway.program.printed("stderr", /trigger "trip" retried: .*certificate/);
  }
  assert.deepEqual(backend.calls, []);
  const { alice, fire } = await serveFetch(backend, {}, [], { env: { SSL_CERT_FILE: own.cert } });
  await fire();
  assert.equal((await alice.next()).data, "secure");
});

test("a webhook posts the event, signed with the rule's secret or else the gateway's, on each try", async () => {
  const backend = await Backend.start();
  const hook = { webhook: backend.url, timeout: "5m" };
  // White space at either end is no part of a secret.
  const rules = { own: { ...hook, secret: " the rule's secret\n" }, shared: hook };
  const { client, gateway } = await serveRules(rules, ["--webhook-secret", "the gateway's secret\r\n"]);
  for (const [topic, secret] of [
    ["own", "the rule's secret"],
    ["shared", "the gateway's secret"],
  ]) {
    const id = await client.publish(`{"topic":"${topic}","type":"t","data":{"이름":1.50}}`);
    for (const status of [500, 204]) {
      const { headers, body, answer } = await backend.next();
      const timestamp = headers["x-ramen-timestamp"];
      assert.equal(body, `{"id":"${id}","type":"t","topic":"${topic}","data":{"이름":1.50}}`);
      assert.deepEqual([headers["x-ramen-trigger"], headers["x-ramen-event"]], [topic, id]);
      assert.equal(headers["content-type"], "application/json");
      assert.ok(Math.abs(timestamp - Date.now() / 1000) < 60);
      assert.equal(headers["x-ramen-signature"], signatureOf({ headers, body }, secret));
      answer(status);
    }
    await untilOutcomes(client, topic, { posted: 1, retried: 1 });
  }
  assert.doesNotMatch(gateway.output, /secret/);
});

test("a new webhook secret takes effect although the trigger file is bad", async () => {
  const backend = await Backend.start();
  const secretFile = makeFile("secret", "the old secret");
  const { client, gateway, file } = await serveRules({ hook: { webhook: backend.url } }, ["--webhook-secret-file", secretFile]);
  writeFileSync(secretFile, "the new secret");
  writeFileSync(file, "[[trigger");
  gateway.program.signal("SIGHUP");
  await gateway.program.printed("stderr", /the old triggers stay/);
  await client.publish({ topic: "hook", data: 1 });
  const call = await backend.next();
  assert.equal(call.headers["x-ramen-signature"], signatureOf(call, "the new secret"));
});

test("with no secret a webhook is unsigned, and the log says so but never shows the URL", async () => {
  const backend = await Backend.start();
  const { client, gateway } = await serveRules({ hook: { webhook: `${backend.url}/private?key=private` } });
  await client.publish({ topic: "hook", data: 1 });
  const call = await backend.next();
  assert.equal(call.headers["x-ramen-signature"], undefined);
  call.answer(403);
  await gateway.program.printed("stderr", /trigger "hook" has no secret[^]*trigger "hook" failed: .*403/);
  assert.doesNotMatch(gateway.output, /private/);
  assert.equal(await outcomeCount(client, "hook", "posted"), 0);
});
