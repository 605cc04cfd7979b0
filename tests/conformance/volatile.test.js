import assert from "node:assert/strict";
import { range } from "../e2e/support/values.js";
import { until } from "../e2e/support/wait.js";
import { alice } from "./support/backend.js";
import { never, subject } from "./support/scenario.js";

const sendVolatile = (backend, ...values) => backend.publish(values.map((data) => ({ ...alice, data, volatile: true })));

subject("volatile messages", (scenario) => {
  scenario("one is handled, has no number, and leaves the cursor where it was", async ({ backend, link, open }) => {
    const app = await open({ ackIntervalMs: never });
    await backend.send("stored");
    const [id] = await sendVolatile(backend, "typing");
    await app.through("typing");
    assert.deepEqual(app.messages[1], { id, volatile: true, json: '"typing"', publishedAt: app.messages[1].publishedAt });
    await app.reconnect();
    assert.deepEqual(link.queries("/ramen/ack").map((query) => query.get("seq")), ["1"]);
    assert.equal(link.connects.at(-1).searchParams.get("seq"), "1");
    assert.deepEqual(await app.catchUp(), ["stored", "typing"]);
  });

  scenario("a handler that throws on one loses only that one", async ({ backend, open }) => {
    const app = await open({ handle: (data) => assert.notEqual(data, "bad") });
    await sendVolatile(backend, "bad", "good");
    await app.catchUp();
    assert.deepEqual(app.started, ["bad", "good"]);
    assert.deepEqual(app.errorCodes, ["message_skipped"]);
    assert.deepEqual(app.causes, []);
  });

  scenario("only 1,024 wait behind a slow handler", async ({ backend, link, open, gate }) => {
    const { passed, release } = gate();
    const app = await open({ handle: () => passed });
    await backend.send("slow");
    await app.starts("slow");
    let passedOn = "";
    link.onStreamBytes = (bytes) => (passedOn += bytes);
    for (const batch of range(12)) {
      const ids = await sendVolatile(backend, ...range(100).map((index) => 100 * batch + index));
      // While they wait at the gateway, it may drop them, or send a stored message first.
      await until("the batch to pass the link", () => passedOn.includes(ids.at(-1)));
    }
    await backend.send("last");
    await backend.untilSent(2);
    await backend.untilRead(app);
    release();
    assert.deepEqual(await app.through("last"), ["slow", ...range(1024), "last"]);
  });
});
