import assert from "node:assert/strict";
import { assertError, expectStatus } from "../support/http.js";
import { startKeyServer } from "../support/key_server.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { makeSigner, makeToken } from "../support/tokens.js";
import { range } from "../support/values.js";
import { until } from "../support/wait.js";

const [rsa, ec, next] = [makeSigner("RS256", "rsa"), makeSigner("ES256", "ec"), makeSigner("ES256", "next")];

async function serveWith(keyServer, refresh, minRefresh) {
  const { gateway, client } = await serve([
    "--jwks-url",
    keyServer.url,
    "--jwt-audience",
    "*",
    "--jwks-refresh",
    refresh,
    "--jwks-min-refresh",
    minRefresh,
  ]);
  const present = (signer) => client.get("/ramen/subscriptions", { token: makeToken({ sub: "alice" }, signer) });
  const untilStatus = (signer, status) =>
    until(`${status} for ${signer.kid}`, async () => (await present(signer)).status === status);
  return { gateway, client, present, untilStatus };
}

test("keys are fetched once and cached; those that it cannot use are passed over", async () => {
  const unusable = [
    { kty: "OKP", crv: "Ed25519", kid: "ed", x: "AA" },
    { kty: "oct", kid: "shared", k: "c2VjcmV0" },
  ];
  const keyServer = await startKeyServer([...unusable.map((jwk) => ({ jwk })), rsa, ec]);
  const { present } = await serveWith(keyServer, "1d", "100ms");
  for (const signer of [rsa, ec, rsa, ec]) expectStatus(await present(signer), 200);
  assert.equal(keyServer.fetches, 1);
  assertError(await present({ ...next, kid: "ec" }), 401, /signature/);
  assertError(await present({ key: "secret", kid: "shared" }), 401);
});

test("an unknown kid fetches the keys again", async () => {
  const keyServer = await startKeyServer([ec]);
  const { present, untilStatus } = await serveWith(keyServer, "1d", "100ms");
  expectStatus(await present(ec), 200);
  keyServer.signers = [ec, next];
  await untilStatus(next, 200);
});

test("unknown kids cannot make it fetch more often than --jwks-min-refresh", async () => {
  const keyServer = await startKeyServer([ec]);
  const { present } = await serveWith(keyServer, "1d", "1d");
  expectStatus(await present(ec), 200);
  for (const i of range(30)) assertError(await present({ ...next, kid: `unknown${i}` }), 401, /kid/);
  assert.ok(keyServer.fetches <= 2, `${keyServer.fetches} fetches`);
});

test("a key that is withdrawn stops working", async () => {
  const keyServer = await startKeyServer([ec, next]);
  const { present, untilStatus } = await serveWith(keyServer, "100ms", "100ms");
  expectStatus(await present(ec), 200);
  keyServer.signers = [next];
  await untilStatus(ec, 401);
  expectStatus(await present(next), 200);
});

test("old keys are kept while the provider is down or answers nonsense", async () => {
  const keyServer = await startKeyServer([ec]);
  const { present } = await serveWith(keyServer, "100ms", "100ms");
  expectStatus(await present(ec), 200);
  for (const [status, body] of [
    [500, '{"keys":[]}'],
    [200, "<html>"],
    [200, "{}"],
  ]) {
    Object.assign(keyServer, { status, body, fetches: 0 });
    await until("a failed fetch and the next", () => keyServer.fetches >= 2);
    expectStatus(await present(ec), 200);
  }
});

test("a provider that never answers holds up neither known keys nor stopping", async () => {
  const keyServer = await startKeyServer([ec]);
  const { gateway, present } = await serveWith(keyServer, "100ms", "100ms");
  expectStatus(await present(ec), 200);
  Object.assign(keyServer, { stalled: true, fetches: 0 });
  await until("a stalled fetch", () => keyServer.fetches > 0);
  expectStatus(await present(ec), 200);
  await gateway.stop();
});

test("it starts while the provider is down, admits no one, and recovers", async () => {
  const keyServer = await startKeyServer([ec]);
  keyServer.status = 503;
  const { client, present, untilStatus } = await serveWith(keyServer, "1d", "100ms");
  const { status } = await present(ec);
  assert.ok(status === 401 || status === 503, String(status));
  assertError(await client.get("/ramen/subscriptions", { user: "alice" }), 401);
  keyServer.status = 200;
  await untilStatus(ec, 200);
});
