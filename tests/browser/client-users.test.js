import assert from "node:assert/strict";
import { suite, test } from "../e2e/support/scope.js";
import { websocket } from "../e2e/support/transports.js";
import { pluck } from "../e2e/support/values.js";
import { until, within } from "../e2e/support/wait.js";
import { serveWithKeys, tokenFor } from "./support/access.js";
import { App, gate, send, untilPending } from "./support/app.js";
import { startProxy } from "./support/proxy.js";

const never = 3_600_000;
const tokenOf = (user) => tokenFor(user, { topics: ["news", "private"] });

/** An open app whose token function follows `account.user`, at first alice. */
async function signedIn(url, options) {
  const account = { user: "alice" };
  const app = await App.open(url, { user: undefined, token: () => tokenOf(account.user), ...options });
  /** Signs out and in again without waiting for the close. */
  const switchTo = (user) => {
    const closed = app.ramen.close();
    account.user = user;
    app.ramen.connect();
    return closed;
  };
  return { app, account, switchTo };
}

/** Leaves bob a message that was sent as number 1, which an ack with alice's number would remove. */
async function leaveUnacknowledged(client, data) {
  await client.publish({ user: "bob", data });
  const stream = await client.connect(websocket, { user: "bob" });
  assert.equal((await stream.next()).seq, 1);
  await stream.disconnect();
}

for (const transport of ["sse", "ws"]) {
  suite(`ramen.js in Node, when another user signs in, over ${transport}`, () => {
    test("the next user gets their own mail, and the last one's is acknowledged in the last one's name", async () => {
      const { gateway, client } = await serveWithKeys();
      await leaveUnacknowledged(client, "for bob");
      const { app, switchTo } = await signedIn(gateway.url, { transport, ackIntervalMs: never });
      await send(client, "for alice");
      await app.through("for alice");
      await switchTo("bob");
      assert.equal((await client.device({ user: "alice" })).pending, 0);
      await client.publish([{ user: "alice", data: "later, for alice" }, { user: "bob", data: "last" }]);
      assert.deepEqual(await app.through("last"), ["for alice", "for bob", "last"]);
      assert.deepEqual(app.errors, []);
    });

    test("a message that the last user was handling goes no further, and does not hide the next user's copy", async () => {
      const { gateway, client } = await serveWithKeys();
      await client.subscriptions("PUT", { user: "bob" }, "news");
      const { passed, release } = gate();
      const started = [];
      const handle = ({ data }) => started.push(data) && passed;
      const { app, switchTo } = await signedIn(gateway.url, { transport, topics: ["news"], handle });
      const shown = [];
      app.ramen.on("message", ({ data }) => shown.push(data));
      await client.publish([{ topic: "news", data: "for both" }, { user: "alice", data: "queued for alice" }]);
      await until("the handler to start", () => started.length > 0);
      await switchTo("bob");
      await app.reaches("open");
      release();
      await client.publish({ user: "bob", data: "last" });
      await until("bob's mail", () => shown.includes("last"));
      assert.deepEqual(started, ["for both", "for both", "last"]);
      assert.deepEqual(shown, ["for both", "last"]);
      assert.equal((await client.device({ user: "alice" })).pending, 2);
    });

    test("the last user's topics, held or still being asked for, are not the next one's", async () => {
      const { gateway, client } = await serveWithKeys();
      const proxy = await startProxy(gateway);
      const { app, switchTo } = await signedIn(proxy.url, { transport, topics: ["news"] });
      await app.ramen.subscribe("private/held");
      proxy.failWith = 502;
      const asked = assert.rejects(app.ramen.subscribe("private/asked"), { code: "closed" });
      await until("the change to fail", () => proxy.queries("/ramen/subscriptions").length > 1);
      proxy.failWith = undefined;
      await switchTo("bob");
      await asked;
      await app.reaches("open");
      assert.deepEqual(await client.subscriptions("GET", { user: "bob" }), ["news"]);
    });

    test("the same user resumes, with a new token and the topics that they added", async () => {
      const { gateway, client } = await serveWithKeys();
      let calls = 0;
      const { app, switchTo } = await signedIn(gateway.url, { transport, topics: [], token: () => ++calls && tokenOf("alice") });
      await app.ramen.subscribe("news");
      await switchTo("alice");
      await app.reaches("open");
      assert.equal(calls, 2);
      assert.deepEqual(await client.subscriptions("GET", { user: "alice" }), ["news"]);
    });
  });
}

