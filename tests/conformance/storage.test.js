import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { makeDirectory } from "../e2e/support/files.js";
import { range } from "../e2e/support/values.js";
import { until } from "../e2e/support/wait.js";
import { alice, bob } from "./support/backend.js";
import { filesIn } from "./support/files.js";
import { subject } from "./support/scenario.js";
import { tokenFor } from "./support/tokens.js";

const once = { over: "default" };

/** Runs an app until it has caught up, after `use`, and closes it. */
async function run({ open }, options, use = () => {}) {
  const app = await open(options);
  await use(app);
  await app.catchUp(options.user);
  await app.close();
  return app;
}

subject("storage", (scenario) => {
  for (const crash of [false, true]) {
    const title = `after kill -9 only the message that was being handled comes again, though no ack got through${crash ? " and the gateway crashed" : ""}`;
    scenario(title, async ({ gateway, backend, link, open, gate }) => {
      const storage = makeDirectory();
      const { passed } = gate();
      const killed = await open({ storage, killable: true, handle: (data) => data === 300 && passed });
      await killed.catchUp();
      Object.assign(link, { failWith: 502, failPaths: /ack/ });
      link.cutSilently("gateway");
      await backend.send(...range(302));
      await killed.starts(300);
      await killed.kill();
      if (crash) {
        await gateway.kill();
        await gateway.start();
      }
      assert.deepEqual(await (await open({ storage })).through(301), [300, 301]);
    });
  }

  scenario("a run that starts offline and subscribes again still knows what was handled", { over: "sse" }, async ({ gateway, backend, link, open, start }) => {
    const storage = makeDirectory();
    Object.assign(link, { failWith: 502, failPaths: /ack/ });
    const first = await open({ storage });
    await first.subscribe("news");
    await backend.publish({ topic: "news", data: "once" });
    await first.through("once");
    await first.catchUp();
    await first.close();
    await gateway.kill();
    const second = await start({ storage });
    await second.reaches("waiting");
    const subscribed = second.subscribe("news");
    await until("a try to subscribe", () => link.queries("/ramen/subscriptions").length > 1);
    await gateway.start();
    await subscribed;
    await backend.send("last");
    assert.deepEqual(await second.through("last"), ["last"]);
  });

  scenario("after kill -9, a device that had no message and was forgotten gets a gap and its topics", once, async (stage) => {
    const storage = makeDirectory();
    const killed = await stage.open({ storage, killable: true });
    await killed.subscribe("news");
    await killed.catchUp();
    await until("the topic to be saved", () => filesIn(storage).some((file) => readFileSync(file, "utf8").includes("news")));
    await killed.kill();
    await stage.backend.forget(alice);
    assert.deepEqual((await run(stage, { storage })).handled, [{ gap: "reset" }]);
    assert.deepEqual(await stage.backend.topicsOf(), ["news"]);
  });

  scenario("a run's topics option drops what earlier runs subscribed to, and not what a backend did", async (stage) => {
    const { backend, link, start, untilConnects, cutAndReturn } = stage;
    const storage = makeDirectory();
    await run(stage, { storage, topics: ["kept", "old", "wide"] }, (app) => app.subscribe("added"));
    await backend.subscriptions("PUT", alice, "backend's");
    link.down = true;
    const app = await start({ storage, topics: ["kept", "new", "wide/narrow"] });
    await untilConnects(link.connects.length + 1);
    link.down = false;
    await app.catchUp();
    assert.deepEqual(await backend.topicsOf(), ["backend's", "kept", "new", "wide/narrow"]);

    await backend.subscriptions("PUT", alice, "old");
    await cutAndReturn(app);
    assert.ok((await backend.topicsOf()).includes("old"));
  });

  scenario("a topic that a run subscribes to as it starts loses none of its mail", async (stage) => {
    const options = { storage: makeDirectory(), topics: ["news"] };
    await run(stage, options, (app) => app.subscribe("sport"));
    await stage.backend.announce("sport");
    const { passed, release } = stage.gate();
    const app = await stage.start({ ...options, token: () => passed });
    const subscribed = app.subscribe("sport");
    await app.status();
    release("any, in open mode");
    await subscribed;
    assert.deepEqual(await app.catchUp(), ["sport"]);
  });

  scenario("users and devices that share a storage keep apart", { ...once, keys: true }, async (stage) => {
    const { backend } = stage;
    const storage = makeDirectory();
    const runs = [alice, bob, { ...alice, device: "tablet" }, { ...alice, app: "other" }].map((identity) => ({ ...identity, storage, topics: ["news"] }));
    const runAs = async (options) => (await run(stage, { ...options, token: tokenFor(options.user, { topics: ["news"] }) })).handled;
    for (const options of runs) await runAs(options);
    for (const data of [1, 2]) {
      await backend.publish({ topic: "news", data });
      for (const options of runs) assert.deepEqual(await runAs(options), [data]);
    }
  });

  scenario("a token's user does not inherit the stored progress of another's", { ...once, keys: true }, async ({ backend, open }) => {
    const storage = makeDirectory();
    await backend.leaveUnacknowledged(bob, "for bob");
    await backend.send("for alice");
    for (const user of ["alice", "bob"]) {
      const app = await open({ storage, token: tokenFor(user) });
      assert.deepEqual(await app.catchUp(user), [`for ${user}`]);
      await app.close();
    }
  });

  for (const [title, text] of [["is cut short", '{"seq":1,"ep'], ["has another shape", "[1]"]]) {
    scenario(`a record that ${title} is reported and makes a gap, once`, once, async (stage) => {
      const storage = makeDirectory();
      await run(stage, { storage }, () => stage.backend.send("before"));
      for (const file of filesIn(storage)) writeFileSync(file, text);
      await stage.backend.send("after");
      const app = await run(stage, { storage });
      assert.deepEqual(app.handled, [{ gap: "reset" }, "after"]);
      assert.deepEqual(app.errorCodes, ["storage_failed"]);
      const next = await run(stage, { storage });
      assert.deepEqual([next.handled, next.errors], [[], []]);
    });
  }

  scenario("a storage that cannot be written is reported once, and the client goes on", once, async ({ backend, open }) => {
    const storage = makeDirectory();
    const app = await open({ storage });
    await app.catchUp();
    await until("a file to take the directory's place", () => {
      try {
        rmSync(storage, { recursive: true });
        writeFileSync(storage, "");
        return true;
      } catch {
        return false; // The client was writing.
      }
    });
    await backend.send(1, 2, 3);
    await backend.untilPending(0);
    assert.deepEqual(await app.catchUp(), [1, 2, 3]);
    assert.deepEqual(app.errorCodes, ["storage_failed"]);
  });
});
