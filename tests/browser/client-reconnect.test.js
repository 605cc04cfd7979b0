import assert from "node:assert/strict";
import { suite, test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { pluck } from "../e2e/support/values.js";
import { until } from "../e2e/support/wait.js";
import { apiKey, serveWithKeys, tokenFor } from "./support/access.js";
import { App, gate, send, untilPending } from "./support/app.js";
import { startProxy } from "./support/proxy.js";

for (const transport of ["sse", "ws"]) {
  suite(`ramen.js in Node, reconnecting over ${transport}`, () => {
    test("a message that comes again after a crash is dropped by its id", async () => {
      const { gateway, client } = await serve();
      const { passed, release } = gate();
      const calls = [];
      const app = await App.open(gateway.url, { transport, ackIntervalMs: 10, handle: ({ data }) => calls.push(data) && passed });
      await send(client, "first", "second");
      await until("the handler to start", () => calls.length > 0);
      await gateway.kill();
      await app.reaches("waiting");
      await gateway.start();
      await app.reaches("open");
      release();
      await untilPending(client, 0);
      assert.deepEqual(calls, ["first", "second"]);
    });

    test("a gateway that lost its state causes a gap, and is told the subscriptions again", async () => {
      const { gateway, client } = await serve(["--store", "memory"]);
      const app = await App.open(gateway.url, { transport, topics: ["news", "old/a"] });
      await app.ramen.unsubscribe("old");
      await send(client, "before");
      await app.through("before");
      await gateway.stop();
      const subscribed = app.ramen.subscribe("sport");
      await app.reaches("waiting");
      await gateway.start();
      await subscribed;
      await app.reaches("open");
      assert.deepEqual(await client.subscriptions("GET", { user: "alice" }), ["news", "sport"]);
      await send(client, "after");
      assert.deepEqual(await app.through("after"), ["before", { gap: "reset" }, "after"]);
    });

    const proxyAnswers = [
      [502, "<h1>Bad gateway</h1>"],
      [404, "<h1>Not found</h1>"],
      [401, '{"error":"unauthorized"}'],
      [403, '{"error":{"code":403,"message":"Forbidden"}}'],
      [410, '{"error":{"code":"DeploymentNotFound","message":"No such deployment"}}'],
    ];
    for (const [failWith, failBody] of proxyAnswers) {
      test(`a proxy's ${failWith} is retried`, async () => {
        const { gateway, client } = await serve();
        const proxy = Object.assign(await startProxy(gateway, "/push"), { failWith, failBody });
        const app = new App(proxy.url, { transport });
        await until("two failures", () => app.causes.length >= 2 || app.errors.length > 0);
        assert.deepEqual(app.errors, []);
        proxy.failWith = undefined;
        await send(client, "hello");
        assert.deepEqual(await app.through("hello"), ["hello"]);
        assert.deepEqual(app.errors, []);
      });
    }

    test("after a shutdown it stays away for as long as the gateway asked", async () => {
      const { gateway } = await serve();
      const app = await App.open(gateway.url, { transport });
      const changes = [];
      app.ramen.on("state", (state, cause) => changes.push({ state, cause, atMs: performance.now() }));
      await gateway.restart();
      await until("the next attempt", () => changes.length >= 2);
      const [{ cause, atMs }, next] = changes;
      assert.equal(cause.code, "shutdown");
      assert.ok(cause.retryAfterMs >= 1000 && cause.retryAfterMs <= 6000, `it took the pause to be ${cause.retryAfterMs} ms`);
      assert.ok(next.atMs - atMs >= cause.retryAfterMs, `it waited ${next.atMs - atMs} ms of ${cause.retryAfterMs}`);
    });

    test("it stops when replaced or revoked", async () => {
      const { gateway, client } = await serve();
      const first = await App.open(gateway.url, { transport });
      const second = await App.open(gateway.url, { transport });
      await first.reaches("closed");
      await client.forget({ user: "alice" });
      await second.reaches("closed");
      assert.deepEqual(pluck([...first.errors, ...second.errors], "code"), ["replaced", "revoked"]);
      assert.deepEqual(first.states, ["connecting", "open", "closed"]);
    });

    test("a 401 or a 403 is reported, not retried", async () => {
      const { gateway } = await serveWithKeys();
      let calls = 0;
      const apps = [
        new App(gateway.url, { transport, token: "wrong" }),
        new App(gateway.url, { transport, token: async () => `wrong-${++calls}` }),
        new App(gateway.url, { transport, token: tokenFor("alice"), topics: ["secret"] }),
      ];
      for (const app of apps) await app.reaches("closed");
      assert.deepEqual(apps.map((app) => pluck(app.errors, "status")), [[401], [401], [403]]);
      for (const app of apps) assert.deepEqual(app.states, ["connecting", "closed"]);
      assert.equal(calls, 1);
    });

    test("a token function is called again when its token expires", async () => {
      const { gateway, client } = await serveWithKeys();
      let calls = 0;
      const token = async () => tokenFor("alice", { seconds: ++calls === 1 ? 3 : 600 });
      const app = await App.open(gateway.url, { transport, user: undefined, token });
      await until("the token to expire", () => app.causes.includes("token_expired"));
      await send(client, "renewed");
      assert.deepEqual(await app.through("renewed"), ["renewed"]);
      assert.equal(calls, 2);
      assert.deepEqual(app.errors, []);
    });

    test("a token that went bad while disconnected is renewed", async () => {
      const { gateway, client } = await serve(["--api-key", `${apiKey}-old`]);
      const keys = [`${apiKey}-old`, apiKey];
      const app = await App.open(gateway.url, { transport, token: () => keys.shift() });
      await gateway.restart(["--api-key", apiKey]);
      await send(client.with({ "X-API-Key": apiKey }), "renewed");
      assert.deepEqual(await app.through("renewed"), ["renewed"]);
      assert.deepEqual(app.errors, []);
    });
  });
}

suite("ramen.js in Node, reconnecting", () => {
  test("WebSocket acks stay prompt after a handler ended between connections", async () => {
    const { gateway, client } = await serve();
    const { passed, release } = gate();
    const calls = [];
    const handle = ({ data }) => calls.push(data) && passed;
    const app = await App.open(gateway.url, { transport: "ws", ackIntervalMs: 3_600_000, handle });
    app.ramen.on("state", (state) => state === "waiting" && release());
    await send(client, "first");
    await until("the handler to start", () => calls.length > 0);
    await gateway.restart();
    await send(client, "second");
    await untilPending(client, 0);
    assert.deepEqual(app.handled, ["first", "second"]);
  });

  for (const [failWith, failBody] of [[404, "<h1>Not found</h1>"], [200, "{}"]]) {
    test(`an ack and a subscription are retried after a proxy's ${failWith}`, async () => {
      const { gateway, client } = await serve();
      const proxy = await startProxy(gateway);
      const app = await App.open(proxy.url, { transport: "sse", topics: [], ackIntervalMs: 3_600_000 });
      Object.assign(proxy, { failWith, failBody });
      await client.publish({ user: "alice", data: "offer", receipt: true });
      const subscribed = app.ramen.subscribe("news").catch((error) => error);
      await until("both to be retried", () => ["ack", "subscriptions"].every((path) => proxy.queries(`/ramen/${path}`).length >= 2));
      proxy.failWith = undefined;
      assert.deepEqual(await subscribed, ["news"]);
      await untilPending(client, 0);
      assert.deepEqual(app.states, ["connecting", "open"]);
    });
  }

  for (const transport of ["ws", "sse", undefined]) {
    test(`a message that is slower than the silence limit arrives, with the transport ${transport}`, async () => {
      const { gateway, client } = await serve(["--heartbeat", "100ms"]);
      const proxy = await startProxy(gateway);
      const app = await App.open(proxy.url, { transport, silenceMs: 1000 });
      const long = "x".repeat(30_000);
      proxy.bytesPerSecond = 10_000;
      await send(client, long, "last");
      assert.deepEqual(await app.through("last"), [long, "last"]);
    });
  }

  test("a WebSocket that was given more time is still found dead, and has the usual time once it runs steadily", async () => {
    const { gateway, client } = await serve(["--heartbeat", "100ms"]);
    const proxy = await startProxy(gateway);
    const app = await App.open(proxy.url, { transport: "ws", silenceMs: 1000 });
    const silences = [];
    app.ramen.on("state", (state, cause) => cause?.code === "silence" && silences.push(cause.message));
    const cut = async () => {
      const count = silences.length;
      proxy.cutSilently();
      await until("the cut to be noticed", () => silences.length > count);
      await app.reaches("open");
      return silences[count];
    };
    await cut();
    assert.equal(await cut(), "nothing was heard for 2000 ms");
    const openedAt = Date.now();
    await until("messages to flow for twice the limit", async () => (await send(client, "tick")) && Date.now() - openedAt > 2000);
    assert.equal(await cut(), "nothing was heard for 1000 ms");
  });

  test("a token function that throws is reported and tried again", async () => {
    const { gateway } = await serveWithKeys();
    let calls = 0;
    const app = await App.open(gateway.url, { token: () => (++calls === 1 ? assert.fail("offline") : tokenFor("alice")) });
    assert.deepEqual(pluck(app.errors, "code"), ["token_failed"]);
  });

  test("it stops if the token function turns to another user", async () => {
    const { gateway } = await serveWithKeys();
    const tokens = [tokenFor("alice", { seconds: 3 }), tokenFor("bob")];
    const app = await App.open(gateway.url, { user: undefined, token: () => tokens.shift() });
    await app.reaches("closed");
    assert.deepEqual(pluck(app.errors, "code"), ["user_changed"]);
  });

  test("heartbeats keep a quiet stream open past the silence limit", async () => {
    const { gateway } = await serve(["--heartbeat", "100ms"]);
    const proxy = await startProxy(gateway);
    const options = (transport) => ({ transport, device: transport, silenceMs: 3000 });
    const quiet = [await App.open(gateway.url, options("sse")), await App.open(gateway.url, options("ws"))];
    // It connects last, so once it has given up, the others have been quiet for longer than the limit.
    const cut = await App.open(proxy.url, { silenceMs: 3000 });
    proxy.cutSilently();
    await until("the cut to be noticed", () => cut.causes.includes("silence"));
    for (const app of quiet) assert.deepEqual(app.states, ["connecting", "open"]);
  });
});
