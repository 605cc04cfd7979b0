import assert from "node:assert/strict";
import { until } from "../e2e/support/wait.js";
import { alice, bob } from "./support/backend.js";
import { never, subject } from "./support/scenario.js";
import { makeAccount, tokenFor } from "./support/tokens.js";

const keys = { keys: true };
const once = { keys: true, over: "default" };
const claims = { topics: ["news", "private"], publish: ["news"] };

subject("one user at a time", (scenario) => {
  scenario("the next user gets their own mail, and the last one's is acknowledged in the last one's name", keys, async ({ backend, open }) => {
    await backend.leaveUnacknowledged(bob, "for bob");
    const account = makeAccount();
    const app = await open({ token: account.token, ackIntervalMs: never });
    await backend.send("for alice");
    await app.catchUp();
    await account.switchTo("bob", app);
    assert.equal(await backend.pending(alice), 0);
    await backend.publish([{ ...alice, data: "later, for alice" }, { ...bob, data: "last" }]);
    assert.deepEqual(await app.through("last"), ["for alice", "for bob", "last"]);
    assert.deepEqual(app.errors, []);
  });

  scenario("a message that the last user was handling goes no further, and does not hide the next user's copy", keys, async ({ backend, open, gate }) => {
    await backend.subscriptions("PUT", bob, "news");
    const { passed, release } = gate();
    const account = makeAccount(claims);
    const app = await open({ token: account.token, topics: ["news"], handle: () => passed });
    const shown = await app.addHandler();
    await backend.publish([{ topic: "news", data: "for both" }, { ...alice, data: "queued for alice" }]);
    await app.starts("for both");
    await account.switchTo("bob", app);
    await app.reaches("open");
    release();
    await backend.publish({ ...bob, data: "last" });
    await app.catchUp("bob");
    assert.deepEqual(app.started, ["for both", "for both", "last"]);
    assert.deepEqual(shown, ["for both", "last"]);
    assert.equal(await backend.pending(alice), 2);
  });

  scenario("the last user's topics, held or still being asked for, are not the next one's", keys, async ({ backend, link, open, untilRequests }) => {
    const account = makeAccount(claims);
    const app = await open({ token: account.token, topics: ["news"] });
    await app.subscribe("private/held");
    Object.assign(link, { failWith: 502, failPaths: /subscriptions/ });
    const tries = link.queries("/ramen/subscriptions").length;
    const asked = app.subscribe("private/asked");
    await untilRequests("/ramen/subscriptions", tries + 1);
    await account.switchTo("bob", app);
    link.failWith = undefined;
    await assert.rejects(asked, { code: "closed" });
    await app.catchUp("bob");
    assert.deepEqual(await backend.topicsOf(bob), ["news"]);
  });

  scenario("the same user resumes, with a new token and the topics that they added", keys, async ({ backend, open }) => {
    const account = makeAccount(claims);
    const app = await open({ token: account.token, topics: [] });
    await app.subscribe("news");
    await account.switchTo("alice", app);
    await app.catchUp();
    assert.equal(app.tokenCalls, 2);
    assert.deepEqual(await backend.topicsOf(), ["news"]);
  });

  scenario("a handler that ends after the close is acknowledged for its own user", once, async ({ backend, open, gate }) => {
    await backend.leaveUnacknowledged(bob, "for bob");
    const { passed, release } = gate();
    const account = makeAccount();
    const app = await open({ token: account.token, handle: () => passed });
    await backend.send("for alice");
    await app.starts("for alice");
    await app.close();
    account.user = "bob";
    release();
    await backend.untilPending(0, alice);
    await app.connect();
    assert.deepEqual(await app.through("for bob"), ["for alice", "for bob"]);
  });

  scenario("a change of topic while closed is for whoever is signed in, and its token is not kept", once, async ({ backend, open }) => {
    const account = makeAccount(claims);
    const app = await open({ token: account.token });
    await app.close();
    account.user = "bob";
    await app.subscribe("private/bob");
    assert.deepEqual(await backend.topicsOf(bob), ["private/bob"]);
    account.user = "alice";
    await app.connect();
    await app.catchUp();
    assert.deepEqual(await backend.topicsOf(alice), []);
  });

  scenario("another user's token closes a stream that is open, and connect then serves that user", { ...keys, over: "sse" }, async ({ backend, link, open }) => {
    const account = makeAccount(claims);
    const app = await open({ token: account.token });
    await app.catchUp();
    account.user = "bob";
    link.failWith = 401;
    await assert.rejects(app.subscribe("news"), { code: "user_changed" });
    await app.reports("user_changed");
    assert.equal((await app.status()).state, "closed");
    link.failWith = undefined;
    await app.connect();
    await backend.publish({ ...bob, data: "for bob" });
    assert.deepEqual(await app.through("for bob"), ["for bob"]);
    assert.deepEqual(app.errorCodes, ["user_changed"]);
  });

  scenario("a message that waits to be published is never sent under the next user's token", keys, async ({ backend, link, open }) => {
    const app = await open({ token: (call) => tokenFor(call === 1 ? "alice" : "bob", { ...claims, jti: `token-${call}` }) });
    await app.catchUp();
    link.down = true;
    link.cut();
    await backend.untilOffline();
    const published = app.publish({ topic: "news", data: "by alice", retain: true });
    await backend.revoke("alice", { jti: "token-1" });
    link.down = false;
    await assert.rejects(published, ({ code }) => ["user_changed", "closed"].includes(code));
    await until("it to close", () => app.states.includes("closed"));
    await app.connect();
    await app.reaches("open");
    await app.publish({ topic: "news", data: "by bob", retain: true });
    assert.deepEqual(await backend.retainedData("news"), ["by bob"]);
  });
});
