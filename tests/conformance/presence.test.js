import assert from "node:assert/strict";
import { makeDirectory } from "../e2e/support/files.js";
import { presenceAt, untilPresent } from "../e2e/support/presence.js";
import { websocket } from "../e2e/support/transports.js";
import { range } from "../e2e/support/values.js";
import { until, within } from "../e2e/support/wait.js";
import { alice } from "./support/backend.js";
import { subject } from "./support/scenario.js";
import { tokenFor } from "./support/tokens.js";

const room = "chat/lobby";
const changes = `$presence/${room}`;

const enter = (backend, user) => backend.connect(websocket, { user, topic: room });

/** An app that watches the empty room, and whose link has then gone down. */
async function watchingOffline({ backend, link, open }) {
  const app = await open();
  const watcher = await app.watchPresence(room);
  await watcher.shows();
  link.down = true;
  link.cut();
  await backend.untilOffline();
  return { app, watcher };
}

subject("presence", (scenario) => {
  scenario("a watcher gets the sorted list at once and at each change, and no handler sees those", async ({ backend, open }) => {
    const bob = await enter(backend, "bob");
    await untilPresent(backend, room, ["bob"]);
    const app = await open();
    const watcher = await app.watchPresence(room);
    await watcher.shows("bob");
    await app.subscribe(room);
    await watcher.shows("alice", "bob");
    await bob.disconnect();
    await watcher.shows("alice");
    assert.deepEqual(await app.catchUp(), []);
  });

  scenario("a watcher's end takes along no topic that the app was just adding", { over: "sse" }, async ({ backend, link, open, gate }) => {
    const app = await open();
    const watcher = await app.watchPresence("chat");
    await watcher.shows();
    const { passed, release } = gate();
    link.onAnswer = () => passed;
    const subscribed = app.subscribe(`$presence/${room}`);
    await watcher.stop();
    release();
    await subscribed;
    // Changes are made in order, so the watcher's is over once this one is.
    await app.subscribe("news");
    assert.deepEqual(await backend.topicsOf(), ["$presence/chat", "news"]);
  });

  scenario("the list is read again after a reconnect", async (stage) => {
    const { backend, link } = stage;
    const { watcher } = await watchingOffline(stage);
    await enter(backend, "bob");
    await untilPresent(backend, room, ["bob"]);
    link.down = false;
    await watcher.shows("bob");
  });

  scenario("a watcher goes on after the gateway has forgotten the device", async (stage) => {
    const { backend, link } = stage;
    const { app, watcher } = await watchingOffline(stage);
    await backend.forget(alice);
    link.down = false;
    await app.through({ gap: "reset" });
    await backend.untilTopics([changes]);
    await enter(backend, "bob");
    await watcher.shows("bob");
  });

  scenario("a change that comes during a read is applied on top of it", async ({ backend, link, open, gate }) => {
    const app = await open();
    await app.catchUp();
    const [read, answered] = [gate(), gate()];
    link.onAnswer = ({ pathname }) => {
      if (pathname !== "/ramen/presence") return;
      read.release();
      return answered.passed;
    };
    const watcher = await app.watchPresence(room);
    await within("a read", read.passed);
    await enter(backend, "bob");
    await untilPresent(backend, room, ["bob"]);
    await app.catchUp();
    answered.release();
    await watcher.shows("bob");
  });

  scenario("the list is read again after presence.stale", { over: "ws" }, async ({ backend, link, open }) => {
    const app = await open();
    const watcher = await app.watchPresence(room);
    await watcher.shows();
    // Only a crowd makes the gateway send it, so the link turns one change into it, at the same length.
    const change = '"presence","topic":"$presence/chat/lobby","volatile":true,"data":{"user":"bob","online":true}';
    const stale = '"presence.stale","topic":"$presence/chat/lobby","volatile":true,"data":{}'.padEnd(change.length);
    let replaced = false;
    link.onStreamBytes = (bytes) => (replaced ||= bytes.includes(change) && bytes.write(stale, bytes.indexOf(change)) > 0);
    await enter(backend, "bob");
    await watcher.shows("bob");
    assert.ok(replaced);
    assert.deepEqual(await app.catchUp(), []);
  });

  scenario("the last watcher to stop unsubscribes", async ({ backend, open, cutAndReturn }) => {
    const app = await open();
    const [first, second] = [await app.watchPresence(room), await app.watchPresence(room)];
    await Promise.all([first.shows(), second.shows()]);
    await first.stop();
    await enter(backend, "bob");
    await second.shows("bob");
    assert.deepEqual(first.lists.at(-1), []);
    await second.stop();
    await backend.untilTopics([]);
    await cutAndReturn(app);
    assert.deepEqual(await backend.topicsOf(), []);
  });

  scenario("a later run drops an earlier one's watch, and keeps its topics", { over: "default" }, async ({ backend, open }) => {
    const storage = makeDirectory();
    const earlier = await open({ storage });
    await earlier.subscribe("news");
    await (await earlier.watchPresence(room)).shows();
    await earlier.close();
    assert.deepEqual(await backend.topicsOf(), [changes, "news"]);
    await (await open({ storage })).catchUp();
    assert.deepEqual(await backend.topicsOf(), ["news"]);
  });

  scenario("a refusal is an error that names the topic", { keys: true }, async ({ open }) => {
    const app = await open({ token: tokenFor("alice", { topics: ["news"] }) });
    await assert.rejects(app.call("presence", { topic: room }), { code: "topic_forbidden" });
    await app.watchPresence(room);
    assert.ok([room, changes].includes((await app.reports("topic_forbidden")).topic));
    await app.catchUp();
    assert.deepEqual(app.states, ["connecting", "open"]);
  });

  scenario("presence gives every page of the list", { over: "default" }, async ({ backend, create }) => {
    const users = range(1001).map((index) => `user & ${index}`).sort();
    for (const user of users) await enter(backend, user);
    await until("all to be present", async () => (await presenceAt(backend, room)).count === users.length);
    assert.deepEqual(await (await create()).call("presence", { topic: room }), users);
  });
});
