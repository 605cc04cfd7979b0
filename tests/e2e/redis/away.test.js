import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import { assertError } from "../support/http.js";
import { publishPersistently, Redis, serveOn, untilReadiness } from "../support/redis.js";
import { Cable } from "../support/redis_cable.js";
import { defer, test } from "../support/scope.js";
import { sse, transports } from "../support/transports.js";
import { pluck, range } from "../support/values.js";
import { until } from "../support/wait.js";

const user = "alice";
/** So that only a notice, and no routine look at a log, can bring a message within a test's patience. */
const longLease = ["--redis-lease", "1h"];

test("while Redis is down work is refused and streams stay open, and all resumes after refused redials", async () => {
  const redis = await Redis.start();
  const [{ gateway, client }, { client: other }] = [await serveOn(redis, longLease), await serveOn(redis)];
  const stream = await client.connect(sse, { user });
  const member = await client.join("room");
  await redis.command("SAVE");
  await redis.kill();

  assertError(await client.tryPublish({ user, data: 1 }), 503, /Redis at 127\.0\.0\.1/);
  assertError(await client.tryPost("room", user, { content: "hello" }), 503);
  assertError(await client.trySubscriptions("PUT", { user }, "news"), 503);
  assertError(await client.get("/ramen/ack", { user: "bob", seq: 0 }), 503);
  await until("a refused redial", async () => /refused/.test((await untilReadiness(client, 503)).text));
  assert.equal((await client.get("/healthz")).status, 200);
  for (const transport of transports) {
    const late = await client.connect(transport, { user: "bob" });
    assert.deepEqual(await late.next(), { event: "bye", reason: "overloaded", reconnect: true });
  }

  await redis.restart();
  await untilReadiness(client, 200);
  const id = await publishPersistently(other, { user, data: 2, idempotency_key: "2" });
  assert.deepEqual(await stream.next(), { seq: 1, id, data: 2 });
  const posted = await other.post("room", user, "back");
  assert.deepEqual(await member.messages(1), [posted]);
  assert.match(gateway.stderr, /publishes are refused until it recovers[^]*has recovered/);
});

test("a gateway starts before its Redis, and becomes ready with it", async () => {
  const redis = await Redis.start();
  await redis.kill();
  const { client } = await serveOn(redis);
  assertError(await client.get("/readyz"), 503, /refused/);
  await redis.restart();
  await untilReadiness(client, 200);
  const id = await client.publish({ user, data: 1 });
  assert.equal((await (await client.connect(sse, { user })).next()).id, id);
});

test("a gateway starts although Redis has no room for a client, and becomes ready when it has", async () => {
  const redis = await Redis.start(["--maxclients", 4]);
  const others = range(4).map(() => net.connect(redis.port, "127.0.0.1"));
  const leave = () => others.forEach((socket) => socket.destroy());
  defer(leave);
  await Promise.all(others.map((socket) => socket.write("PING\r\n") && once(socket, "data")));
  const { client } = await serveOn(redis);
  assertError(await client.get("/readyz"), 503, /Redis at/);
  leave();
  await untilReadiness(client, 200);
});

test("a Redis that has stopped answering gets a 503, and holds up nothing else", async () => {
  const redis = await Redis.start();
  const { client } = await serveOn(redis);
  const stream = await client.connect(sse, { user });
  await redis.pause();
  const message = { user, data: 1, idempotency_key: "1" };
  const publishing = client.tryPublish(message);
  assert.equal((await Promise.race([publishing, client.get("/healthz")])).status, 200);
  assertError(await publishing, 503, /not answered/);
  await untilReadiness(client, 503);

  redis.resume();
  await untilReadiness(client, 200);
  const id = await client.publish(message);
  assert.equal((await client.mailbox({ user })).pending.length, 1);
  assert.deepEqual(pluck(await stream.rest(), "id"), [id]);
});

test("after Redis has lost everything, devices get a gap and members are told to reconnect", async () => {
  const redis = await Redis.start();
  const { client } = await serveOn(redis);
  const stream = await client.connect(sse, { user });
  await client.publish({ user, data: 1 });
  const { seq } = await stream.next();
  const member = await client.join("room");
  await client.post("room", user, "old");
  await member.messages(1);

  await redis.restart();
  assert.deepEqual(await stream.next(), { seq: seq + 2 ** 24 + 1, event: "gap", reason: "reset" });
  await untilReadiness(client, 200);
  // Left open, it would take the room's new first message for the one that it had.
  assert.equal((await member.next()).event, "end");
  const again = await client.join("room");
  const posted = await client.post("room", user, "new");
  assert.deepEqual(await again.messages(1), [posted]);
});

test("functions that were deleted are loaded again", async () => {
  const redis = await Redis.start();
  const { client } = await serveOn(redis);
  await redis.command("FUNCTION", "FLUSH");
  const id = await publishPersistently(client, { user, data: 1, idempotency_key: "1" });
  assert.equal((await (await client.connect(sse, { user })).next()).id, id);
});

