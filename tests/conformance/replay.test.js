import assert from "node:assert/strict";
import { makeDirectory } from "../e2e/support/files.js";
import { alice } from "./support/backend.js";
import { subject } from "./support/scenario.js";
import { tokenFor } from "./support/tokens.js";

/** An app that has handled and acknowledged "one" to "three" on `answer/a`, which retains them. */
async function afterThree({ backend, open }, options) {
  const app = await open({ topics: ["answer"], ackIntervalMs: 10, ...options });
  const ids = await backend.retain("answer/a", "one", "two", "three");
  await app.through("three");
  await backend.untilPending(0);
  app.handled.length = 0;
  return { app, ids };
}

subject("retained messages and replay", (scenario) => {
  scenario("a replay from the start is handled again", async (stage) => {
    const { app } = await afterThree(stage);
    await app.subscribe("answer", "start");
    assert.deepEqual(await app.catchUp(), ["one", "two", "three"]);
  });

  scenario("so is one of messages that are not yet acknowledged", async ({ backend, open }) => {
    const app = await open({ topics: ["answer"] });
    await backend.retain("answer/a", "one", "two");
    await app.catchUp();
    await app.subscribe("answer", "start");
    assert.deepEqual(await app.catchUp(), ["one", "two", "one", "two"]);
  });

  scenario("a replay after an id is handled again, from there", async (stage) => {
    const { app, ids } = await afterThree(stage);
    await app.subscribe("answer/a", ids[0]);
    assert.deepEqual(await app.catchUp(), ["two", "three"]);
  });

  scenario("a topic that is subscribed to anew brings what it retains", async (stage) => {
    const { app } = await afterThree(stage);
    await app.unsubscribe("answer");
    await app.subscribe("answer");
    assert.deepEqual(await app.catchUp(), ["one", "two", "three"]);
  });

  scenario("so it does while they are not yet acknowledged, and the first ack fails", async ({ backend, link, open, untilRequests }) => {
    const app = await open({ topics: ["answer"] });
    await backend.retain("answer/a", "one", "two");
    await app.catchUp();
    await app.unsubscribe("answer");
    Object.assign(link, { failWith: 503, failPaths: /ack$/ });
    const subscribed = app.subscribe("answer");
    await untilRequests("/ramen/ack");
    link.failWith = undefined;
    await subscribed;
    assert.deepEqual(await app.catchUp(), ["one", "two", "one", "two"]);
  });

  scenario("so it does after a backend removed it, which the client is not told", async (stage) => {
    const { app } = await afterThree(stage);
    await stage.backend.subscriptions("DELETE", alice, "answer");
    await app.subscribe("answer");
    assert.deepEqual(await app.catchUp(), ["one", "two", "three"]);
  });

  scenario("so it does after a replay was refused", { over: "sse" }, async ({ backend, open }) => {
    const app = await open({ topics: ["answer"] });
    await backend.retain("answer", "one");
    await app.catchUp();
    await app.unsubscribe("answer");
    await assert.rejects(app.subscribe("answer", "0"), { code: "invalid_replay" });
    await app.subscribe("answer");
    assert.deepEqual(await app.catchUp(), ["one", "one"]);
  });

  scenario("so it does beneath a forbidden topic, in this run and in a later one", { keys: true }, async ({ backend, open }) => {
    const options = { storage: makeDirectory(), token: tokenFor("alice", { topics: ["answer/a"] }) };
    await backend.retain("answer/a", "one");
    const app = await open({ ...options, topics: ["answer"] });
    for (const expected of [["one"], ["one", "one"]]) {
      await app.subscribe("answer/a");
      assert.deepEqual(await app.catchUp(), expected);
      await app.unsubscribe("answer/a");
    }
    await app.close();
    assert.deepEqual(await (await open({ ...options, topics: ["answer/a"] })).catchUp(), ["one"]);
  });

  scenario("a message that is in the handler while its topic is removed and added is handled once", async (stage) => {
    const { passed, release } = stage.gate();
    const app = await stage.open({ topics: ["answer"], handle: () => passed });
    await stage.backend.announce("answer");
    await app.starts("answer");
    await app.unsubscribe("answer");
    await app.subscribe("answer");
    await stage.cutAndReturn(app);
    release();
    assert.deepEqual(await app.catchUp(), ["answer"]);
  });

  scenario("a later run that adds * still drops repeats, since that brings nothing", async (stage) => {
    const storage = makeDirectory();
    await stage.backend.subscriptions("PUT", alice, "answer");
    await (await afterThree(stage, { storage, topics: [] })).app.close();
    const app = await stage.open({ storage, topics: ["*"] });
    await stage.backend.subscriptions("PUT", { ...alice, replay: "start" }, "answer");
    await stage.backend.send("last");
    assert.deepEqual(await app.through("last"), ["last"]);
    assert.equal(app.messages[0].seq, 7);
  });

  scenario("a later run that names a topic whose grant has ended gets what it retains", async (stage) => {
    const storage = makeDirectory();
    await stage.backend.grants("PUT", "alice", "answer");
    await (await afterThree(stage, { storage, topics: [] })).app.close();
    await stage.backend.grants("DELETE", "alice", "answer");
    assert.deepEqual(await (await stage.open({ storage, topics: ["answer"] })).catchUp(), ["one", "two", "three"]);
  });

  scenario("a later run gets what its new topic retains, though a subscribe is answered before any hello", { over: "sse" }, async (stage) => {
    const { backend, link } = stage;
    const storage = makeDirectory();
    const { app: first } = await afterThree(stage, { storage });
    await first.unsubscribe("answer");
    await first.close();
    link.onAnswer = ({ pathname }) => pathname === "/ramen/receive" && link.cut();
    const app = await stage.start({ storage, topics: ["answer"] });
    await backend.untilTopics(["answer"]);
    await app.subscribe("other");
    link.onAnswer = () => {};
    assert.deepEqual(await app.catchUp(), ["one", "two", "three"]);
  });

  scenario("a topic that a later run names anew brings what it retains", async (stage) => {
    const storage = makeDirectory();
    await (await afterThree(stage, { storage })).app.close();
    await (await stage.open({ storage, topics: ["other"] })).close();
    assert.deepEqual(await (await stage.open({ storage, topics: ["answer"] })).catchUp(), ["one", "two", "three"]);
  });

  for (const by of ["subscribe", "a later run"]) {
    scenario(`a topic that ${by} widens brings the rest, and repeats of the part that it had are still dropped`, async (stage) => {
      const { backend, open } = stage;
      const storage = makeDirectory();
      await backend.retain("answer/b", "rest");
      await (await afterThree(stage, { storage })).app.close();
      let app = await open({ storage, topics: ["answer/a"] });
      if (by === "subscribe") {
        await app.subscribe("answer");
      } else {
        await app.close();
        app = await open({ storage, topics: ["answer"] });
      }
      await backend.subscriptions("PUT", { ...alice, replay: "start" }, "answer/a");
      assert.deepEqual(await app.catchUp(), ["rest"]);
    });
  }

  scenario("of a replay that the app did not ask for, what was handled is only acknowledged", async (stage) => {
    const { app } = await afterThree(stage);
    // Neither of these asks for what `answer` retains.
    await app.subscribe("answer");
    await app.subscribe("answers", "start");
    await stage.backend.subscriptions("PUT", { ...alice, replay: "start" }, "answer");
    await stage.backend.send("last");
    assert.deepEqual(await app.through("last"), ["last"]);
    assert.equal(app.messages.at(-1).seq, 7);
    await stage.backend.untilPending(0);
  });

  scenario("the replay option holds until the first hello, for what an earlier run handled too", async (stage) => {
    const { link, start, cutAndReturn, untilConnects } = stage;
    const storage = makeDirectory();
    await (await afterThree(stage, { storage })).app.close();
    link.down = true;
    const app = await start({ topics: ["answer"], replay: "start", storage });
    await untilConnects(2);
    link.down = false;
    await app.catchUp();
    await cutAndReturn(app);
    await app.reconnect();
    assert.deepEqual(await app.catchUp(), ["one", "two", "three"]);
    assert.deepEqual(link.connects.slice(-2).map(({ searchParams }) => searchParams.get("replay")), [null, null]);
  });

  scenario("the replay option may be an id", async (stage) => {
    const storage = makeDirectory();
    const { app, ids } = await afterThree(stage, { storage });
    await app.close();
    assert.deepEqual(await (await stage.open({ storage, replay: ids[1] })).catchUp(), ["three"]);
  });

  scenario("a replay that is neither start nor an id is refused", { over: "default" }, async ({ open }) => {
    await assert.rejects((await open()).subscribe("answer", "yesterday"), { code: "invalid_replay" });
  });
});
