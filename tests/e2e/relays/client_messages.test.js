import assert from "node:assert/strict";
import "../support/needs_grpc.js";
import { acceptedId } from "../support/publishers.js";
import { listen, serveNode, serveRelay } from "../support/relays.js";
import { test } from "../support/scope.js";
import { websocket } from "../support/transports.js";
import { pluck } from "../support/values.js";

const topic = "game";

test("a client's message keeps its from through a relay, and its dedup key stays its user's own there", async () => {
  const upstream = await serveNode();
  const relay = await serveRelay([upstream]);
  const stream = await listen(relay, topic);
  async function publishAt({ client }, user, fields) {
    const message = { topic, retain: true, dedup: "key", ...fields };
    if (user) acceptedId(await (await client.connect(websocket, { user })).publish(message));
    else await client.publish(message);
    const { from, data } = await stream.next();
    assert.deepEqual([from, data], [user, fields.data]);
  }

  await publishAt(upstream, undefined, { data: "backend's" });
  await publishAt(upstream, "alice", { data: "replaced" });
  await publishAt(upstream, "bob", { data: "bob's" });
  await publishAt(upstream, "bob", { data: "passing", retain: false, volatile: true });
  await publishAt(relay, "alice", { data: "alice's" });
  const { messages } = await relay.client.retained(topic);
  assert.deepEqual(pluck(messages, "data"), ["backend's", "bob's", "alice's"]);
  assert.deepEqual(pluck(messages, "from"), [undefined, "bob", "alice"]);
});
