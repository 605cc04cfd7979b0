import assert from "node:assert/strict";
import { freePort, openRaw, requestHead } from "../e2e/support/raw.js";
import { pluck } from "../e2e/support/values.js";
import { until } from "../e2e/support/wait.js";
import { alice } from "./support/backend.js";
import { subject } from "./support/scenario.js";
import { tokenFor } from "./support/tokens.js";

const keys = { keys: true };

/** The app must close by itself, with just this error. */
async function assertStops(app, code) {
  await app.reaches("closed");
  await until("an error and the state", () => app.errors.length > 0 && app.states.includes("closed"));
  assert.deepEqual(app.errorCodes, [code]);
  assert.equal(app.causes.at(-1), code);
}

function untilFailures(app, count) {
  return until(`${count} failures`, () => app.states.filter((state) => state === "waiting").length >= count);
}

subject("stopping, and a wrong url", (scenario) => {
  scenario("it stops when its device connects elsewhere, and may connect again", async ({ backend, open }) => {
    const first = await open();
    const second = await open();
    await assertStops(first, "replaced");
    assert.deepEqual(first.states, ["connecting", "open", "closed"]);
    await first.connect();
    await assertStops(second, "replaced");
    await backend.send("hello");
    assert.deepEqual(await first.through("hello"), ["hello"]);
  });

  scenario("it goes on when a request that it gave up arrives late and replaces it", { flags: ["--heartbeat", "200ms"] }, async (stage) => {
    stage.link.stalled = true;
    const app = await stage.start({ silenceMs: 2000 });
    await stage.untilConnects(1);
    stage.link.stalled = false;
    await app.catchUp();
    const late = await openRaw(stage.gateway.url, requestHead("GET", `/ramen/receive${stage.link.connects[0].search}`));
    await late.through(/"replaced"/);
    await stage.backend.send("hello");
    assert.deepEqual(await app.through("hello"), ["hello"]);
    assert.ok(!app.errorCodes.includes("replaced"));
  });

  scenario("it stops when its device is deleted", async ({ backend, open }) => {
    const app = await open();
    await backend.forget(alice);
    await assertStops(app, "revoked");
  });

  scenario("it stops when its user is revoked, and asks for no other token", keys, async ({ backend, open }) => {
    const app = await open({ token: () => tokenFor("alice") });
    await backend.revoke("alice");
    await assertStops(app, "revoked");
    assert.equal(app.tokenCalls, 1);
  });

  scenario("the gateway's 401 or 403 is reported, not retried", keys, async ({ start }) => {
    const apps = [
      await start({ token: "wrong" }),
      await start({ token: (call) => `wrong-${call}` }),
      await start({ token: tokenFor("alice", { device: "phone" }), device: "tablet" }),
    ];
    for (const app of apps) await until("it to stop", () => app.errors.length > 0 && app.states.includes("closed"));
    assert.deepEqual(apps.map((app) => pluck(app.errors, "status")), [[401], [401], [403]]);
    for (const app of apps) assert.deepEqual(app.states, ["connecting", "closed"]);
    assert.equal(apps[1].tokenCalls, 1);
  });

  scenario("a malformed topic in the options is the gateway's refusal", async ({ start }) => {
    await assertStops(await start({ topics: ["sport/*"] }), "invalid_topic");
  });

  scenario("a url that is not http is refused when the client is made", { over: "default" }, async ({ create }) => {
    for (const url of ["localhost:8080", "ws://127.0.0.1:8080"]) await assert.rejects(create({ url }), { code: "invalid_argument" });
  });

  scenario("a url where nothing listens is reported once, by name", async ({ start }) => {
    const url = `http://127.0.0.1:${await freePort()}`;
    const app = await start({ url });
    await untilFailures(app, 3);
    assert.deepEqual(app.errorCodes, ["unreachable"]);
    assert.ok(app.errors[0].message.includes(url), app.errors[0].message);
  });

  const strangers = [[502, "unreachable"], [404, "wrong_url"], [200, "wrong_url"]];
  for (const [failWith, code] of strangers) {
    const settings = { over: ["sse", "ws", "default"] };
    scenario(`a page with ${failWith} at the url is reported once as ${code}, and tried again`, settings, async ({ link, start }) => {
      Object.assign(link, { failWith, failHeaders: { "Content-Type": "text/html" } });
      const app = await start();
      await untilFailures(app, 2);
      link.failWith = undefined;
      await app.catchUp();
      assert.deepEqual(app.errorCodes, [code]);
      assert.ok(app.errors[0].message.includes(link.url), app.errors[0].message);
    });
  }

  scenario("a wrong path at the gateway closes it, and the error does not show the token", keys, async ({ link, start }) => {
    const token = tokenFor("alice");
    const app = await start({ url: `${link.url}/ramen`, token });
    await assertStops(app, "wrong_url");
    assert.ok(app.errors[0].message.includes(link.url), app.errors[0].message);
    assert.ok(!app.errors[0].message.includes(token), app.errors[0].message);
  });
});
