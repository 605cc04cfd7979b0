import assert from "node:assert/strict";
import { pluck } from "../e2e/support/values.js";
import { subject } from "./support/scenario.js";

const free = { over: "default" };
const transportOf = async (app) => (await app.status()).transport;

subject("falling back to SSE", (scenario) => {
  scenario("where WebSockets are blocked it uses SSE, without an error, and keeps to it", free, async ({ link, open, cutAndReturn }) => {
    link.blockWebSockets = true;
    const app = await open();
    await app.catchUp();
    await cutAndReturn(app);
    await app.catchUp();
    assert.deepEqual(pluck(link.connects, "pathname"), ["/ramen/ws", "/ramen/receive", "/ramen/receive"]);
    assert.equal(await transportOf(app), "sse");
    assert.deepEqual(app.errors, []);
  });

  scenario("it continues from the same message", free, async ({ backend, link, open }) => {
    const app = await open();
    await backend.send(1, 2);
    await app.catchUp();
    assert.equal(await transportOf(app), "ws");
    link.blockWebSockets = true;
    link.cut();
    await backend.send(3);
    assert.deepEqual(await app.through(3), [1, 2, 3]);
    assert.equal(link.queries("/ramen/receive").at(-1).get("seq"), "2");
  });

  scenario("a WebSocket that opens and carries nothing counts as blocked", { ...free, flags: ["--heartbeat", "100ms"] }, async ({ backend, link, start }) => {
    link.muteWebSockets = true;
    await backend.send("hello");
    const app = await start({ silenceMs: 2000 });
    assert.deepEqual(await app.through("hello"), ["hello"]);
    assert.equal(link.connects.at(-1).pathname, "/ramen/receive");
  });

  scenario("an outage of both transports is not held against WebSocket", free, async ({ link, start }) => {
    Object.assign(link, { failWith: 503, failHeaders: { "Retry-After": "5" } });
    const app = await start();
    await app.reaches("waiting");
    link.failWith = undefined;
    await app.catchUp();
    assert.equal(await transportOf(app), "ws");
  });

  scenario("a client that is held to WebSocket does not fall back", { over: "ws" }, async ({ backend, link, start, untilRequests }) => {
    link.blockWebSockets = true;
    await backend.send("hello");
    const app = await start();
    await untilRequests("/ramen/ws", 3);
    assert.deepEqual(app.started, []);
    link.blockWebSockets = false;
    assert.deepEqual(await app.through("hello"), ["hello"]);
    assert.equal(await transportOf(app), "ws");
  });
});
