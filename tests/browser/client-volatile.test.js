import assert from "node:assert/strict";
import { suite, test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { pluck } from "../e2e/support/values.js";
import { until } from "../e2e/support/wait.js";
import { App, gate, send, untilPending } from "./support/app.js";
import { startProxy } from "./support/proxy.js";

const never = 3_600_000;

function sendVolatile(client, ...values) {
  return client.publish(values.map((data) => ({ user: "alice", data, volatile: true })));
}

for (const transport of ["sse", "ws"]) {
  suite(`ramen.js in Node, volatile and replayed messages over ${transport}`, () => {
    test("a volatile message is handled, and leaves the cursor where it was", async () => {
      const { gateway, client } = await serve();
      const proxy = await startProxy(gateway);
      const messages = [];
      const app = await App.open(proxy.url, { transport, ackIntervalMs: never, handle: (message) => messages.push(message) });
      await send(client, "stored");
      await app.through("stored");
      const [id] = await sendVolatile(client, "typing");
      await app.through("typing");
      assert.deepEqual(messages[1], { id, volatile: true, data: "typing" });
      await app.ramen.close();
      assert.deepEqual(proxy.queries("/ramen/ack").map((query) => query.get("seq")), ["1"]);

      app.ramen.connect();
      await send(client, "last");
      assert.deepEqual(await app.through("last"), ["stored", "typing", "last"]);
      assert.equal(proxy.queries(transport === "ws" ? "/ramen/ws" : "/ramen/receive").at(-1).get("seq"), "1");
    });

    test("a handler that throws on a volatile message loses only that one", async () => {
      const { gateway, client } = await serve();
      const app = await App.open(gateway.url, { transport, handle: ({ data }) => assert.notEqual(data, "bad") });
      await sendVolatile(client, "bad", "good");
      assert.deepEqual(await app.through("good"), ["good"]);
      assert.deepEqual(pluck(app.errors, "code"), ["message_skipped"]);
      assert.deepEqual(app.causes, []);
    });

    test("volatile messages do not pile up behind a slow handler", async () => {
      const { gateway, client } = await serve();
      const { passed, release } = gate();
      const app = await App.open(gateway.url, { transport, handle: () => passed });
      for (let i = 0; i < 20; i++) await sendVolatile(client, ...Array(100).fill("typing"));
      await send(client, "last");
      await until("it to be sent", async () => (await client.mailbox({ user: "alice" })).pending[0].sent);
      // The bye comes last, so once it has been seen, all the rest is in the client's queue.
      await gateway.stop();
      await until("the bye", () => app.causes.includes("shutdown"));
      release();
      assert.deepEqual(await app.through("last"), [...Array(1 + 1024).fill("typing"), "last"]);
    });

    test("of a replay, what was handled is only acknowledged", async () => {
      const { gateway, client } = await serve();
      const app = await App.open(gateway.url, { transport, ackIntervalMs: 10, topics: ["answer"] });
      await client.publish(["one", "two"].map((data) => ({ topic: "answer", data, retain: true })));
      await app.through("two");
      await untilPending(client, 0);
      await client.subscriptions("PUT", { user: "alice", replay: "start" }, "answer");
      const numbers = [];
      app.ramen.on("message", ({ seq }) => numbers.push(seq));
      await send(client, "last");
      assert.deepEqual(await app.through("last"), ["one", "two", "last"]);
      await untilPending(client, 0);
      assert.deepEqual(numbers, [5]);
    });
  });
}
