import assert from "node:assert/strict";
import { untilClock } from "../e2e/support/wait.js";
import { never, subject } from "./support/scenario.js";
import { tokenFor } from "./support/tokens.js";

const background = { needs: "enterBackground" };
const network = { needs: "networkChanged" };

/** Leaves the app in a pause that outlasts the scenario, with the link working again. */
async function intoLongPause(link, app) {
  Object.assign(link, { failWith: 503, failHeaders: { "Retry-After": "3600" } });
  await app.connect();
  await app.reaches("waiting");
  link.failWith = undefined;
}

subject("a phone's lifecycle", (scenario) => {
  scenario("the background acknowledges and drops the stream, and the foreground resumes", background, async ({ backend, link, open }) => {
    const app = await open({ ackIntervalMs: never });
    await backend.send("before");
    await app.catchUp();
    await app.call("enterBackground");
    await app.reaches("paused");
    await backend.untilPending(0);
    await backend.untilOffline();
    await backend.send("meanwhile");
    await untilClock(Date.now() + 1500); // Past the first pause after a lost connection.
    assert.equal(link.connects.length, 1);
    await app.call("enterForeground");
    assert.deepEqual(await app.catchUp(), ["before", "meanwhile"]);
    assert.deepEqual(app.states, ["connecting", "open", "paused", "connecting", "open"]);
  });

  scenario("a token is not renewed in the background, and is replaced on return", { ...background, keys: true }, async ({ open }) => {
    let expiresAt;
    const token = (call) => {
      expiresAt ??= Date.now() + 8000;
      return tokenFor("alice", call === 1 ? { seconds: 8 } : {});
    };
    const app = await open({ token });
    await app.call("enterBackground");
    await app.reaches("paused");
    const calls = app.tokenCalls;
    await untilClock(expiresAt);
    assert.equal(app.tokenCalls, calls);
    await app.call("enterForeground");
    await app.catchUp();
    assert.deepEqual(app.errors, []);
  });

  scenario("the foreground ends a pause", background, async ({ backend, link, create }) => {
    const app = await create();
    await intoLongPause(link, app);
    await app.call("enterBackground");
    await app.call("enterForeground");
    await backend.send("hello");
    assert.deepEqual(await app.through("hello"), ["hello"]);
  });

  for (const calls of [["enterBackground", "enterForeground"], ["networkChanged"]]) {
    scenario(`a closed client stays closed after ${calls.join(" and ")}`, { needs: calls[0], over: "default" }, async ({ link, open }) => {
      const app = await open();
      await app.close();
      for (const call of calls) await app.call(call);
      await (await open({ device: "witness" })).catchUp();
      assert.equal((await app.status()).state, "closed");
      assert.equal(link.connects.length, 2);
    });
  }

  scenario("a new network ends a pause", network, async ({ backend, link, create }) => {
    const app = await create();
    await intoLongPause(link, app);
    await app.call("networkChanged");
    await backend.send("hello");
    assert.deepEqual(await app.through("hello"), ["hello"]);
  });

  scenario("a new network drops a dead connection without waiting for silence", network, async ({ backend, link, open }) => {
    const app = await open({ silenceMs: never });
    link.cutSilently();
    await backend.send("hello");
    await app.call("networkChanged");
    assert.deepEqual(await app.through("hello"), ["hello"]);
  });

  scenario("on a new network WebSocket is tried again", { ...network, over: "default" }, async ({ link, open, untilRequests }) => {
    link.blockWebSockets = true;
    const app = await open();
    await app.catchUp();
    link.blockWebSockets = false;
    await app.call("networkChanged");
    await untilRequests("/ramen/ws", 2);
    await app.catchUp();
    assert.equal((await app.status()).transport, "ws");
  });
});
