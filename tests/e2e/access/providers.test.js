import assert from "node:assert/strict";
import { createPrivateKey, createPublicKey, X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { makeCertificate } from "../support/certificates.js";
import { makeFile } from "../support/files.js";
import { assertError, expectStatus } from "../support/http.js";
import { startKeyServer } from "../support/key_server.js";
import { untilReadiness } from "../support/redis.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { bearer, keyFlags, makeSigner, makeToken } from "../support/tokens.js";
import { websocket } from "../support/transports.js";

const ec = makeSigner("ES256", "ec");
const rsa = makeSigner("RS256", "rsa");

const present = (client, signer, claims) =>
  client.get("/ramen/subscriptions", { token: makeToken({ sub: "alice", ...claims }, signer) });

async function serveKeys(signers, audience = "*", flags = []) {
  const keyServer = await startKeyServer(signers);
  return { keyServer, ...(await serve(["--jwks-url", keyServer.url, "--jwt-audience", audience, ...flags])) };
}

test("another app's token is refused; one with no aud is known by client_id or azp", async () => {
  const { client } = await serveKeys([ec], "ours");
  for (const claims of [{ aud: "ours" }, { aud: ["theirs", "ours"] }, { client_id: "ours" }, { azp: "ours" }]) {
    expectStatus(await present(client, ec, claims), 200);
  }
  for (const claims of [{}, { aud: "theirs" }, { aud: "theirs", azp: "ours" }, { client_id: "theirs" }, { aud: "*" }]) {
    assertError(await present(client, ec, claims), 401, /--jwt-audience/);
  }
  expectStatus(await present((await serveKeys([ec])).client, ec, { aud: "theirs" }), 200);
});

test("every usual algorithm works, from a key set and from one PEM file", async () => {
  const signers = ["EdDSA", "ES384", "ES512"].map((alg) => makeSigner(alg, alg));
  for (const alg of ["RS384", "RS512", "PS256", "PS512"]) signers.push({ ...rsa, alg, kid: alg, jwk: { ...rsa.jwk, alg, kid: alg } });
  const pem = makeFile("keys.pem", signers.map((each) => each.pem).join("\n"));
  for (const { client } of [await serveKeys(signers), await serve(["--jwt-public-key", pem])]) {
    for (const signer of signers) expectStatus(await present(client, signer), 200);
    assertError(await present(client, makeSigner("EdDSA", "EdDSA")), 401, /signature/);
  }
  const { client } = await serve(keyFlags);
  for (const alg of ["HS384", "HS512"]) expectStatus(await present(client, { alg }), 200);
});

test("a key that names its algorithm serves no other", async () => {
  const { client } = await serveKeys([rsa]);
  assertError(await present(client, { ...rsa, alg: "PS256" }), 401);
});

test("keys work as providers write them", async () => {
  const withZero = (text) => Buffer.concat([Buffer.of(0), Buffer.from(text, "base64url")]).toString("base64");
  const { cert, key } = await makeCertificate("provider");
  const x5c = [new X509Certificate(readFileSync(cert)).raw.toString("base64")];
  const certified = { key: createPrivateKey(readFileSync(key)), alg: "ES256", kid: "x5c" };
  const signers = [
    { ...rsa, jwk: { ...rsa.jwk, n: withZero(rsa.jwk.n), alg: undefined, use: null } },
    { ...ec, jwk: { ...ec.jwk, x: withZero(ec.jwk.x), y: withZero(ec.jwk.y), alg: "" } },
    { ...certified, jwk: { kty: "EC", kid: "x5c", x5c } },
  ];
  const { client } = await serveKeys(signers);
  for (const signer of signers) expectStatus(await present(client, signer), 200);

  const pkcs1 = makeFile("rsa.pem", createPublicKey(rsa.pem).export({ type: "pkcs1", format: "pem" }));
  const fromFiles = await serve(["--jwt-public-key", pkcs1, "--jwt-public-key", cert]);
  for (const signer of [rsa, certified]) expectStatus(await present(fromFiles.client, signer), 200);
});

test("a set with no usable key fails /readyz and is logged with the cause, until it has one", async () => {
  const forEncrypting = { jwk: { ...rsa.jwk, use: "enc" } };
  const { keyServer, gateway, client } = await serveKeys([forEncrypting], "*", ["--jwks-min-refresh", "100ms"]);
  const cause = /no usable key: kid "rsa": its use is "enc"/;
  assertError(await untilReadiness(client, 503), 503, cause);
  await gateway.program.printed("stderr", cause);
  keyServer.signers = [ec];
  await untilReadiness(client, 200);
});

test("the URL of a provider's configuration is told from that of its keys", async () => {
  const keyServer = await startKeyServer([]);
  keyServer.body = JSON.stringify({ issuer: "x", jwks_uri: keyServer.url });
  const { client } = await serve(["--jwks-url", keyServer.url, "--jwt-audience", "ours"]);
  assertError(await untilReadiness(client, 503), 503, /jwks_uri/);
});

test("the topics claim may have any name, be nested, and be words in a string", async () => {
  for (const [name, claims] of [
    ["topics", { topics: "news  sport/football" }],
    ["https://example.com/topics", { "https://example.com/topics": ["news", "sport/football"] }],
    ["app_metadata.topics", { app_metadata: { topics: ["news", "sport/football"] } }],
    ["scope", { scope: "openid https://example.com/read news sport/football" }],
  ]) {
    const { client } = await serve([...keyFlags, "--jwt-topics-claim", name]);
    const alice = client.with(bearer(makeToken({ sub: "alice", topics: ["*"], ...claims })));
    const stream = await alice.connect(websocket, { topic: "news" });
    assert.deepEqual(await stream.subscribe("sport/football"), ["news", "sport/football"]);
    await assert.rejects(stream.subscribe("sport"), /topic_forbidden/);
  }
});
