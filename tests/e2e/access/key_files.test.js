import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { codeBlocks } from "../support/docs.js";
import { makeFile } from "../support/files.js";
import { hasGrpc, runGateway } from "../support/gateway.js";
import { allTransports } from "../support/grpc_stream.js";
import { assertError, expectStatus } from "../support/http.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { bearer, jwtSecret, makeSigner, makeToken } from "../support/tokens.js";
import { until } from "../support/wait.js";

const [first, second] = ["the-first-key-0123456789", "the#second#key#0123456789"];
const nextSecret = "the-next-secret-0123456789abcdef-0123456789";

const statusFor = async (client, credential) =>
  (await client.with(bearer(credential)).get("/ramen/subscriptions", { user: "alice" })).status;
const tokenBy = (signer) => makeToken({ sub: "alice", topics: ["chat"] }, signer);

test("comments in a key file are not keys", async () => {
  const lines = ["# billing", "#", "#old-key-0123456789", `${first} # all rights`, "", `  ${second}\t#publish`];
  const { client } = await serve(["--api-key-file", makeFile("keys", lines.join("\n"))]);
  for (const key of [first, second]) expectStatus(await client.with(bearer(key)).get("/metrics"), 200);
  for (const key of [...lines.slice(0, 4), "old-key-0123456789", "billing"]) {
    assertError(await client.with({ "X-API-Key": key }).get("/metrics"), 401);
  }
});

test("key and secret files work with a BOM, any line ends, indentation and comments", async () => {
  for (const end of ["\n", "\r\n", "\r"]) {
    const saved = (...lines) => makeFile("file", `\uFEFF${lines.join(end)}${end}${end}`);
    const { client } = await serve([
      ...["--api-key-file", saved(`${first} `, "", `\t${second}  USERS, Metrics`)],
      ...["--jwt-secret-file", saved("# made in März", ` ${jwtSecret} `)],
    ]);
    for (const credential of [first, second, tokenBy()]) assert.equal(await statusFor(client, credential), 200);
  }
});

test("a file that holds what nobody can type is refused by its name and line, without showing the key", async () => {
  const cases = [
    ["--api-key-file", Buffer.from(`\uFEFF${first}\r\n`, "utf16le"), /:1: .*ASCII or UTF-8/],
    ["--api-key-file", Buffer.from(`${first}\r\n`, "utf16le"), /:1: .*ASCII or UTF-8/],
    ["--api-key-file", `# keys\n${first}\u00A0\n`, /:2: .*printable ASCII/],
    ["--api-key-file", `"${first}" \r\n`, /:1: .*quotes/],
    ["--api-key-file", `-n ${first}\n`, /:1: .*starts with -n/],
    ["--api-key-file", `${second}\n${first} admin\n`, /:2: .*no scope/],
    ["--api-key-file", `${first} publish\n${first} users\n`, /:2: .*other scopes/],
    ["--api-key-file", "\n", / is empty/],
    ["--jwt-secret-file", `${jwtSecret}\n${nextSecret}\n`, /:2: .*one line/],
    ["--jwt-secret-file", `-n ${jwtSecret}\n`, /:1: .*starts with -n/],
    ["--jwt-secret-file", "secret\n", /:1: .*32 bytes.*openssl rand/],
    ["--webhook-secret-file", Buffer.from(`\uFEFF${first}`, "utf16le"), /:1: .*ASCII or UTF-8/],
    ["--redis-password-file", "# nothing yet\n", / holds only comments/],
  ];
  for (const [flag, content, cause] of cases) {
    const { code, stderr } = await runGateway(["check-config", flag, makeFile("saved.txt", content)]);
    assert.equal(code, 2, stderr);
    assert.match(stderr, new RegExp(`saved\\.txt${cause.source}`));
    assert.doesNotMatch(stderr, /0123456789/);
  }
});

test("a file of only comments does not open the gateway", async () => {
  const { code, stderr } = await runGateway(["check-config", "--api-key-file", makeFile("keys", `#${first}\n`)]);
  assert.equal(code, 2);
  assert.match(stderr, /only comments/);
});

