import assert from "node:assert/strict";
import { pluck, range } from "../e2e/support/values.js";
import { untilEqual } from "../e2e/support/wait.js";
import { alice } from "./support/backend.js";
import { never, subject } from "./support/scenario.js";

const acks = (link) => link.queries("/ramen/ack").map((query) => query.get("seq"));

subject("acks", (scenario) => {
  scenario("a message is acknowledged only after its handler, and the next waits its turn", async ({ backend, open, gate, cutAndReturn }) => {
    const { passed, release } = gate();
    const app = await open({ ackIntervalMs: 10, handle: (data) => data === "slow" && passed });
    await backend.send("quick", "slow", "last");
    await app.starts("slow");
    await backend.untilPending(2);
    await cutAndReturn(app);
    assert.equal(await backend.pending(), 2);
    assert.deepEqual(app.started, ["quick", "slow"]);
    release();
    await backend.untilPending(0);
    assert.deepEqual(await app.catchUp(), ["quick", "slow", "last"]);
  });

  for (const fields of [{ receipt: true }, { once: true }, { fallback_after: "4m" }]) {
    scenario(`a message with ${Object.keys(fields)} is acknowledged at once`, { over: "sse" }, async ({ backend, open }) => {
      const app = await open({ ackIntervalMs: never });
      await backend.publish({ ...alice, data: "offer", ...fields });
      await backend.untilPending(0);
      assert.deepEqual(app.handled, ["offer"]);
    });
  }

  scenario("an ack follows every 256 messages, and no more often", { over: "sse" }, async ({ backend, link, open }) => {
    const app = await open({ ackIntervalMs: never });
    await backend.send(...range(256));
    await backend.untilPending(0);
    await backend.send("one more");
    await app.catchUp();
    assert.deepEqual(acks(link), ["256"]);
  });

  scenario("a WebSocket is preferred, and carries prompt acks", { over: "default" }, async ({ backend, link, open }) => {
    await open({ ackIntervalMs: never });
    await backend.send(1);
    await backend.untilPending(0);
    assert.deepEqual(pluck(link.requests, "pathname"), ["/ramen/ws"]);
  });

  scenario("acks stay prompt after a handler ended between connections", { over: "ws" }, async ({ backend, link, open, gate }) => {
    const { passed, release } = gate();
    const app = await open({ ackIntervalMs: never, handle: () => passed });
    await backend.send("first");
    await app.starts("first");
    link.down = true;
    link.cut();
    await app.reaches("waiting");
    release();
    await app.through("first");
    link.down = false;
    await backend.send("second");
    await backend.untilPending(0);
    assert.deepEqual(app.handled, ["first", "second"]);
  });

  scenario("connecting acknowledges what no ack got through for", async ({ backend, link, open, cutAndReturn }) => {
    const app = await open({ ackIntervalMs: never });
    link.cutSilently("gateway");
    await backend.send(1, 2);
    await app.catchUp();
    assert.equal(await backend.pending(), 2);
    await cutAndReturn(app);
    await backend.untilPending(0);
    assert.deepEqual(await app.catchUp(), [1, 2]);
    assert.equal(link.connects.at(-1).searchParams.get("seq"), "2");
  });

  for (const [failWith, failBody] of [[404, "<h1>Not found</h1>"], [200, "{}"]]) {
    scenario(`an ack is retried after a proxy's ${failWith}`, { over: "sse" }, async ({ backend, link, open, untilRequests }) => {
      const app = await open({ ackIntervalMs: never });
      Object.assign(link, { failWith, failBody });
      await backend.publish({ ...alice, data: "offer", receipt: true });
      await untilRequests("/ramen/ack", 2);
      link.failWith = undefined;
      await backend.untilPending(0);
      assert.deepEqual(app.states, ["connecting", "open"]);
    });
  }

  scenario("close acknowledges what was handled before it ends, and connect resumes", async ({ backend, link, open }) => {
    const app = await open({ ackIntervalMs: never });
    link.cutSilently("gateway"); // An ack frame has no answer, so it may have been lost.
    await backend.send("before");
    await app.catchUp();
    await app.close();
    assert.equal(await backend.pending(), 0);
    await backend.send("after");
    await app.connect();
    assert.deepEqual(await app.through("after"), ["before", "after"]);
    await untilEqual("the states", () => app.states, ["connecting", "open", "closed", "connecting", "open"]);
  });

  scenario("a handler may wait for a close; its message is acknowledged and the rest are left", async ({ backend, open }) => {
    const app = await open({ handle: () => app.close() });
    await backend.send(1, 2, 3);
    await backend.untilPending(2);
    assert.deepEqual(app.started, [1]);
    assert.deepEqual(app.handled, [1]);
  });
});
