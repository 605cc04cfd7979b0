import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { copyOfVersion1, sqlite, storeOf } from "../store/store_files.js";
import { makeCertificate } from "../support/certificates.js";
import { makeDirectory, makeFile } from "../support/files.js";
import { binary, runGateway } from "../support/gateway.js";
import { assertError } from "../support/http.js";
import { outline } from "../support/outline.js";
import { Program } from "../support/program.js";
import { Redis, serveOn, untilReadiness } from "../support/redis.js";
import { RedisCluster } from "../support/redis_cluster.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { websocket } from "../support/transports.js";
import { KiB, pluck, range } from "../support/values.js";
import { assertAllSurvived, cableWithTrap, fill, keptEvents, phone, reports, setUp } from "./moving.js";

const migrate = (path, { url }, ...flags) => runGateway(["migrate", "--from", path, "--to", url, ...flags]);
const backlog = async (client, query) => outline(await (await client.connect(websocket, query)).rest());

async function assertMigrates(...args) {
  const { code, stdout, stderr } = await migrate(...args);
  assert.equal(code, 0, stderr);
  return stdout;
}

async function assertRefuses(cause, ...args) {
  const { code, stdout, stderr } = await migrate(...args);
  assert.notEqual(code, 0);
  assert.match(stderr, cause);
  assert.doesNotMatch(stdout + stderr, /hunter2/);
}

/** The file of a gateway that has been through `use` and has stopped, and what that gave. */
async function fileAfter(use, flags = []) {
  const { gateway, client } = await serve(["--threads", 2, ...flags]);
  const result = await use(client, gateway);
  await gateway.stop();
  return { path: storeOf(gateway), result };
}

async function fullFile(then = () => {}) {
  const use = async (client, gateway) => {
    await fill(client);
    return then(client, gateway);
  };
  return fileAfter(use, (await setUp({ answering: false })).flags);
}

const smallFile = async () => (await fileAfter((client) => client.publish({ user: "alice", data: "mail" }))).path;

async function killedAt(batch, path, redis) {
  const cable = await cableWithTrap(redis, batch, () => program.signal("SIGKILL"));
  const program = new Program(binary, ["migrate", "--from", path, "--to", cable.url]);
  return (await program.finished()).signal === "SIGKILL";
}

for (const [name, start] of [
  ["one Redis", () => Redis.start()],
  ["a cluster", () => RedisCluster.start({ replicas: true })],
]) {
  test(`a stopped gateway's file is carried whole into ${name}`, async () => {
    const { path, result: before } = await fullFile(reports);
    const redis = await start();
    const summary = await assertMigrates(path, redis, "--redis-prefix", "push*/");
    assert.match(summary, /^devices: 1\d\nsubscriptions: \d+\nmessages: \d+$/m);
    assert.match(summary, /^idempotency keys: 3\nrooms: 2\nchat messages: 142$/m);
    const { backend, flags } = await setUp({ answering: true });
    const { client } = await serveOn(redis, [...flags, "--redis-prefix", "push*/"]);
    assert.deepEqual(await reports(client), before);
    assert.deepEqual(await keptEvents(client), ["disconnected olga"]);
    await assertAllSurvived(client, backend);
  });
}

test("the store's identity and a device's epoch are kept, and the file still serves", async () => {
  const greet = async (client, query) => {
    const stream = await client.connect(websocket, { user: "alice", epoch: "", ...query });
    return { epoch: (await stream.next()).epoch, rest: outline(await stream.rest()) };
  };
  const { path, result } = await fileAfter(async (client) => {
    await client.publish(["a", "b"].map((data) => ({ user: "alice", data })));
    return greet(client);
  });
  const redis = await Redis.start();
  await assertMigrates(path, redis);
  const identity = (await sqlite(path, "SELECT identity FROM runs")).trim();
  assert.equal(await redis.command("GET", "ramen:format"), `2 ${identity}`);
  const { epoch } = result;
  for (const store of [redis.url, path])
    assert.deepEqual(await greet((await serve(["--store", store])).client, { epoch, seq: 1 }), { epoch, rest: ["b"] });
});