suite("ramen.js in Node, and its token function", () => {
  test("a handler that ends after the close is acknowledged for its own user", async () => {
    const { gateway, client } = await serveWithKeys();
    await leaveUnacknowledged(client, "for bob");
    const { passed, release } = gate();
    const started = [];
    const { app, account } = await signedIn(gateway.url, { handle: ({ data }) => started.push(data) && passed });
    await send(client, "for alice");
    await until("the handler to start", () => started.length > 0);
    await app.ramen.close();
    account.user = "bob";
    release();
    await untilPending(client, 0);
    app.ramen.connect();
    assert.deepEqual(await app.through("for bob"), ["for alice", "for bob"]);
  });

  test("a change of topic while closed is for whoever is signed in, and its token is not kept", async () => {
    const { gateway, client } = await serveWithKeys();
    const { app, account } = await signedIn(gateway.url);
    await app.ramen.close();
    account.user = "bob";
    await app.ramen.subscribe("private/bob");
    assert.deepEqual(await client.subscriptions("GET", { user: "bob" }), ["private/bob"]);
    account.user = "carol";
    app.ramen.connect();
    await app.reaches("open");
    assert.deepEqual((await client.device({ user: "carol" })).topics, []);
  });

  test("another user's token closes a stream that is open, and connect then serves that user", async () => {
    const { gateway, client } = await serveWithKeys();
    const proxy = await startProxy(gateway);
    const { app, account } = await signedIn(proxy.url);
    account.user = "bob";
    proxy.failWith = 401;
    await assert.rejects(app.ramen.subscribe("news"), { code: "user_changed" });
    assert.equal(app.ramen.state, "closed");
    assert.deepEqual(pluck(app.errors, "code"), ["user_changed"]);
    proxy.failWith = undefined;
    app.ramen.connect();
    await client.publish({ user: "bob", data: "for bob" });
    assert.deepEqual(await app.through("for bob"), ["for bob"]);
  });

  test("a call that does not answer is reported and made again, and its late answer is ignored", async () => {
    const { gateway, client } = await serveWithKeys();
    const [late, second] = [gate(), gate()];
    const answers = [late.passed, second.passed];
    const app = new App(gateway.url, { user: undefined, token: () => answers.shift() });
    await until("a second call", () => answers.length === 0);
    late.release(tokenOf("bob"));
    await send(client, "for alice");
    second.release(tokenOf("alice"));
    assert.deepEqual(await app.through("for alice"), ["for alice"]);
    assert.deepEqual(pluck(app.errors, "code"), ["token_failed"]);
    assert.equal(app.ramen.transport, "ws");
  });

  test("the wait for a token is not counted as the link's silence", async () => {
    const { gateway } = await serveWithKeys(["--heartbeat", "100ms"]);
    const proxy = await startProxy(gateway);
    const { passed, release } = gate();
    const app = new App(gateway.url, { token: () => passed, silenceMs: 1000 });
    // It starts later, so once it has given up, the token has been awaited for longer than the limit.
    const cut = await App.open(proxy.url, { user: "bob", token: tokenOf("bob"), silenceMs: 1000 });
    proxy.cutSilently();
    await until("the cut to be noticed", () => cut.causes.includes("silence"));
    release(tokenOf("alice"));
    await app.reaches("open");
    assert.equal(app.ramen.transport, "ws");
  });

  test("a call that does not answer holds up neither close nor the next connect", async () => {
    const { gateway, client } = await serveWithKeys();
    const [late, third] = [gate(), gate()];
    const answers = [tokenFor("alice", { seconds: 3 }), late.passed, third.passed];
    const app = await App.open(gateway.url, { user: undefined, token: () => answers.shift(), ackIntervalMs: never });
    await send(client, "for alice");
    await until("a second call", () => answers.length === 1);
    const asked = assert.rejects(app.ramen.subscribe("news"), { code: "closed" });
    await within("the close", Promise.all([app.ramen.close(), asked]));
    app.ramen.connect();
    late.release(tokenOf("alice"));
    await client.publish([{ user: "alice", data: "later, for alice" }, { user: "bob", data: "for bob" }]);
    third.release(tokenOf("bob"));
    assert.deepEqual(await app.through("for bob"), ["for alice", "for bob"]);
    assert.deepEqual(app.errors, []);
  });
});
