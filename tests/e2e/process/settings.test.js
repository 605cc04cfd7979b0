import assert from "node:assert/strict";
import { assertFailsInOneLine } from "../support/failure.js";
import { makeFile } from "../support/files.js";
import { runGateway } from "../support/gateway.js";
import { freePort } from "../support/raw.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { bearer } from "../support/tokens.js";
import { range } from "../support/values.js";

const configFlags = (toml) => ["--config", makeFile("ramen.toml", toml)];

/** The `--mailbox-messages` in force, seen in what a mailbox keeps. */
async function mailboxSize(flags, env) {
  const { client } = await serve(flags, { env });
  await client.publish(range(10).map((data) => ({ user: "alice", data })));
  return (await client.devices("alice")).waiting;
}

/** Which of the keys a, b and c are admitted. */
async function admittedKeys(flags, env) {
  const { client } = await serve(flags, { env });
  const statuses = await Promise.all(
    ["a", "b", "c"].map(async (key) => [key, await client.with(bearer(`a-long-enough-key-${key}`)).get("/metrics")]),
  );
  return statuses.filter(([, { status }]) => status === 200).map(([key]) => key);
}

test("a flag beats the environment, which beats the file", async () => {
  const file = configFlags("mailbox-messages = 3\n");
  const env = { RAMEN_MAILBOX_MESSAGES: "4" };
  assert.equal(await mailboxSize(file), 3);
  assert.equal(await mailboxSize(file, env), 4);
  assert.equal(await mailboxSize([...file, "--mailbox-messages=5"], env), 5);
});

test("the file may be named in the environment, have underscores in its keys, a BOM and CRLF", async () => {
  const file = makeFile("ramen.toml", '\uFEFF# Saved on Windows\r\nmailbox_messages = 2\r\nstore = "memory"\r\n');
  assert.equal(await mailboxSize([], { RAMEN_CONFIG: file }), 2);
});

test("RAMEN_LISTEN sets the address", async () => {
  const port = await freePort();
  const { gateway } = await serve([], { listen: null, env: { RAMEN_LISTEN: `127.0.0.1:${port}` } });
  assert.equal(gateway.port, port);
});

test("a repeatable setting is repeated as a flag, a comma list in the environment, and an array in the file", async () => {
  assert.deepEqual(await admittedKeys(["--api-key", "a-long-enough-key-a", "--api-key", "a-long-enough-key-b"]), ["a", "b"]);
  assert.deepEqual(await admittedKeys([], { RAMEN_API_KEY: "a-long-enough-key-a,a-long-enough-key-c" }), ["a", "c"]);
  assert.deepEqual(await admittedKeys(configFlags('api-key = ["a-long-enough-key-b", "a-long-enough-key-c"]')), ["b", "c"]);
  assert.deepEqual(await admittedKeys(configFlags('api_key = "a-long-enough-key-b"')), ["b"]);
});

test("a list from a stronger source replaces the weaker one's", async () => {
  const file = configFlags('api-key = ["a-long-enough-key-a"]');
  assert.deepEqual(await admittedKeys(file, { RAMEN_API_KEY: "a-long-enough-key-b" }), ["b"]);
  assert.deepEqual(await admittedKeys([...file, "--api-key", "a-long-enough-key-c"], { RAMEN_API_KEY: "a-long-enough-key-b" }), ["c"]);
});

test("a bad setting is one line that names it, and exit 2", async () => {
  const cases = [
    [["--treads", "2"], /--treads/],
    [["--threads"], /--threads/],
    [["--threads", "0"], /--threads/],
    [["--threads", "many"], /--threads.*many/],
    [["--sync", "sometimes"], /--sync.*normal.*full/],
    [["--heartbeat", "soon"], /--heartbeat/],
    [["--max-body-bytes", "8 bushels"], /--max-body-bytes/],
    [["--user-chat-rate", "fast"], /--user-chat-rate/],
    [["--allow-origin", "https://app.example.com/page"], /--allow-origin/],
    [["--trusted-proxy", "10.0.0.0/99"], /--trusted-proxy/],
    [["--api-key", ""], /--api-key/],
    [["--api-key", "#old-key-0123456789"], /--api-key is a comment/],
    [[], /RAMEN_API_KEYS .*RAMEN_API_KEY\?/, { RAMEN_API_KEYS: "a-long-enough-key-a" }],
    [[], /ramen_jwtsecret .*RAMEN_JWT_SECRET/, { ramen_jwtsecret: "s" }],
    [["--api-key", "x"], /--api-key.*16 bytes.*openssl rand/],
    [["--jwt-secret", "s".repeat(31)], /--jwt-secret.*32 bytes.*openssl rand/],
    [["--jwks-url", "http://127.0.0.1:1/keys"], /--jwt-audience/],
    [["--threads", "1", "--threads", "2"], /--threads is given twice/],
    [["--jwt-issuer", "a", "check-config", "--jwt-issuer", "b"], /--jwt-issuer is given twice/],
    [["--webhook-secret", "a", "--webhook-secret", "b"], /--webhook-secret is given twice/],
    [[...configFlags("threads = 1"), ...configFlags("threads = 2")], /--config/],
    [configFlags("max-rooms = 1\nmax_rooms = 2"), /max.rooms/],
    [configFlags("threads = [1, 2]"), /threads/],
    [["--redis-cert", "cert.pem"], /--redis-key/],
    [["--store", "127.0.0.1:6379"], /--store.*redis:\/\//],
    [["--store", "localhost:6379/2"], /--store.*redis:\/\//],
    [["--upstream", "127.0.0.1:1", "--upstream-topic", "sport/#"], /already covers/],
    [["--api-key-file", "missing.txt"], /missing\.txt/],
    [["--tls-cert", "cert.pem"], /tls-key/],
    [["--config", "missing.toml"], /missing\.toml/],
    [configFlags("treads = 2"), /treads/],
    [configFlags('threads = "many"'), /threads/],
    [configFlags("\nthreads = = 2"), /ramen\.toml.*2/],
    [[], /RAMEN_THREADS/, { RAMEN_THREADS: "many" }],
  ];
  for (const [flags, reason, env] of cases) {
    assertFailsInOneLine(await runGateway(["--listen", "127.0.0.1:0", ...flags], { env }), 2, reason);
  }
  assertFailsInOneLine(await runGateway(["--listen", "127.0.0.1:70000"]), 2, /--listen/);
});
