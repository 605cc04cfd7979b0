import assert from "node:assert/strict";
import { dirname } from "node:path";
import { startGateway } from "../support/gateway.js";
import { outline } from "../support/outline.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { websocket } from "../support/transports.js";
import { KiB, pluck } from "../support/values.js";
import { buildDiskShim, copyOfVersion1, sqlite } from "./store_files.js";

const shim = await buildDiskShim();
const phone = { user: "alice", device: "phone", app: "rider" };

/** fixtures/make_version_1.js shows what the files hold. */
async function assertAllSurvived(client, ...endings) {
  const backlog = async (query) => (await client.connect(websocket, query)).rest();

  const { context, topics } = await client.device(phone);
  assert.deepEqual([context.platform, topics], ["android", ["news"]]);
  const replacement = await client.publish({ user: "alice", data: "a repeat", idempotency_key: "k" });
  const received = await backlog({ ...phone, seq: 1 });
  // A crash voids the numbers that were given, and skips all that may have been.
  const first = received[0].seq;
  assert.ok(endings.includes(first === 3 ? "stop" : first > 2 ** 20 && "kill"), `the first number is ${first}`);
  assert.deepEqual(received, [
    { seq: first, id: received[0].id, type: "trip.offer", data: { text: "라면" } },
    { seq: first + 1, id: replacement, data: "replacement" },
    { seq: first + 2, id: received[2].id, topic: "news/sport", data_base64: "AP8=" },
  ]);

  assert.deepEqual(await backlog({ user: "bob", device: "phone" }), []);
  assert.deepEqual(outline(await backlog({ user: "bob", device: "tablet" })), ["waiting"]);
  assert.deepEqual(outline(await backlog({ user: "carol" })), ["overflow", 1, 2, 3, 4]);
  assert.deepEqual(outline(await backlog({ user: "frank" })), ["late and waiting"]);

  await client.publish([
    { user: "dave", data: "a repeat", idempotency_key: "late" },
    { topic: "weather", data: "new" },
  ]);
  assert.deepEqual(outline(await backlog({ user: "dave" })), ["rain", "snow", "late"]);
  assert.deepEqual(outline(await backlog({ user: "erin" })), ["snow", "late sun", "new"]);

  const repeat = await client.post("room", "john", "a repeat", { idempotency_key: "k" });
  await client.post("room", "mary", "later");
  const messages = await client.history("room");
  assert.deepEqual(pluck(messages, "content"), ["hello", "안녕", "later"]);
  assert.deepEqual(messages[0], repeat);
  assert.match(repeat.created_at, /^2100-01-01 /);
}

/** Hinders a start on a fresh copy, ever later, until one succeeds. After each, an ordinary start must find it all. */
async function assertSurvivesFailedStarts(ending, optionsFor, failure) {
  for (let attempt = 0, started = false; !started; attempt++) {
    const directory = dirname(copyOfVersion1(ending));
    try {
      await (await startGateway(["--threads", 1], { directory, ...optionsFor(attempt) })).kill();
      started = true;
    } catch (error) {
      assert.match(error.message, failure);
    }
    assert.ok(attempt > 0 || !started, "the first start was not hindered");
    const { gateway, client } = await serve(["--threads", 1], { directory });
    await assertAllSurvived(client, ending, "kill");
    await gateway.stop();
  }
}

for (const ending of ["stop", "kill"]) {
  test(`${ending}: a store of format 1 is migrated with all that it holds`, async () => {
    const path = copyOfVersion1(ending);
    const { gateway, client } = await serve(["--store", path, "--threads", 3]);
    await gateway.program.printed("stderr", /migrating the store/);
    assert.deepEqual(pluck((await client.mailbox(phone)).undelivered, "reason"), ["replaced"]);
    await assertAllSurvived(client, ending);
    await gateway.stop();
    assert.doesNotMatch(gateway.stderr, /damaged/);
    assert.equal(await sqlite(path, "PRAGMA user_version; PRAGMA integrity_check"), "2\nok\n");
  });

  test(`${ending}: it is migrated once, and the next start finds it all`, async () => {
    const { gateway, client } = await serve(["--store", copyOfVersion1(ending)]);
    await gateway.restart();
    await assertAllSurvived(client, ending);
    assert.doesNotMatch(gateway.stderr, /migrating|damaged/);
  });

  test(`${ending}: a kill at any flush of the migration loses nothing`, async () => {
    const optionsFor = (attempt) => ({ env: { LD_PRELOAD: shim, KILL_AT_FLUSH: attempt + 1 } });
    await assertSurvivesFailedStarts(ending, optionsFor, /it ended without/);
  });

  test(`${ending}: a disk that fills during the migration loses nothing`, async () => {
    const optionsFor = (attempt) => ({ launcher: ["prlimit", `--fsize=${36 * KiB * 2 ** attempt}`] });
    await assertSurvivesFailedStarts(ending, optionsFor, /cannot use the store/);
  });
}