test("the manual's key file lets no one in until its keys are filled in", async () => {
  const sample = codeBlocks("access.md", "").find((block) => block.includes("openssl rand"));
  const { code, stderr } = await runGateway(["check-config", "--api-key-file", makeFile("keys", sample)]);
  assert.equal(code, 2);
  assert.match(stderr, /too short/);

  const filled = sample.replace(/^KEY/m, first).replace(/^KEY/m, second);
  const { client } = await serve(["--api-key-file", makeFile("keys", filled)]);
  assert.deepEqual([await statusFor(client, first), await statusFor(client, second)], [200, 403]);
});

test("every secret that is given verifies, and the first signs", async () => {
  const third = "a-third-secret-0123456789abcdef-0123456789";
  const flags = ["--jwt-secret", jwtSecret, "--jwt-secret", nextSecret, "--jwt-secret-file", makeFile("third", third)];
  const { client } = await serve(flags);
  for (const key of [jwtSecret, nextSecret, third]) assert.equal(await statusFor(client, tokenBy({ key })), 200);
  const minted = (await runGateway(["token", "--user", "alice", ...flags])).stdout.trim();
  assert.equal(await statusFor((await serve(["--jwt-secret", jwtSecret])).client, minted), 200);
});

test("SIGHUP rereads the keys, and ends the streams of a key that has gone or lost its scope", async () => {
  const narrowed = "the-narrowed-key-0123456789";
  const file = makeFile("keys", [first, second, narrowed].join("\n"));
  const { gateway, client } = await serve(["--api-key-file", file, "--threads", 2], { grpc: hasGrpc });
  const open = (key) =>
    Promise.all(allTransports.map((each) => client.with(bearer(key)).connect(each, { user: key, device: each.name })));
  const [ended, kept] = [[...(await open(first)), ...(await open(narrowed))], await open(second)];
  const member = await client.with(bearer(first)).join("room");

  writeFileSync(file, `${second}\n${narrowed} publish\nthe-added-key-0123456789\n`);
  gateway.program.signal("SIGHUP");
  for (const stream of ended) assert.deepEqual(await stream.next(), { event: "bye", reason: "revoked", reconnect: false });
  await until("the chat socket to close", () => member.socket.readyState === member.socket.CLOSED);
  for (const stream of kept) assert.deepEqual(await stream.rest(), []);
  assert.equal(await statusFor(client, first), 401);
  assert.equal(await statusFor(client, "the-added-key-0123456789"), 200);
});

test("SIGHUP rereads secrets and public keys, and a stream whose token's key has gone must get a new token", async () => {
  const [old, next] = [makeSigner("ES256"), makeSigner("ES256")];
  const files = [makeFile("secret", jwtSecret), makeFile("key.pem", old.pem)];
  const flags = ["--jwt-secret-file", files[0], "--jwt-public-key", files[1]];
  const { gateway, client } = await serve(flags, { grpc: hasGrpc });
  const streams = [];
  for (const [index, signer] of [undefined, old].entries()) {
    for (const each of allTransports) {
      streams.push(await client.connect(each, { token: tokenBy(signer), device: each.name + index }));
    }
  }
  writeFileSync(files[0], nextSecret);
  writeFileSync(files[1], next.pem);
  gateway.program.signal("SIGHUP");
  for (const stream of streams) assert.equal((await stream.next()).reason, "token_expired");
  for (const signer of [undefined, old]) assert.equal(await statusFor(client, tokenBy(signer)), 401);
  for (const signer of [{ key: nextSecret }, next]) assert.equal(await statusFor(client, tokenBy(signer)), 200);
});

test("a file that cannot be reloaded keeps its keys, is logged and shows in a metric, and holds up no other", async () => {
  const [keys, secret] = [makeFile("keys", first), makeFile("secret", jwtSecret)];
  const { gateway, client } = await serve(["--api-key-file", keys, "--jwt-secret-file", secret]);
  const untilFailed = (value) =>
    until("the metric", async () => (await client.with(bearer(first)).metric("ramen_reload_failed")) === value);
  writeFileSync(keys, `${second}\nshort\n`);
  writeFileSync(secret, nextSecret);
  gateway.program.signal("SIGHUP");
  await untilFailed(1);
  await gateway.program.printed("stderr", /keys:2: the key is too short.*old keys stay/);
  assert.equal(await statusFor(client, second), 401);
  assert.equal(await statusFor(client, tokenBy({ key: nextSecret })), 200);

  writeFileSync(keys, `${first}\n${second}\n`);
  gateway.program.signal("SIGHUP");
  await untilFailed(0);
  assert.equal(await statusFor(client, second), 200);
});
