import assert from "node:assert/strict";
import { assertError } from "../support/http.js";
import { outputOf } from "../support/program.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { sse, transports } from "../support/transports.js";
import { KiB, MiB, pluck, range } from "../support/values.js";
import { until } from "../support/wait.js";

const user = "alice";

/** No file of the gateway's can be written beyond this size, as on a full disk. */
const limitFiles = (gateway, bytes) => outputOf("prlimit", ["--pid", gateway.pid, `--fsize=${bytes}:`]);

const untilReady = (client) => until("/readyz to pass", async () => (await client.get("/readyz")).status === 200);

/** Publishes until the disk is full, and gives the accepted ids. */
async function fillDisk(gateway, client) {
  await limitFiles(gateway, MiB);
  const accepted = [];
  for (const n of range(100)) {
    const answer = await client.tryPublish({ user, data: String(n).padEnd(50 * KiB) });
    if (answer.status !== 202) {
      assertError(answer, 503, /store/);
      assert.notEqual(accepted.length, 0);
      return accepted;
    }
    accepted.push(answer.json.id);
  }
  assert.fail("5 MB were accepted into 1 MiB");
}

test("publishes get 503 and /readyz fails; it recovers by itself, and the refused ones left no trace", async () => {
  const { gateway, client } = await serve(["--threads", 4]);
  const stream = await client.connect(sse, { user });
  const post = await client.post("room", "john", "before");
  await limitFiles(gateway, 1);
  assertError(await client.tryPublish({ user, data: "refused", idempotency_key: "k" }), 503, /store/);
  assertError(await client.tryPost("room", "john", { content: "refused" }), 503, /store/);
  assertError(await client.get("/readyz"), 503);
  assert.equal((await client.get("/healthz")).status, 200);
  assert.equal(await client.metric("ramen_ready"), 0);
  assert.deepEqual(await client.history("room"), [post]);

  await limitFiles(gateway, "unlimited");
  await untilReady(client);
  await client.publish({ user, data: "retried", idempotency_key: "k" });
  assert.deepEqual(pluck(await stream.rest(), "data"), ["retried"]);
  assert.deepEqual(await client.history("room"), [post]);
  assert.match(gateway.stderr, / (warning|error) .*store/);
});

test("volatile messages pass while the disk is full, but none from an array that is refused", async () => {
  const { gateway, client } = await serve(["--threads", 4]);
  const stream = await client.connect(sse, { user, topic: "news" });
  await limitFiles(gateway, 1);
  const mixed = [true, false].map((volatile) => ({ user, volatile, data: "refused" }));
  assertError(await client.tryPublish(mixed), 503, /store/);
  for (const to of [{ user }, { topic: "news" }]) {
    const id = await client.publish({ ...to, volatile: true, data: "passing" });
    assert.equal((await stream.next()).id, id);
  }
  await limitFiles(gateway, "unlimited");
  await untilReady(client);
});

for (const transport of transports) {
  test(`${transport.name}: what was accepted is delivered and acknowledged while the disk is full`, async () => {
    const { gateway, client } = await serve();
    await client.register({ user });
    const accepted = await fillDisk(gateway, client);
    await limitFiles(gateway, 1);
    const received = await (await client.connect(transport, { user })).take(accepted.length);
    assert.deepEqual(pluck(received, "id"), accepted);
    assert.equal(await client.ack({ user }, received.at(-1).seq), 0);
    await limitFiles(gateway, "unlimited");
    await untilReady(client);
  });
}

test("a message that waited reaches a new device, while the disk is full or afterwards", async () => {
  const { gateway, client } = await serve();
  const id = await client.publish({ user, data: 1 });
  await limitFiles(gateway, 1);
  const stream = await client.connect(sse, { user });
  await until("/readyz to fail", async () => (await client.get("/readyz")).status === 503);
  await limitFiles(gateway, "unlimited");
  const first = await stream.next();
  await untilReady(client);
  const delivered =
    first.event === "bye" && first.reconnect ? await (await client.connect(sse, { user })).next() : first;
  assert.equal(delivered.id, id);
});

test("what was accepted survives a crash on a full disk", async () => {
  const { gateway, client } = await serve();
  const accepted = await fillDisk(gateway, client);
  await gateway.kill();
  await gateway.restart();
  assert.deepEqual(pluck(await (await client.connect(sse, { user })).rest(), "id"), accepted);
});
