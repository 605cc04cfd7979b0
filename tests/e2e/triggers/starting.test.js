import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { Backend } from "../support/backend.js";
import { Client } from "../support/client.js";
import { hasGrpc } from "../support/gateway.js";
import { assertEnds, invoke, ramen } from "../support/grpc.js";
import { freePort } from "../support/raw.js";
import { Redis, untilReadiness } from "../support/redis.js";
import { test } from "../support/scope.js";
import { envelope, transistor } from "../support/transistor.js";
import { sse } from "../support/transports.js";
import { ruleText, serveRules } from "../support/triggers.js";
import { until } from "../support/wait.js";

test("nothing is accepted until some gateway has subscribed to the events", async () => {
  const [redis, backend] = [await Redis.start(), await Backend.start()];
  const lease = "ramen:2:leader:triggers";
  await redis.command("SET", lease, "a gateway that is still starting");
  const [listen, grpcListen] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const flags = ["--store", redis.url, ...(hasGrpc ? ["--grpc-listen", grpcListen] : [])];
  const starting = serveRules({ hook: { webhook: backend.url } }, flags, { listen });
  const client = new Client(() => `http://${listen}`, {}, () => grpcListen);
  const event = { topic: "hook", data: 1 };
  const cause = /the triggers are starting/;
  try {
    await until("Redis to answer", async () => cause.test((await client.get("/readyz").catch(() => ({}))).text));
    for (const [path, body] of [
      ["/ramen/publish", event],
      ["/ramen/forward", []],
      ["/chat/room/message?user=alice", { content: "hello" }],
    ]) {
      const { status, text } = await client.request("POST", path, { body });
      assert.equal(status, 503, path);
      assert.match(text, cause);
    }
    assert.equal((await (await client.connect(sse, { user: "alice" })).next()).reason, "overloaded");
    if (hasGrpc) {
      await assertEnds(invoke(client, ramen.Publish, { messages: [{ topic: "hook" }] }), "UNAVAILABLE", cause);
      await assertEnds(invoke(client, transistor.Publish, envelope("hook", "1")), "UNAVAILABLE", cause);
    }
  } finally {
    await redis.command("DEL", lease);
    await starting;
  }
  const id = await until("a publish to be accepted", async () => (await client.tryPublish(event)).json.id);
  assert.equal((await backend.next()).headers["x-ramen-event"], id);
});

test("a reload while Redis is away is logged only once its new topic is heard", async () => {
  const [redis, backend] = [await Redis.start(), await Backend.start()];
  const { client, gateway, file } = await serveRules({ old: { users: "alice" } }, ["--store", redis.url]);
  await redis.kill();
  await untilReadiness(client, 503);
  writeFileSync(file, ruleText({ added: { webhook: backend.url } }));
  gateway.program.signal("SIGHUP");
  await gateway.program.printed("stderr", /trigger "added" has no secret/);
  await redis.restart();
  await gateway.program.printed("stderr", /reloaded the triggers/);
  const event = { topic: "added", data: 1 };
  const id = await until("a publish to be accepted", async () => (await client.tryPublish(event)).json.id);
  assert.equal((await backend.next()).headers["x-ramen-event"], id);
});