test("a topic's message is stored once for each held topic", async () => {
  const data = "x".repeat(100 * KiB);
  const { path } = await fileAfter(async (client) => {
    for (const i of range(40)) await client.subscriptions("PUT", { user: `user${i}` }, i % 2 ? "a" : "a/b");
    await client.publish({ topic: "a/b", data });
  });
  const redis = await Redis.start();
  assert.match(await assertMigrates(path, redis), /^subscriptions: 40\nmessages: 2$/m);
  const { client } = await serveOn(redis);
  for (const user of ["user0", "user39"]) assert.deepEqual(await backlog(client, { user }), [data]);
});

test("a queue's subscriptions are listed apart, as a gateway lists them", async () => {
  const redis = await Redis.start();
  await assertMigrates((await fullFile()).path, redis);
  assert.equal(await redis.command("KEYS", "ramen:2:queues:*"), "ramen:2:queues:trip");
});

test("a device that was sent a topic's message and has left it gives its receipt", async () => {
  const { path, result: id } = await fileAfter(async (client) => {
    await client.subscriptions("PUT", { user: "watcher" }, "$events/expired");
    const stream = await client.connect(websocket, { user: "alice", topic: "news" });
    const published = await client.publish({ topic: "news", data: 1, ttl: 3, receipt: true });
    await stream.take(1);
    await stream.unsubscribe("news");
    return published;
  });
  const redis = await Redis.start();
  await assertMigrates(path, redis);
  const { client } = await serveOn(redis);
  const event = await (await client.connect(websocket, { user: "watcher" })).next();
  assert.equal(event.data.user, "alice");
  assert.ok(event.text.includes(id));
});

test("a killed gateway's file is carried as a start would find it", async () => {
  const { path } = await fullFile(async (client, gateway) => {
    await reports(client);
    // A change of subscriptions is saved at once, and with it what else its user has changed.
    for (const identity of [phone, { user: "olga" }]) await client.subscriptions("PUT", identity, "saved");
    await gateway.kill();
  });
  const redis = await Redis.start();
  await assertMigrates(path, redis);
  const { backend, flags } = await setUp({ answering: true });
  const { client } = await serveOn(redis, flags);
  assert.ok((await keptEvents(client)).includes("disconnected olga"));
  await assertAllSurvived(client, backend, { crashed: true });
});

for (const ending of ["stop", "kill"]) {
  test(`${ending}: a file of format 1 is carried`, async () => {
    const redis = await Redis.start();
    await assertMigrates(copyOfVersion1(ending), redis);
    const { client } = await serveOn(redis);
    assert.deepEqual(await backlog(client, { ...phone, seq: 1 }), [{ text: "라면" }, "replacement", undefined]);
    assert.deepEqual(await backlog(client, { user: "carol" }), ["overflow", 1, 2, 3, 4]);
    assert.deepEqual(await backlog(client, { user: "dave" }), ["rain", "snow", "late"]);
    assert.deepEqual(await backlog(client, { user: "erin" }), ["snow", "late sun"]);
    assert.deepEqual(await backlog(client, { user: "frank" }), ["late and waiting"]);
    assert.deepEqual(pluck(await client.history("room"), "content"), ["hello", "안녕"]);
  });
}

test("a damaged message becomes a gap for its devices alone", async () => {
  const { path } = await fileAfter(async (client) => {
    for (const user of ["alice", "bob", "carol"]) await client.register({ user, topic: user });
    await client.publish([
      { user: "alice", data: "doomed" },
      { topic: "bob", data: "doomed" },
      { user: "carol", data: "sound" },
    ]);
  });
  writeFileSync(path, readFileSync(path, "latin1").replaceAll("doomed", "broken"), "latin1");
  const redis = await Redis.start();
  await assertMigrates(path, redis);
  const { client } = await serveOn(redis);
  for (const user of ["alice", "bob"]) assert.deepEqual(await backlog(client, { user }), ["reset"]);
  assert.deepEqual(await backlog(client, { user: "carol" }), ["sound"]);
});

