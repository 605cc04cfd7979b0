import assert from "node:assert/strict";
import { Redis } from "../e2e/support/redis.js";
import { until, untilClock } from "../e2e/support/wait.js";
import { alice } from "./support/backend.js";
import { never, subject } from "./support/scenario.js";

const reset = { gap: "reset" };
const stores = { SQLite: [], Redis: async () => ["--store", (await Redis.start()).url] };

subject("gaps and epochs", (scenario) => {
  const small = { flags: ["--mailbox-messages", 2] };
  scenario("each overflow is told as a gap, before what is left", small, async ({ backend, create }) => {
    await backend.register(alice);
    const app = await create();
    for (const values of [[1, 2, 3], [4, 5, 6]]) {
      await backend.send(...values);
      await app.connect();
      await app.catchUp();
      await app.close();
      await backend.untilOffline();
    }
    assert.deepEqual(app.handled, [{ gap: "overflow" }, 2, 3, { gap: "overflow" }, 5, 6]);
  });

  scenario("a gap whose handler throws comes again", small, async ({ backend, create }) => {
    await backend.register(alice);
    await backend.send(1, 2, 3);
    const app = await create({ handle: () => assert.ok(app.started.length > 1) });
    await app.connect();
    await app.through(3);
    assert.deepEqual(app.started, [{ gap: "overflow" }, { gap: "overflow" }, 2, 3]);
    assert.deepEqual(app.errorCodes, ["handler_failed"]);
  });

  for (const [title, ttl, expected] of [["with no ttl makes a gap", undefined, [{ gap: "expired" }]], ["with a ttl makes none", 1, []]]) {
    scenario(`a message that expired unseen ${title}`, { flags: ["--max-ttl", "1s"] }, async ({ backend, start }) => {
      await backend.register(alice);
      await backend.publish({ ...alice, data: "stale", ttl });
      await untilClock(Date.now() + 1100);
      assert.deepEqual(await (await start()).catchUp(), expected);
    });
  }

  const forgetful = { flags: ["--ephemeral-ttl", "1s"] };
  scenario("a device that was forgotten before its first message gets a gap, and its topics back", forgetful, async ({ backend, link, open }) => {
    let topicsAtGap;
    const app = await open({ ephemeral: true, topics: ["news"], handle: async () => (topicsAtGap ??= await backend.topicsOf()) });
    await app.subscribe("sport");
    await app.catchUp();
    link.down = true;
    link.cut();
    await until("the device to be forgotten", async () => !(await backend.device(alice)));
    await backend.announce("news/missed");
    link.down = false;
    await app.through(reset);
    await backend.announce("news", "sport");
    assert.deepEqual(await app.through("sport"), [reset, "news", "sport"]);
    assert.deepEqual(topicsAtGap, ["news", "sport"]);
  });

  scenario("a gateway that lost its state causes a gap, and is told the app's topics again", { flags: ["--store", "memory"] }, async ({ gateway, backend, open }) => {
    const app = await open({ topics: ["news", "old/a"] });
    await app.unsubscribe("old");
    await backend.send("before");
    await app.catchUp();
    await gateway.kill();
    const subscribed = app.subscribe("sport");
    await app.reaches("waiting");
    await gateway.start();
    await subscribed;
    await app.through(reset);
    assert.deepEqual(await backend.topicsOf(), ["news", "sport"]);
    await backend.send("after");
    assert.deepEqual(await app.through("after"), ["before", reset, "after"]);
  });

  scenario("a gap comes once, and not again at the next connection", async ({ backend, open, cutAndReturn }) => {
    const app = await open();
    await app.catchUp();
    await app.close();
    await backend.forget(alice);
    await app.connect();
    await app.catchUp();
    await cutAndReturn(app);
    assert.deepEqual(await app.catchUp(), [reset]);
  });

  for (const [store, flags] of Object.entries(stores)) {
    scenario(`on ${store}, the numbers of an earlier mailbox acknowledge nothing in a later one`, { flags }, async ({ backend, link, open }) => {
      const app = await open({ ackIntervalMs: never });
      link.cutSilently("gateway");
      await backend.send("first");
      await app.catchUp();
      await app.close();
      assert.ok(link.queries("/ramen/ack").at(-1).get("epoch"));

      await backend.forget(alice);
      await backend.leaveUnacknowledged(alice, "unseen");
      await app.connect();
      assert.deepEqual(await app.catchUp(), ["first", reset, "unseen"]);
    });
  }

  scenario("a handler that outlasts its mailbox acknowledges nothing in the next", { flags: ["--store", "memory"] }, async ({ gateway, backend, open, gate }) => {
    const { passed, release } = gate();
    // The gap has the old message's number. It fails once, so it is lost if that number is acknowledged.
    const app = await open({ ackIntervalMs: 10, handle: (value) => (value === "old" ? passed : assert.ok(app.started.length > 2)) });
    await backend.send("old");
    await app.starts("old");
    await gateway.kill();
    await gateway.start();
    await backend.send("new");
    await backend.untilOnline();
    await backend.untilRead(app);
    release();
    assert.deepEqual(await app.through("new"), ["old", reset, "new"]);
  });
});