test("a demoted primary is followed to the new one", async () => {
  const [old, promoted] = [await Redis.start(), await Redis.start()];
  await promoted.follow(old);
  const [{ client }, { client: other }] = [await serveOn(old, longLease), await serveOn(old)];
  const stream = await client.connect(sse, { user });
  await old.command("FAILOVER");
  await until("the roles to change", async () => /^slave[^]*connected/.test(await old.command("ROLE")));

  const id = await publishPersistently(other, { user, data: 1, idempotency_key: "1" });
  assert.deepEqual(await stream.next(), { seq: 1, id, data: 1 });
  await untilReadiness(client, 200);
});

test("a demoted primary is left once its address leads to the new one", async () => {
  const [old, promoted, unreachable] = [await Redis.start(), await Redis.start(), await Redis.start()];
  await unreachable.kill();
  const cable = await Cable.to(old);
  const { client } = await serveOn(cable);
  await old.command("REPLICAOF", "127.0.0.1", unreachable.port);
  assertError(await untilReadiness(client, 503), 503, /READONLY/);
  assertError(await client.tryPublish({ user, data: 1 }), 503);

  cable.redis = promoted;
  await untilReadiness(client, 200);
  await client.publish({ user, data: 2 });
  assert.ok((await promoted.keys()).includes("ramen:2:user:alice"));
});

test("a gateway that can write but hears no notices is not ready, and catches up when it does", async () => {
  const redis = await Redis.start();
  const [{ client }, { client: other }] = [await serveOn(redis, longLease), await serveOn(redis)];
  const stream = await client.connect(sse, { user });
  await redis.command("ACL", "SETUSER", "default", "-ssubscribe");
  await redis.command("CLIENT", "KILL", "TYPE", "pubsub");
  assertError(await untilReadiness(client, 503), 503, /notices/);
  const id = await other.publish({ user, data: 1 });

  await redis.command("ACL", "SETUSER", "default", "+ssubscribe");
  assert.equal((await stream.next()).id, id);
  await untilReadiness(client, 200);
});

test("after a failover behind one name, it leaves the primary that the old one named", async () => {
  const [old, second, third] = [await Redis.start(), await Redis.start(), await Redis.start()];
  await second.follow(old);
  const name = await Cable.to(old);
  const { client } = await serveOn(name);
  await old.command("FAILOVER");
  await until("the roles to change", async () => /^slave[^]*connected/.test(await old.command("ROLE")));
  await publishPersistently(client, { user, data: 1, idempotency_key: "1" });

  // The old one still names the second, and only a new connection to the name finds the third.
  await third.follow(second);
  await third.command("REPLICAOF", "NO", "ONE");
  name.redis = third;
  await second.command("ACL", "SETUSER", "default", "-fcall", "-spublish", "-ssubscribe");
  const id = await publishPersistently(client, { user: "bob", data: 2, idempotency_key: "2" });
  assert.ok((await third.keys()).includes("ramen:2:user:bob"));
  await untilReadiness(client, 200);
  assert.equal((await (await client.connect(sse, { user: "bob" })).next()).id, id);
});

/** Some releases of Redis take no subscriber while they are full. */
async function allowSubscribers(redis, client) {
  if (!(await redis.command("COMMAND", "INFO", "SSUBSCRIBE")).includes("denyoom")) return;
  await redis.command("CONFIG", "SET", "maxmemory", 0);
  await untilReadiness(client, 200);
}

test("a gateway with other limits starts on a full Redis, and its devices get their messages", async () => {
  const redis = await Redis.start();
  const { gateway, client } = await serveOn(redis);
  const id = await client.publish({ user, data: 1 });
  await redis.command("CONFIG", "SET", "maxmemory", 1);
  await gateway.restart(["--store", redis.url, "--mailbox-messages", 99, "--device-ttl", "1d", "--redis-lease", "1m"]);
  await allowSubscribers(redis, client);
  assert.deepEqual(await (await client.connect(sse, { user })).next(), { seq: 1, id, data: 1 });
  assert.equal(await client.ack({ user }, 1), 0);
});

test("a full Redis refuses messages, and still lets devices take and acknowledge theirs", async () => {
  const redis = await Redis.start();
  const { client } = await serveOn(redis);
  const id = await client.publish({ user, data: 1 });
  await redis.command("CONFIG", "SET", "maxmemory", 1);
  assertError(await client.tryPublish({ user, priority: "high", data: 2 }), 503, /OOM|maxmemory/);
  await untilReadiness(client, 503);
  await allowSubscribers(redis, client);
  assert.deepEqual(await (await client.connect(sse, { user })).next(), { seq: 1, id, data: 1 });
  assert.equal(await client.ack({ user }, 1), 0);

  await redis.command("CONFIG", "SET", "maxmemory", 0);
  await untilReadiness(client, 200);
});
