import assert from "node:assert/strict";
import { apiKey } from "../e2e/support/tokens.js";
import { until, untilClock } from "../e2e/support/wait.js";
import { subject } from "./support/scenario.js";
import { tokenFor } from "./support/tokens.js";

const keys = { keys: true };
const once = { keys: true, over: "default" };

subject("tokens", (scenario) => {
  scenario("a token's device claim is the device", keys, async ({ backend, open }) => {
    const app = await open({ token: () => tokenFor("앨리스?>", { device: "전화~~~" }), ackIntervalMs: 10 });
    await backend.publish({ user: "앨리스?>", device: "전화~~~", data: "hello" });
    await app.through("hello");
    await backend.untilPending(0, { user: "앨리스?>", device: "전화~~~" });
    assert.equal((await app.status()).device, "전화~~~");
  });

  scenario("an API key serves the user that the options name", keys, async ({ backend, open }) => {
    const app = await open({ token: apiKey, user: "alice" });
    await backend.send("hello");
    assert.deepEqual(await app.through("hello"), ["hello"]);
  });

  scenario("a reconnect uses the token that it has", keys, async ({ open, cutAndReturn }) => {
    const app = await open({ token: () => tokenFor("alice") });
    await cutAndReturn(app);
    await app.catchUp();
    assert.equal(app.tokenCalls, 1);
  });

  scenario("a token that went bad while disconnected is replaced", keys, async ({ backend, link, open }) => {
    const app = await open({ token: (call) => tokenFor("alice", { jti: `token-${call}` }) });
    await app.catchUp();
    link.down = true;
    link.cut();
    await backend.untilOffline();
    await backend.revoke("alice", { jti: "token-1" });
    link.down = false;
    await backend.send("renewed");
    assert.deepEqual(await app.through("renewed"), ["renewed"]);
    assert.equal(app.tokenCalls, 2);
    assert.deepEqual(app.errors, []);
  });

  scenario("a fixed token that expires closes the client", keys, async ({ start }) => {
    const app = await start({ token: tokenFor("alice", { seconds: 4 }) });
    await until("an error", () => app.errors.length > 0);
    assert.equal(app.errors[0].status, 401);
    assert.equal((await app.status()).state, "closed");
  });

  scenario("a token function that throws is reported and tried again", once, async ({ start }) => {
    const app = await start({ token: (call) => (call === 1 ? assert.fail("offline") : tokenFor("alice")) });
    await app.catchUp();
    assert.deepEqual(app.errorCodes, ["token_failed"]);
  });

  scenario("a call that does not answer is reported and made again with more time, and its late answer is ignored", once, async ({ backend, start, gate }) => {
    const [late, second] = [gate(), gate()];
    const app = await start({ token: (call) => (call === 1 ? late : second).passed });
    await until("a second call", () => app.tokenCalls === 2);
    late.release(tokenFor("bob"));
    await backend.send("for alice");
    await untilClock(Date.now() + 10_500);
    second.release(tokenFor("alice"));
    assert.deepEqual(await app.through("for alice"), ["for alice"]);
    assert.deepEqual(app.errorCodes, ["token_failed"]);
    assert.equal((await app.status()).transport, "ws");
  });

  scenario("the wait for a token is not counted as the link's silence", { ...once, flags: ["--heartbeat", "100ms"] }, async ({ link, start }) => {
    const app = await start({ silenceMs: 4000, token: () => untilClock(Date.now() + 4500).then(() => tokenFor("alice")) });
    await app.catchUp();
    assert.deepEqual(app.states, ["connecting", "open"]);
    assert.equal(link.connects[0].pathname, "/ramen/ws");
  });

  scenario("a call that does not answer holds up neither close nor the next connect", once, async ({ backend, start, gate }) => {
    const [late, second] = [gate(), gate()];
    const app = await start({ token: (call) => (call === 1 ? late : second).passed });
    await until("a call", () => app.tokenCalls === 1);
    const asked = app.subscribe("news");
    await app.close();
    await assert.rejects(asked, { code: "closed" });
    await app.connect();
    await until("a second call", () => app.tokenCalls === 2);
    late.release(tokenFor("alice"));
    await backend.publish([{ user: "alice", data: "for alice" }, { user: "bob", data: "for bob" }]);
    second.release(tokenFor("bob"));
    assert.deepEqual(await app.through("for bob"), ["for bob"]);
    assert.deepEqual(app.errors, []);
  });
});
