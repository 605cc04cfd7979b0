import assert from "node:assert/strict";
import { apiKey } from "../e2e/support/tokens.js";
import { pluck, range } from "../e2e/support/values.js";
import { until } from "../e2e/support/wait.js";
import { subject } from "./support/scenario.js";
import { tokenFor } from "./support/tokens.js";

const keys = { keys: true };
const token = tokenFor("alice", { topics: ["notes"], publish: ["notes"] });

/** Retained, so that the topic's list shows what was published, and how often. */
const note = (data, fields) => ({ topic: "notes", data, retain: true, ...fields });

subject("publishing", (scenario) => {
  const modes = [["with a token", keys, { token }], ["with an API key", keys, { token: apiKey, user: "alice" }], ["in open mode", {}, {}]];
  for (const [mode, settings, options] of modes) {
    scenario(`${mode}, a message arrives as it was given, from its user`, settings, async ({ open }) => {
      const app = await open({ ...options, topics: ["notes"] });
      const json = '{"id":9007199254740993,"price":1.10,"name":"라면 🍜"}';
      const ids = [await app.publish({ topic: "notes/1", type: "edit", json }), await app.publish({ topic: "notes", base64: "AP8+/w==" })];
      await app.catchUp();
      const [first, second] = pluck(app.messages, "publishedAt");
      assert.deepEqual(app.messages, [
        { seq: 1, id: ids[0], from: "alice", topic: "notes/1", type: "edit", json, publishedAt: first },
        { seq: 2, id: ids[1], from: "alice", topic: "notes", base64: "AP8+/w==", publishedAt: second },
      ]);
    });
  }

  scenario("ttl, dedup, priority and idempotency_key reach the gateway", async ({ backend, open }) => {
    const app = await open();
    await app.publish(note("old", { dedup: "title" }));
    const id = await app.publish(note("new", { dedup: "title", ttl: 90, priority: "low", idempotency_key: "key" }));
    assert.equal(await app.publish(note("again", { idempotency_key: "key" })), id);
    assert.deepEqual(await backend.retainedData("notes"), ["new"]);
    const fate = await backend.fate(id, { topic: "notes" });
    assert.deepEqual([fate.priority, Date.parse(fate.expires_at) - Date.parse(fate.published_at)], ["low", 90_000]);
  });

  scenario("an open WebSocket carries a small message", { over: "ws" }, async ({ link, open }) => {
    const app = await open();
    await app.catchUp();
    await app.publish(note(1));
    assert.deepEqual(pluck(link.requests, "pathname"), ["/ramen/ws"]);
  });

  scenario("messages keep the order of the calls, large ones too, and the stream stays open", async ({ backend, link, open }) => {
    const app = await open();
    await app.catchUp();
    // The second long one is under a frame's limit in characters, and over it in bytes.
    const values = [...range(20), "x".repeat(200_000), 20, "면".repeat(30_000), 21];
    const ids = await Promise.all(values.map((data) => app.publish(note(data))));
    const { messages } = await backend.retained("notes");
    assert.deepEqual(pluck(messages, "data"), values);
    assert.deepEqual(pluck(messages, "id"), ids);
    assert.deepEqual(new Set(pluck(messages, "from")), new Set(["alice"]));
    await app.catchUp();
    assert.equal(link.connects.length, 1);
  });

  scenario("a message whose answer was lost is published once", async ({ backend, link, open, transport }) => {
    const app = await open();
    await app.catchUp();
    if (transport === "ws") link.cutSilently("client");
    else link.answersToLose = 2;
    const published = Promise.all([app.publish(note(1)), app.publish(note(2))]);
    await until("the first to be stored", async () => (await backend.retainedData("notes")).length > 0);
    if (transport === "ws") link.cut();
    const ids = await published;
    const { messages } = await backend.retained("notes");
    assert.deepEqual(messages.map(({ id, data }) => [id, data]), [[ids[0], 1], [ids[1], 2]]);
  });

  scenario("a message that was lost on its way is sent again", async ({ backend, link, open, transport }) => {
    const app = await open();
    await app.catchUp();
    if (transport === "ws") link.cutSilently("gateway");
    link.failWith = 502;
    const published = Promise.all([app.publish(note(1)), app.publish(note(2))]);
    await app.catchUp();
    link.cut();
    await app.reaches("waiting");
    link.failWith = undefined;
    await published;
    assert.deepEqual(await backend.retainedData("notes"), [1, 2]);
  });

  scenario("a proxy's 200 is not taken for the gateway's answer", { over: "sse" }, async ({ backend, link, open, untilRequests }) => {
    const app = await open();
    Object.assign(link, { failWith: 200, failBody: "{}" });
    const published = app.publish(note(1));
    await untilRequests("/ramen/publish", 2);
    link.failWith = undefined;
    await published;
    assert.deepEqual(await backend.retainedData("notes"), [1]);
  });

  scenario("messages wait out the gateway's crash", async ({ gateway, backend, open }) => {
    const app = await open();
    await app.publish(note(1));
    await gateway.kill();
    const published = Promise.all([app.publish(note(2)), app.publish(note(3))]);
    await app.reaches("waiting");
    await gateway.start();
    await published;
    assert.deepEqual(await backend.retainedData("notes"), [1, 2, 3]);
  });

  scenario("a rate limit delays messages, and loses none", { ...keys, flags: ["--user-publish-rate", "2/s"] }, async ({ backend, open }) => {
    const app = await open({ token });
    await Promise.all(range(5).map((data) => app.publish(note(data))));
    assert.deepEqual(await backend.retainedData("notes"), range(5));
  });

  scenario("a refusal fails that message with the gateway's code, and no other", keys, async ({ backend, link, open }) => {
    const app = await open({ token });
    const messages = [note(1, { topic: "secret" }), note(2, { ttl: 86_400 }), note("x".repeat(300_000)), note(3)];
    const outcomes = await Promise.allSettled(messages.map((message) => app.publish(message)));
    assert.deepEqual(outcomes.map(({ reason }) => reason?.code), ["publish_forbidden", "field_forbidden", "payload_too_large", undefined]);
    assert.deepEqual(await backend.retainedData("notes"), [3]);
    await app.catchUp();
    assert.equal(link.connects.length, 1);
  });

  scenario("only 1,024 may wait, and a close fails those", { over: "default" }, async ({ backend, link, start }) => {
    link.down = true;
    const app = await start();
    const published = range(1030).map((data) => app.publish(note(data)));
    await assert.rejects(published.at(-1), { code: "too_many_pending" });
    await app.close();
    const codes = (await Promise.allSettled(published)).map(({ reason }) => reason.code);
    assert.deepEqual(codes.slice(0, 1024), Array(1024).fill("closed"));
    link.down = false;
    await app.connect();
    await app.publish(note("later"));
    assert.deepEqual(await backend.retainedData("notes"), ["later"]);
  });

  scenario("a volatile message arrives as one", keys, async ({ open }) => {
    const app = await open({ token, topics: ["notes"] });
    const id = await app.publish({ topic: "notes", data: "typing", volatile: true });
    await app.through("typing");
    const [{ publishedAt }] = app.messages;
    assert.deepEqual(app.messages, [{ id, topic: "notes", from: "alice", volatile: true, json: '"typing"', publishedAt }]);
  });

  scenario("a volatile message that cannot go fails, without waiting behind stored ones", async ({ link, start }) => {
    link.down = true;
    const app = await start();
    const stored = app.publish(note("kept"));
    await assert.rejects(app.publish({ topic: "notes", data: "typing", volatile: true }), { code: "network" });
    link.down = false;
    await stored;
  });

  scenario("a volatile message whose answer was lost is not sent again", { over: "sse" }, async ({ link, open }) => {
    const app = await open({ topics: ["notes"] });
    link.answersToLose = 1;
    await assert.rejects(app.publish({ topic: "notes", data: "typing", volatile: true }), { status: 502 });
    assert.deepEqual(await app.catchUp(), ["typing"]);
  });

  scenario("a client that is not running tries once", { ...keys, over: "default" }, async ({ backend, link, create }) => {
    const app = await create({ token: () => token });
    link.failWith = 502;
    await assert.rejects(app.publish(note("failed")), { status: 502 });
    link.failWith = undefined;
    await app.publish(note("sent"));
    assert.deepEqual(await backend.retainedData("notes"), ["sent"]);
    assert.deepEqual(link.connects, []);
  });

  scenario("a handler may wait for a publish", async ({ backend, open }) => {
    const app = await open({ handle: (data) => app.publish(note(`re: ${data}`)) });
    await backend.send("hello");
    await app.through("hello");
    assert.deepEqual(await backend.retainedData("notes"), ["re: hello"]);
  });
});
