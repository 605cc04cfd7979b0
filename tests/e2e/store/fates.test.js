import assert from "node:assert/strict";
import { untilState } from "../support/fates.js";
import { assertError } from "../support/http.js";
import { test } from "../support/scope.js";
import { sse } from "../support/transports.js";
import { KiB, pluck, range } from "../support/values.js";
import { serveRestartable } from "./restartable.js";

const user = "alice";

for (const ending of ["stop", "kill"]) {
  test(`${ending}: fates are as they were, a user's and a topic's`, async () => {
    const { client, restart } = await serveRestartable(ending, ["--mailbox-messages", 2]);
    await client.register({ user: "subscriber", topic: "news" });
    const stream = await client.connect(sse, { user });
    // The ack of a message with once is stored before it is answered.
    await client.publish({ user, type: "offer", data: 1, once: true });
    await stream.ack((await stream.next()).seq);
    await stream.disconnect();
    await untilState(client, await client.publish({ user, data: 2, ttl: 1 }), user, "expired");
    const [, withdrawn] = await client.publish([3, 4].map((data) => ({ user, data, dedup: "k" })));
    await client.withdraw(withdrawn, { user });
    await client.publish([5, 6, 7].map((data) => ({ user, data, ttl: "2d" })));
    const topics = ["news", "news", "unheard"];
    const ids = await client.publish(topics.map((topic) => ({ topic, type: "story", data: 8 })));
    await client.withdraw(ids[0], { topic: "news" });

    async function read() {
      const ofTopics = await Promise.all(ids.map((id, i) => client.fate(id, { topic: topics[i] })));
      for (const fate of ofTopics) delete fate.known_since;
      return [(await client.fates({ user })).messages, ofTopics];
    }
    const before = await read();
    assert.deepEqual(pluck(before[0], "state"), [
      "queued",
      "queued",
      "dropped",
      "withdrawn",
      "replaced",
      "expired",
      "acked",
    ]);
    await restart();
    assert.deepEqual(await read(), before);
  });
}

test("past --fate-bytes the oldest of a class go, known_since says so, and a restart changes neither", async () => {
  const { client, restart } = await serveRestartable("stop", ["--fate-bytes", "1MiB"]);
  await client.register({ user });
  const [lost, replaced] = await client.publish([
    { user, data: 1, ttl: 1 },
    ...[2, 3].map((data) => ({ user, data, dedup: "k" })),
  ]);
  await untilState(client, lost, user, "expired");
  const { ended_at } = (await client.fate(replaced, { user })).devices[0];
  let latest;
  for (const name of range(10).map((i) => `user${i}`)) {
    const ids = await client.publish(range(1000).map((data) => ({ user: name, type: "eta", data, dedup: true })));
    latest = [ids.at(-2), { user: name }];
  }

  async function check() {
    assertError(await client.tryFate(replaced, { user }), 404);
    assert.equal((await client.fate(...latest)).state, "replaced");
    const { state, known_since } = await client.fate(lost, { user });
    assert.equal(state, "expired");
    assert.ok(Date.parse(known_since) >= Date.parse(ended_at), `${known_since} is before ${ended_at}`);
    const bytes = await client.metric("ramen_fate_bytes");
    assert.ok(128 * KiB < bytes && bytes < 300 * KiB, `one class of four takes ${bytes} bytes`);
  }
  await check();
  await restart();
  await check();
});
