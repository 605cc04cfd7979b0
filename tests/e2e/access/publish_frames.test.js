import assert from "node:assert/strict";
import { before } from "node:test";
import { hasGrpc } from "../support/gateway.js";
import { acceptedId, assertRefused, frames } from "../support/publishers.js";
import { suite, test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer, keyFlags } from "../support/tokens.js";
import { websocket } from "../support/transports.js";
import { KiB, unique } from "../support/values.js";

const usersKey = "a-key-for-users-0123456789";

suite("the publish frame on a stream that has no token", () => {
  const clients = {};
  let keyed;
  before(async () => {
    ({ client: keyed } = await serve([...keyFlags, "--api-key", `${usersKey} users`], { grpc: hasGrpc }));
    clients["with an API key"] = keyed.with(bearer(apiKey));
    clients["in open mode"] = (await serve(["--max-payload-bytes", "48KiB"], { grpc: hasGrpc })).client;
  });

  for (const way of frames) {
    for (const mode of ["with an API key", "in open mode"]) {
      test(`${way.name}: ${mode} it is from the stream's user, and held to a client's rules`, async () => {
        const [from, topic] = [unique("user"), unique("topic")];
        const stream = await clients[mode].connect(websocket, { user: unique("user"), topic: "*" });
        const publish = await way.open(clients[mode], { user: from });
        for (const to of [{ topic: "chat/room" }, { user: stream.identity.user }])
          assertRefused(await publish({ ...to, data: 0 }), "publish_forbidden");
        assertRefused(await publish({ topic, priority: "high", data: 0 }), "field_forbidden", /priority/);
        const id = acceptedId(await publish({ topic, data: 1 }));
        assert.deepEqual(await stream.rest(), [{ seq: 1, id, topic, from, data: 1 }]);
      });
    }

    test(`${way.name}: a key needs the scope publish`, async () => {
      const publish = await way.open(keyed.with(bearer(usersKey)), { user: "alice" });
      assertRefused(await publish({ topic: "news", data: 1 }), "scope_required", /publish/);
    });
  }

  test("a ref is a number or up to 64 bytes of text, and is echoed if there is one", async () => {
    const stream = await clients["in open mode"].connect(websocket, { user: unique("user") });
    for (const ref of [0, 2 ** 53 - 1, 'a "ref"\n', "x".repeat(64)]) {
      const answer = await stream.publish({ topic: "news", data: 1 }, ref);
      assert.deepEqual(answer, { event: "published", ref, id: answer.id });
      const { event, code, ...others } = await stream.publish({ topic: "news", ttl: 0, data: 1 }, ref);
      assert.deepEqual([event, code, others.ref], ["error", "invalid_ttl", ref]);
    }
    assert.deepEqual(Object.keys(await stream.publish({ topic: "news", data: 1 })).sort(), ["event", "id"]);
  });

  test("a malformed frame is an error that publishes nothing, and the socket stays open", async () => {
    const topic = unique("topic");
    const stream = await clients["in open mode"].connect(websocket, { user: unique("user"), topic });
    const publish = { topic, data: 1 };
    for (const frame of [
      ...["x".repeat(65), {}, [1], true].map((ref) => ({ publish, ref })),
      ...[[publish], "text", {}].map((value) => ({ publish: value })),
      { publish, subscribe: "other" },
      { ref: 7 },
    ])
      assert.equal((await stream.command(frame)).event, "error", JSON.stringify(frame));
    assert.deepEqual(await stream.rest(), []);
  });

  test("a frame carries --max-payload-bytes, and one byte more is an error with its ref", async () => {
    const topic = unique("topic");
    const stream = await clients["in open mode"].connect(websocket, { user: unique("user"), topic });
    const data = "x".repeat(48 * KiB - 2);
    acceptedId(await stream.publish({ topic, data }));
    assert.equal((await stream.next()).data, data);
    const { event, ref, message } = await stream.publish({ topic, data: `${data}x` }, 7);
    assert.deepEqual([event, ref], ["error", 7]);
    assert.match(message, /49152/);
  });
});
