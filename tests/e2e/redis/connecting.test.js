import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { makeCertificate } from "../support/certificates.js";
import { makeFile } from "../support/files.js";
import { runGateway } from "../support/gateway.js";
import { assertError } from "../support/http.js";
import { Redis, serveOn, untilReadiness } from "../support/redis.js";
import { test } from "../support/scope.js";
import { sse } from "../support/transports.js";
import { KiB, pluck, range } from "../support/values.js";
import { until } from "../support/wait.js";

const user = "alice";
const password = "hunter2@/#hunter2";
const verbose = ["--log-level", "debug"];

const withLogin = ({ url }, login) => ({ url: url.replace("//", `//${login}@`) });
const startWith = (url, flags = []) => runGateway(["--listen", "127.0.0.1:0", "--store", url, ...verbose, ...flags]);

async function assertDelivers(client) {
  const stream = await client.connect(sse, { user, topic: "news" });
  const ids = await client.publish([
    { user, data: 1, priority: "high" },
    { topic: "news", data: 2, idempotency_key: "2" },
  ]);
  assert.deepEqual(pluck(await stream.take(2), "id"), ids);
}

/** A Redis with the user that the manual describes. */
async function redisWithManualsUser() {
  const manual = readFileSync(new URL("../../../docs/cluster.md", import.meta.url), "utf8");
  const rules = /^ACL SETUSER ramen on >PASSWORD ([^`]*)```/m.exec(manual)[1].trim().split(/\s+/);
  const redis = await Redis.start();
  await redis.command("ACL", "SETUSER", "ramen", "on", `>${password}`, ...rules);
  return redis;
}

test("a user with the manual's permissions is refused nothing, and its password is shown nowhere", async () => {
  const redis = await redisWithManualsUser();
  await (await Redis.start()).follow(redis);
  const { url } = withLogin(redis, `ramen:${encodeURIComponent(password)}`);
  const { gateway, client } = await serveOn({ url: `${url}/2` }, verbose);
  await assertDelivers(client);
  const member = await client.join("room");
  const posted = await client.post("room", user, "hello", { idempotency_key: "1" });
  assert.deepEqual(await member.messages(1), [posted]);
  member.socket.close();
  assert.equal(await client.ack({ user }, 2), 0);
  await client.forget({ user });
  await gateway.restart();
  assert.equal(await redis.command("ACL", "LOG"), "");
  assert.match(await redis.command("INFO", "keyspace"), /^# Keyspace\s+db2:\S+$/);

  await redis.kill();
  const shown = [(await untilReadiness(client, 503)).text, (await client.tryPublish({ user, data: 1 })).text];
  await gateway.stop();
  assert.match(gateway.output, /Redis at/);
  assert.doesNotMatch([gateway.output, ...shown].join(), /hunter2/);
});

test("the password may come from a file, or be all that the URL has", async () => {
  const redis = await redisWithManualsUser();
  const file = ["--redis-password-file", makeFile("password", `${password}\n`)];
  await assertDelivers((await serveOn(withLogin(redis, "ramen"), file)).client);

  for (const login of [":hunter2", "hunter2"]) {
    const plain = await Redis.start(["--requirepass", "hunter2"]);
    const { gateway, client } = await serveOn(withLogin(plain, login), verbose);
    await assertDelivers(client);
    assert.doesNotMatch(gateway.output, /hunter2/);
  }
});

test("a wrong, missing or badly written password ends the start, and is not shown", async () => {
  const redis = await Redis.start(["--requirepass", "right"]);
  for (const [url, cause] of [
    [withLogin(redis, ":hunter2").url, /WRONGPASS/],
    [withLogin(redis, "nobody:hunter2").url, /WRONGPASS/],
    [redis.url, /NOAUTH/],
    [withLogin(redis, ":hunter2/hunter2").url, /%2F/],
    [`${withLogin(redis, ":hunter2").url}/first`, /a URL must be/],
  ]) {
    const { code, stdout, stderr } = await startWith(url);
    assert.notEqual(code, 0);
    assert.match(stderr, cause);
    assert.doesNotMatch(stdout + stderr, /hunter2/);
  }
});

async function redisOverTls() {
  const { cert, key } = await makeCertificate("redis");
  const files = ["--tls-cert-file", cert, "--tls-key-file", key, "--tls-auth-clients", "no"];
  const redis = await Redis.start((port) => ["--port", 0, "--tls-port", port, ...files]);
  return { url: redis.url.replace("redis:", "rediss:"), cert };
}

test("rediss:// carries messages, also more than a socket holds", async () => {
  const redis = await redisOverTls();
  const { client } = await serveOn(redis, ["--redis-ca", redis.cert]);
  await assertDelivers(client);
  const data = range(24).map((i) => String(i % 10).repeat(250 * KiB));
  await client.publish(data.map((each) => ({ user: "bob", data: each })));
  assert.deepEqual(pluck(await (await client.connect(sse, { user: "bob" })).take(data.length), "data"), data);
});

test("rediss:// refuses a certificate that is not trusted, or is for another name", async () => {
  const { url, cert } = await redisOverTls();
  for (const [where, ca] of [
    [url, (await makeCertificate("other")).cert],
    [url.replace("127.0.0.1", "localhost"), cert],
  ]) {
    const { client } = await serveOn({ url: where }, ["--redis-ca", ca]);
    assertError(await client.get("/readyz"), 503, /certificate is not trusted/);
  }
});

test("a Redis that asks for a client's certificate is given --redis-cert, and its alert is shown if there is none", async () => {
  const [server, own] = [await makeCertificate("redis"), await makeCertificate("gateway")];
  const files = ["--tls-cert-file", server.cert, "--tls-key-file", server.key, "--tls-ca-cert-file", own.cert];
  const { port } = await Redis.start((free) => ["--port", 0, "--tls-port", free, ...files]);
  const serveWith = (...flags) => serveOn({ url: `rediss://127.0.0.1:${port}` }, ["--redis-ca", server.cert, ...flags]);
  assertError(await (await serveWith()).client.get("/readyz"), 503, /alert certificate required/);
  await assertDelivers((await serveWith("--redis-cert", own.cert, "--redis-key", own.key)).client);
});

test("a Redis that may evict is warned of, and one that will not is not", async () => {
  const evicting = await Redis.start(["--maxmemory", "100mb", "--maxmemory-policy", "volatile-lru"]);
  const { gateway: warned } = await serveOn(evicting);
  await warned.program.printed("stderr", /may evict keys.*noeviction/);

  for (const flags of [
    ["--maxmemory", "100mb"],
    ["--maxmemory-policy", "allkeys-lru"],
  ]) {
    const redis = await Redis.start(flags);
    const { gateway, client } = await serveOn(redis);
    // Asking for the count adds one to it, from the next time on.
    let asked = 0;
    await until("the gateway to ask", async () => {
      const [, calls] = /cmdstat_info:calls=(\d+)/.exec(await redis.command("INFO", "commandstats")) ?? [];
      return Number(calls) > asked++;
    });
    await client.publish({ user, data: 1 });
    await gateway.stop();
    assert.doesNotMatch(gateway.stderr, /evict/);
  }
});