test("a run that is killed at any batch can be run again", async () => {
  const { path } = await fullFile();
  const redis = await Redis.start();
  const { backend, flags } = await setUp({ answering: true });
  let batch = 0;
  for (; await killedAt(batch, path, redis); batch++) {
    const { code, stderr } = await migrate(path, redis);
    assert.ok(code === 0 || /an earlier copy of this store/.test(stderr), stderr);
    const { gateway, client } = await serveOn(redis, flags);
    await assertAllSurvived(client, backend);
    await gateway.stop();
    await redis.command("FLUSHALL");
  }
  assert.ok(batch > 10, `it was killed only ${batch} times`);
});

test("a half-filled store is not served, and the next run carries what the file has by then", async () => {
  const path = await smallFile();
  const redis = await Redis.start();
  for (let batch = 0; (await redis.command("HEXISTS", "ramen:2:user:alice", "head")) === "0"; batch++) {
    await redis.command("FLUSHALL");
    assert.ok(await killedAt(batch, path, redis));
  }
  const { client } = await serveOn(redis);
  assertError(await client.tryPublish({ user: "alice", data: 1 }), 503, /migrate command.*run it again/);
  await assertRefuses(/a part of another file/, await smallFile(), redis);

  const single = await serve(["--store", path]);
  await single.client.publish({ user: "alice", data: "more" });
  await single.gateway.stop();
  await assertMigrates(path, redis);
  await untilReadiness(client, 200);
  assert.deepEqual(await backlog(client, { user: "alice" }), ["mail", "more"]);
});

test("a Redis that is full fails the run, which succeeds once there is room", async () => {
  const path = await smallFile();
  const redis = await Redis.start();
  await assertMigrates(path, redis, "--redis-prefix", "other:");
  await redis.command("CONFIG", "SET", "maxmemory", 1);
  await assertRefuses(/OOM.*can be run again/, path, redis);
  await redis.command("CONFIG", "SET", "maxmemory", 0);
  await assertMigrates(path, redis);
});

test("a file that is missing, foreign or in use is refused, and nothing is made", async () => {
  const redis = await Redis.start();
  const missing = join(makeDirectory(), "ramen.db");
  await assertRefuses(/No such file/, missing, redis);
  assert.ok(!existsSync(missing));
  await assertRefuses(/Is a directory/, makeDirectory(), redis);
  await assertRefuses(/it is empty/, makeFile("empty.db", ""), redis);
  await assertRefuses(/not a Ramen Gateway store/, makeFile("notes.txt", "some notes"), redis);
  await assertRefuses(/in use by another gateway/, storeOf((await serve([])).gateway), redis);
  assert.deepEqual(await redis.keys(), []);
});

test("a prefix that has a gateway's data is refused", async () => {
  const path = await smallFile();
  const redis = await Redis.start();
  const { gateway, client } = await serveOn(redis);
  await client.publish({ user: "bob", data: "theirs" });
  await assertRefuses(/already has a gateway's data under the prefix/, path, redis);
  assert.deepEqual(await backlog(client, { user: "bob" }), ["theirs"]);
  await gateway.stop();
  await redis.command("DEL", "ramen:format");
  await assertRefuses(/already has a gateway's data/, path, redis);

  await assertMigrates(path, redis, "--redis-prefix", "new:");
  await assertRefuses(/already has an earlier copy of this store/, path, redis, "--redis-prefix", "new:");
});

test("it takes a password file and TLS, and never prints a password", async () => {
  const path = await smallFile();
  const { cert, key } = await makeCertificate("redis");
  const tls = ["--tls-cert-file", cert, "--tls-key-file", key, "--tls-auth-clients", "no"];
  const { port } = await Redis.start((free) => ["--port", 0, "--tls-port", free, ...tls, "--requirepass", "secret"]);
  const wrong = `rediss://:hunter2@127.0.0.1:${port}`;
  await assertRefuses(/WRONGPASS/, path, { url: wrong }, "--redis-ca", cert);
  await assertRefuses(/not trusted/, path, { url: wrong });
  await assertRefuses(/--to: a URL must be/, path, { url: wrong.replace("rediss", "http") });
  await assertRefuses(/--from must name/, wrong, { url: path });
  const flags = ["--redis-ca", cert, "--redis-password-file", makeFile("password", "secret\n")];
  await assertMigrates(path, { url: `rediss://127.0.0.1:${port}` }, ...flags);
});
