// What is particular to JavaScript. The promises that every client makes are in tests/conformance.
import assert from "node:assert/strict";
import { RamenClient } from "../../web/ramen.js";
import { defer, suite, test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { until } from "../e2e/support/wait.js";
import { App, gate, send, untilPending, withdraw } from "./support/app.js";
import { startProxy } from "./support/proxy.js";

for (const transport of ["sse", "ws"]) {
  suite(`ramen.js in Node, over ${transport}`, () => {
    test("a message has parsed data, and no field that it was not given", async () => {
      const { gateway, client } = await serve();
      const messages = [];
      const app = await App.open(gateway.url, { transport, topics: ["news"], handle: (message) => messages.push(message) });
      const ids = await client.publish([
        { user: "alice", data_base64: "AP8=" },
        { topic: "news/seoul", type: "headline", data: { text: "안녕" } },
        { user: "alice", data: "typing", volatile: true },
      ]);
      await app.through("typing");
      const sent = messages.map(({ publishedAt, dataJson, ...fields }) => {
        assert.ok(publishedAt instanceof Date);
        assert.equal(dataJson, JSON.stringify(fields.data));
        return fields;
      });
      assert.deepEqual(sent, [
        { seq: 1, id: ids[0], data_base64: "AP8=" },
        { seq: 2, id: ids[1], type: "headline", topic: "news/seoul", data: { text: "안녕" } },
        { id: ids[2], volatile: true, data: "typing" },
      ]);
    });

    test("a withdrawal has its number and the message's id", async () => {
      const { gateway, client } = await serve();
      const { passed, release } = gate();
      const started = [];
      const app = await App.open(gateway.url, { transport, handle: ({ id }) => started.push(id) && passed });
      const withdrawals = [];
      app.ramen.on("withdrawn", (withdrawal) => withdrawals.push(withdrawal));
      await send(client, "offer");
      const offer = await until("the handler to start", () => started[0]);
      await withdraw(client, offer);
      release();
      await until("the withdrawal", () => withdrawals.length > 0);
      assert.deepEqual(withdrawals, [{ seq: 2, message_id: offer }]);
    });

    test("a handler may close the client before it yields; its message is acknowledged and the rest are left", async () => {
      const { gateway, client } = await serve();
      const app = await App.open(gateway.url, { transport, handle: () => app.ramen.close() });
      await send(client, 1, 2, 3);
      await untilPending(client, 2);
      assert.deepEqual(app.handled, [1]);
    });
  });
}

suite("ramen.js in Node", () => {
  test("what a handler threw is the cause of the error", async () => {
    const { gateway, client } = await serve();
    const thrown = new Error("not now");
    const app = await App.open(gateway.url, { handle: () => app.errors.length === 0 && Promise.reject(thrown) });
    await send(client, "first");
    await app.through("first");
    assert.deepEqual(app.errors.map(({ code, cause }) => [code, cause]), [["handler_failed", thrown]]);
  });

  test("the cause of a wait has the pause that the gateway asked for", async () => {
    const { gateway } = await serve();
    const app = await App.open(gateway.url);
    const causes = [];
    app.ramen.on("state", (_, cause) => causes.push(cause));
    await gateway.stop();
    const { code, retryAfterMs } = await until("a cause", () => causes[0]);
    assert.equal(code, "shutdown");
    assert.ok(retryAfterMs >= 1000 && retryAfterMs <= 6000, `it took the pause to be ${retryAfterMs} ms`);
  });

  test("with no global WebSocket it uses SSE, unless WebSocket is insisted on", async () => {
    const native = Object.getOwnPropertyDescriptor(globalThis, "WebSocket");
    delete globalThis.WebSocket;
    defer(() => native && Object.defineProperty(globalThis, "WebSocket", native));
    const { gateway } = await serve();
    assert.equal((await App.open(gateway.url, { WebSocket: undefined })).ramen.transport, "sse");
    assert.throws(() => new RamenClient({ url: gateway.url, user: "alice", transport: "ws" }), /WebSocket option/);
  });

  test("a handshake that is held back, as Firefox does after an outage, is tried once more before SSE is kept to", async () => {
    const { gateway, client } = await serve(["--heartbeat", "200ms"]);
    const proxy = await startProxy(gateway);
    let handshakes = 0;
    class HeldBack {
      constructor() {
        handshakes++;
      }
      close() {}
    }
    const app = await App.open(proxy.url, { WebSocket: HeldBack, silenceMs: 2000 });
    for (const data of [1, 2, 3]) {
      if (data > 1) proxy.cut();
      await send(client, data);
      await app.through(data);
    }
    assert.equal(handshakes, 2);
  });

  test("a mistake in the options or an event's name is named", () => {
    const url = "http://127.0.0.1";
    assert.throws(() => new RamenClient({ user: "alice" }), /url is missing/);
    assert.throws(() => new RamenClient({ url: "localhost:8080", user: "alice" }), /http or https/);
    assert.throws(() => new RamenClient({ url }), /user or a token/);
    assert.throws(() => new RamenClient({ url, user: "alice", topics: "news" }), /topics must be an array/);
    assert.throws(() => new RamenClient({ url, user: "alice", transport: "websocket" }), /"sse" or "ws"/);
    assert.throws(() => new RamenClient({ url, user: "alice" }).on("mesage", () => {}), /no event "mesage"/);
  });
});
