import assert from "node:assert/strict";
import { assertError } from "../support/http.js";
import { assertPeakWithin, isSanitized } from "../support/memory.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { websocket } from "../support/transports.js";
import { KiB, MiB, range } from "../support/values.js";

const flags = ["--payload-cache-bytes", "1MiB", "--mailbox-bytes", "1GiB", "--sync", "normal", "--threads", 2];
const payloadOf = (n) => `${n};`.padEnd(64 * KiB, `${n},`);

test("a backlog far larger than the cache arrives whole and in order, before and after a kill", async (context) => {
  const { gateway, client } = await serve(flags);
  // 128 MiB, which is twice the peak allowed. A sanitizer hides the peak.
  const count = isSanitized(gateway) ? 256 : 2048;
  const users = ["alice", "bob"];
  for (const user of users) await client.register({ user, topic: "news" });
  for (let first = 0; first < count; first += 16) {
    await client.publish(range(16).map((i) => ({ ...(i % 2 ? { users } : { topic: "news" }), data: payloadOf(first + i) })));
  }

  for (const user of users) {
    assert.ok((await client.metric("ramen_stored_bytes")) > count * 64 * KiB);
    const stream = await client.connect(websocket, { user });
    for (const n of range(count)) assert.ok((await stream.next()).data === payloadOf(n), `message ${n} differs`);
    assert.deepEqual(await stream.rest(), []);
    assertPeakWithin(context, gateway, 64 * MiB);
    await gateway.kill();
    await gateway.start();
  }
});

test("payloads that are only in the file count towards --max-stored-bytes, and not --max-resident-bytes", async () => {
  const { client } = await serve([...flags, "--max-stored-bytes", "8MiB", "--max-resident-bytes", "1MiB"]);
  const publish = () => client.tryPublish(range(8).map((n) => ({ user: "away", data: payloadOf(n) })));
  let [answer, accepted] = [await publish(), 0];
  for (; answer.status === 202 && accepted < 20; accepted++) answer = await publish();
  assertError(answer, 503, /--max-stored-bytes/);
  assert.ok(12 <= accepted && accepted < 16, `${accepted} were accepted`);
});
