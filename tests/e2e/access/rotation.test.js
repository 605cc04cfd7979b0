import assert from "node:assert/strict";
import { Backend } from "../support/backend.js";
import { makeFile } from "../support/files.js";
import { publishPersistently, Redis, serveOn } from "../support/redis.js";
import { untilRegion } from "../support/relays.js";
import { rotate } from "../support/rotate.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer } from "../support/tokens.js";
import { websocket } from "../support/transports.js";
import { serveRules, signatureOf } from "../support/triggers.js";
import { pluck } from "../support/values.js";

test("SIGHUP rereads --webhook-secret-file, and later calls are signed with the new secret", async () => {
  const backend = await Backend.start();
  const file = makeFile("secret", "the-old-secret\n");
  const rules = { hook: { webhook: backend.url, timeout: "5m" } };
  const { client, gateway } = await serveRules(rules, ["--webhook-secret-file", file]);
  const assertSignsWith = async (secret) => {
    const id = await client.publish({ topic: "hook", data: 1 });
    const { headers, body, answer } = await backend.next();
    answer(204);
    assert.deepEqual([headers["x-ramen-event"], headers["x-ramen-signature"]], [id, signatureOf({ headers, body }, secret)]);
  };

  await assertSignsWith("the-old-secret");
  await rotate(gateway, file, "the-new-secret");
  await gateway.program.printed("stderr", /reloaded the triggers/);
  await assertSignsWith("the-new-secret");
});

test("SIGHUP rereads --replicate-key-file, and what the old key could not forward then arrives", async () => {
  const far = await serve(["--threads", 2, "--api-key", apiKey]);
  const file = makeFile("key", "not-the-key-0123456789\n");
  const near = await serve(["--threads", 2, "--replicate-to", far.gateway.url, "--replicate-key-file", file]);
  const id = await near.client.publish({ user: "alice", priority: "high", data: 1 });
  await near.gateway.program.printed("stderr", /the region \S+ takes no messages: .*401/);

  await rotate(near.gateway, file, apiKey);
  await untilRegion(near, far.gateway.url, { messages_total: 1, losses_total: 0 });
  const alice = await far.client.with(bearer(apiKey)).connect(websocket, { user: "alice" });
  assert.deepEqual(pluck(await alice.rest(), "id"), [id]);
});

test("SIGHUP rereads --redis-password-file, and later connections log in with the new password", async () => {
  const redis = await Redis.start();
  await redis.command("ACL", "SETUSER", "ramen", "on", ">the-old-password", "~*", "&*", "+@all");
  const file = makeFile("password", "the-old-password\n");
  const url = `redis://ramen@127.0.0.1:${redis.port}`;
  const { client, gateway } = await serveOn({ url }, ["--redis-password-file", file]);

  await redis.command("ACL", "SETUSER", "ramen", ">the-new-password");
  await rotate(gateway, file, "the-new-password");
  await redis.command("ACL", "SETUSER", "ramen", "<the-old-password");
  assert.notEqual(await redis.command("CLIENT", "KILL", "USER", "ramen"), "0");

  await publishPersistently(client, { user: "alice", idempotency_key: "once", data: 1 });
  assert.match(await redis.command("CLIENT", "LIST"), / user=ramen /);
  assert.equal(await redis.command("ACL", "LOG"), "", "Redis refused a login");
});
