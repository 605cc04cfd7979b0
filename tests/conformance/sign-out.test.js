import assert from "node:assert/strict";
import { makeDirectory } from "../e2e/support/files.js";
import { until } from "../e2e/support/wait.js";
import { alice } from "./support/backend.js";
import { filesIn } from "./support/files.js";
import { never, subject } from "./support/scenario.js";
import { makeAccount } from "./support/tokens.js";

const keys = { keys: true };

subject("signing out", (scenario) => {
  scenario("it forgets the device and the storage, with the token that it has", keys, async ({ backend, open }) => {
    const storage = makeDirectory();
    const account = makeAccount();
    const app = await open({ token: account.token, storage });
    await backend.send("hello");
    await app.catchUp();
    assert.notDeepEqual(filesIn(storage), []);
    account.user = "bob";
    await app.signOut();
    assert.equal((await app.status()).state, "closed");
    assert.equal(await backend.device(alice), undefined);
    assert.deepEqual(filesIn(storage), []);
    assert.equal(app.tokenCalls, 1);
    assert.deepEqual(app.errors, []);
  });

  scenario("a subscribe that was waiting for its ack does not bring the device back", { over: "sse" }, async (stage) => {
    const { backend, link } = stage;
    const app = await stage.open({ topics: ["news"], ackIntervalMs: never });
    await backend.retain("news", "one");
    await app.catchUp();
    await app.unsubscribe("news");
    const answer = stage.gate();
    let isHeld = false;
    link.onAnswer = ({ pathname }) => {
      isHeld = pathname === "/ramen/ack";
      return isHeld && answer.passed;
    };
    const refused = assert.rejects(app.subscribe("news"), { code: "closed" });
    await until("the ack's answer to be held", () => isHeld);
    link.onAnswer = () => {};
    await app.signOut();
    answer.release();
    await refused;
    await app.connect();
    await app.catchUp();
    assert.deepEqual(link.requests.filter(({ method }) => method === "PUT"), []);
  });

  scenario("a later connect starts afresh: no gap, no added topic, and nothing that was handled", async ({ backend, link, open }) => {
    const app = await open({ topics: ["news"], ackIntervalMs: never });
    await app.subscribe("private");
    link.cutSilently("gateway");
    await backend.send("before");
    await app.catchUp();
    await app.signOut();
    await backend.send("after");
    await app.connect();
    await app.catchUp();
    assert.deepEqual(await backend.topicsOf(), ["news"]);
    assert.deepEqual(app.handled, ["before", "after"]);

    // A message that no device has acknowledged would be kept for this one.
    assert.ok(!(await (await open({ device: "tablet" })).catchUp()).includes("before"));
  });

  scenario("offline it erases the storage and fails, and may be called again", { ...keys, over: "default" }, async ({ backend, link, open }) => {
    const storage = makeDirectory();
    const account = makeAccount();
    const app = await open({ token: account.token, storage });
    await backend.send("hello");
    await app.catchUp();
    link.down = true;
    account.user = "bob";
    await assert.rejects(app.signOut(), { code: "network" });
    assert.deepEqual(filesIn(storage), []);
    assert.ok(await backend.device(alice));
    link.down = false;
    await app.signOut();
    assert.equal(await backend.device(alice), undefined);
  });

  scenario("a handler that ends afterwards writes nothing, and brings no device back", async ({ backend, open, gate }) => {
    const storage = makeDirectory();
    const { passed, release } = gate();
    const app = await open({ storage, handle: () => passed });
    await backend.send("slow");
    await app.starts("slow");
    await app.signOut();
    release();
    await app.through("slow");
    await (await open({ device: "witness" })).catchUp();
    await app.close();
    assert.deepEqual(filesIn(storage), []);
    assert.equal(await backend.device(alice), undefined);
  });

  const outcomes = { "waits for the sign-out is not given again": [], "then throws is kept for the next device": ["offer"] };
  for (const [title, kept] of Object.entries(outcomes)) {
    scenario(`a message whose handler ${title}`, { over: "default" }, async ({ backend, open }) => {
      let signedOut;
      const handle = async () => {
        signedOut = app.signOut();
        await app.reaches("closed");
        await (kept.length > 0 ? Promise.reject(new Error("the database is closed")) : signedOut);
      };
      const app = await open({ handle });
      await backend.send("offer");
      await app.starts("offer");
      await signedOut;
      const next = await (await open({ device: "next" })).catchUp();
      // On a machine that stalls, the client may have stopped waiting for the handler, and must then say so.
      if (next.length < kept.length) await app.reports("message_skipped");
      else assert.deepEqual(next, kept);
    });
  }

  scenario("a client that never connected signs out an earlier run's device", { ...keys, over: "default" }, async ({ backend, create, open }) => {
    const options = { token: makeAccount().token, storage: makeDirectory() };
    const earlier = await open(options);
    await backend.send("hello");
    await earlier.catchUp();
    await earlier.close();
    await (await create(options)).signOut();
    assert.equal(await backend.device(alice), undefined);
    assert.deepEqual(filesIn(options.storage), []);
  });
});
