import assert from "node:assert/strict";
import { untilState } from "../support/fates.js";
import { assertError } from "../support/http.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { pluck, range } from "../support/values.js";
import { untilEqual } from "../support/wait.js";

const user = "alice";

test("replacements for many other devices push out no record of a loss, and leave room for a new one", async () => {
  const { client } = await serve(["--threads", 1, "--max-stored-bytes", "16MiB"]);
  const losses = async (name) => pluck((await client.mailbox({ user: name })).undelivered, "id");
  for (const name of [user, "witness"]) await client.subscriptions("PUT", { user: name }, "orders");
  const onTopic = await client.publish({ topic: "orders", ttl: 1, data: 1 });
  // Looking at a device would move the record from the topic's log to the device.
  await untilEqual("it to expire", () => losses("witness"), [onTopic]);

  for (const kind of ["topic", "user"]) {
    for (const i of range(150)) {
      await client.subscriptions("PUT", { user: `${i}` }, `${i}`);
      await client.publish(range(40).map((data) => ({ [kind]: `${i}`, dedup: "position", data })));
    }
  }
  const own = await client.publish({ user, ttl: 1, data: 2 });
  await untilState(client, own, user, "expired");
  assert.deepEqual(await losses(user), [onTopic, own]);
});

test("a topic's message is found by its id while it is pending, though its record has been pushed out", async () => {
  const { client } = await serve(["--fate-bytes", "1MiB"]);
  await client.subscriptions("PUT", { user }, "orders");
  const [pending, ended] = await client.publish(["orders/5", "unheard"].map((topic) => ({ topic, data: 1 })));
  for (const data of range(20)) await client.publish(range(1000).map(() => ({ topic: "noise", data })));
  assertError(await client.get(`/ramen/messages/${ended}/recipients`), 404);
  assert.deepEqual((await client.get(`/ramen/messages/${pending}/recipients`)).json.topics, ["orders/5"]);
});
