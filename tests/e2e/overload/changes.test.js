import assert from "node:assert/strict";
import { assertError, expectStatus, withQuery } from "../support/http.js";
import { openRaw, requestHead } from "../support/raw.js";
import { defer, test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { pluck, range } from "../support/values.js";
import { until } from "../support/wait.js";

/** Sends each request on a connection of its own while the gateway is frozen, so that it finds them all at once. */
async function sendAtOnce({ gateway, client }, requests) {
  const connections = [];
  while (connections.length < requests.length) connections.push(await openRaw(gateway.url));
  const accepted = () => client.metric('ramen_connections{transport="http"}');
  await until("all to be accepted", async () => (await accepted()) > requests.length);

  defer(() => gateway.program.resume());
  await gateway.program.pause();
  await Promise.all(connections.map(({ socket }, i) => new Promise((resolve) => socket.write(requests[i], resolve))));
  gateway.program.resume();

  const answers = [];
  for (const raw of connections) answers.push(await raw.answer());
  return answers;
}

test("past 1,024 waiting changes of one user's topics, more are refused and not made", async () => {
  const served = await serve(["--threads", 1, "--sync", "normal", "--request-timeout", "10m", "--idle-timeout", "10m"]);
  const { client } = served;
  const devices = range(8).map((i) => `d${i}`);
  const changes = range(1400).map((i) => ({ user: "alice", device: devices[i % devices.length], topic: `t${i}` }));
  const put = (query) => requestHead("PUT", withQuery("/ramen/subscriptions", query));
  const answers = await sendAtOnce(served, [...changes, { user: "bob", topic: "news" }].map(put));

  assert.deepEqual(expectStatus(answers.pop(), 200).topics, ["news"]);
  const made = changes.filter((_, i) => answers[i].status === 200);
  assert.ok(1024 < made.length && made.length < changes.length, `${made.length} were made`);
  for (const answer of answers.filter(({ status }) => status !== 200)) {
    assert.equal(assertError(answer, 429, /changes of topics are waiting/).code, "too_many_changes");
  }
  const held = pluck((await client.devices("alice")).devices, "topics").flat();
  assert.deepEqual(held.sort(), pluck(made, "topic").sort());
  assert.deepEqual(await client.subscriptions("PUT", { user: "alice", device: "new" }, "later"), ["later"]);
});
