import assert from "node:assert/strict";
import { testCarriedOver } from "../support/carried_over.js";
import { mailOf, retain } from "../support/retained.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { KiB, pluck, range } from "../support/values.js";
import { until } from "../support/wait.js";

for (const [ending, threadCounts] of [
  ["stop", [3]],
  ["kill", [3]],
  ["kill", [1, 2]],
]) {
  testCarriedOver(`retained messages through ${threadCounts.length === 1 ? "a restart" : "two"}`, ending, async (flags) => {
    const { gateway, client } = await serve(["--threads", 4, ...flags]);
    async function change() {
      for (const threads of threadCounts) {
        await gateway[ending]();
        await gateway.restart(["--threads", threads, ...flags]);
      }
      return client;
    }
    return { client, change };
  });
}

test("a kill under load loses no retained message that was accepted, and no gain that was answered", async () => {
  const { gateway, client } = await serve(["--threads", 4]);
  const [accepted, subscribers] = [[], []];
  const untilKilled = async (act) => {
    for (let round = 0; await act(round).then(() => true, () => false); round++);
  };
  const load = Promise.all([
    untilKilled(async (round) => accepted.push(...(await retain(client, `feed/${round % 3}`, [round])))),
    untilKilled(async (round) => {
      await client.subscriptions("PUT", { user: `user${round}` }, "feed");
      subscribers.push(`user${round}`);
    }),
  ]);
  await until("some load", () => accepted.length >= 30 && subscribers.length >= 10);
  await gateway.kill();
  await load;
  await gateway.restart();

  const { messages } = await client.retained("feed");
  assert.deepEqual(pluck(messages, "id").slice(0, accepted.length), accepted);
  for (const user of [...subscribers.slice(0, 5), ...subscribers.slice(-5)])
    assert.deepEqual(await mailOf(client, { user }), range(messages.length));
});

test("retained payloads that are not in memory are read from the file, to list and to gain", async () => {
  const { gateway, client } = await serve(["--payload-cache-bytes", "64KiB"]);
  const values = range(8).map((n) => String(n).padEnd(100 * KiB));
  await retain(client, "files", values);
  for (const ending of ["kill", "stop"]) {
    assert.deepEqual(pluck((await client.retained("files")).messages, "data"), values);
    assert.deepEqual(await mailOf(client, { topic: "files" }), values);
    await gateway[ending]();
    await gateway.restart();
  }
  assert.deepEqual(await mailOf(client, { topic: "files" }), values);
});
