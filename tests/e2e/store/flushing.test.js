import assert from "node:assert/strict";
import { rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Backend } from "../support/backend.js";
import { assertError } from "../support/http.js";
import { untilReadiness } from "../support/redis.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { sse } from "../support/transports.js";
import { triggerFlags, untilOutcomes } from "../support/triggers.js";
import { pluck, range } from "../support/values.js";
import { buildDiskShim } from "./store_files.js";

const user = "alice";
const shim = await buildDiskShim();

async function serveOnShim(flags = [], threads = 2) {
  const { gateway, client } = await serve(["--threads", threads, ...flags], { env: { LD_PRELOAD: shim } });
  const hang = join(gateway.directory, "hang");
  return {
    gateway,
    client,
    flushes: () => statSync(join(gateway.directory, "flushes")).size,
    hang: () => writeFileSync(hang, ""),
    recover: () => rmSync(hang),
  };
}

test("by default each 202 follows a flush; with --sync normal it need not", async () => {
  const counts = [];
  for (const flags of [[], ["--sync", "normal"]]) {
    const { client, flushes } = await serveOnShim(flags);
    const before = flushes();
    for (const data of range(20)) await client.publish({ user, data });
    counts.push(flushes() - before);
  }
  assert.ok(counts[0] >= 20 && counts[1] < 5, String(counts));
});

test("a disk that hangs fails /readyz and all who wait for it, while devices are served; then it recovers", async () => {
  const { gateway, client, hang, recover } = await serveOnShim();
  const accepted = await client.publish({ user, data: "before" });
  await client.register({ user });
  hang();
  const unsure = { user, data: "unsure", idempotency_key: "key" };
  const cause = /the disk has not answered for 5 s/;
  const answers = await Promise.all([
    client.tryPublish(unsure),
    client.tryPost("room", "john", { content: "hello" }),
    client.trySubscriptions("PUT", { user: "bob" }, "news"),
  ]);
  for (const answer of answers) assertError(answer, 503, cause);
  assertError(await client.get("/readyz"), 503, cause);
  assertError(await client.tryPublish({ user, data: "refused" }), 503, cause);
  assertError(await client.tryHistory("room"), 503, cause);
  await gateway.program.printed("stderr", cause);

  const stream = await client.connect(sse, { user });
  assert.equal((await stream.next()).id, accepted);
  await stream.ack(1);
  await client.connect(sse, { user: "newcomer" });

  recover();
  await untilReadiness(client, 200);
  await client.publish(unsure);
  assert.deepEqual(pluck(await stream.rest(), "data"), ["unsure"]);
});

test("a trigger's push that a hanging disk took late, and was given again, is delivered once and then released", async () => {
  const backend = await Backend.start();
  const rules = triggerFlags({ offers: { users: [user], fetch: backend.url } });
  const { gateway, client, hang, recover } = await serveOnShim(rules, 1);
  await client.register({ user });
  await client.publish({ topic: "offers", data: 1 });
  const call = await backend.next();
  hang();
  call.answer(200, "offer");
  await untilReadiness(client, 503);
  // On the one loop, the push has been refused by the time that this is.
  assertError(await client.tryPublish({ user: "bob", data: 2 }), 503);
  recover();
  await untilOutcomes(client, "offers", { pushed: 1 });

  const stream = await client.connect(sse, { user });
  const messages = await stream.rest();
  assert.deepEqual(pluck(messages, "data"), ["offer"]);
  await stream.ack(messages.at(-1).seq);
  gateway.program.signal("SIGTERM");
  const { code, stderr } = await gateway.program.finished();
  assert.equal(code, 0, stderr);
});

test("a disk that hangs does not hold up a stop, and what was accepted is there afterwards", async () => {
  const { gateway, client, hang, recover } = await serveOnShim();
  const accepted = await client.publish({ user, data: 1 });
  hang();
  assertError(await client.tryPublish({ user: "bob", data: 2 }), 503);
  gateway.program.signal("SIGTERM");
  const { code, stderr } = await gateway.program.finished();
  assert.equal(code, 1);
  assert.match(stderr, /stopping without the store/);
  recover();
  await gateway.start();
  assert.equal((await (await client.connect(sse, { user })).next()).id, accepted);
});
