import assert from "node:assert/strict";
import { pluck, range } from "../e2e/support/values.js";
import { alice } from "./support/backend.js";
import { subject } from "./support/scenario.js";

subject("handling", (scenario) => {
  scenario("a message has its id, number, type, topic and payload", async ({ backend, open, transport }) => {
    const app = await open({ topics: ["news"] });
    const ids = await backend.publish([{ ...alice, data_base64: "AP8+/w==" }, { topic: "news/seoul", type: "headline", data: "안녕" }]);
    await app.through("안녕");
    const [first, second] = pluck(app.messages, "publishedAt");
    assert.deepEqual(app.messages, [
      { seq: 1, id: ids[0], base64: "AP8+/w==", publishedAt: first },
      { seq: 2, id: ids[1], type: "headline", topic: "news/seoul", json: '"안녕"', publishedAt: second },
    ]);
    assert.equal((await app.status()).transport, transport);
  });

  scenario("a payload's JSON text is exactly what was published", async ({ backend, open }) => {
    const app = await open();
    const payloads = ['{"id":9007199254740993}', "1.10", "null", '{"b":1,"a":2,"data":[1e400],"data_base64":"AA=="}', '"\\u00e9\\/"', '"{\\"a\\":1}"'];
    const type = JSON.stringify('x","data":1,"data_base64":"');
    await backend.publish(`[${payloads.map((json) => `{"user":"alice","type":${type},"data":${json}}`)}]`);
    await app.catchUp();
    assert.deepEqual(pluck(app.messages, "json"), payloads);
  });

  scenario("a message tells when it was published, not when it came", async ({ backend, start }) => {
    const before = Date.now();
    await backend.send("early");
    const after = Date.now();
    const app = await start();
    await app.through("early");
    const [{ publishedAt }] = app.messages;
    assert.ok(before <= publishedAt && publishedAt <= after, `${publishedAt} is not within ${before} to ${after}`);
  });

  scenario("bytes may arrive one at a time, and a payload may look like a frame", async ({ backend, link, start }) => {
    link.trickle = true;
    const values = ["라면 🍜", "a\n\ndata: b\u2028c\r\u0085", { seq: 9, event: "bye" }, "last"];
    await backend.send(...values);
    assert.deepEqual(await (await start()).through("last"), values);
  });

  scenario("names and context reach the gateway as written", { prefix: "/push/v1" }, async ({ backend, open }) => {
    const identity = { user: "앨리스 &+#?", device: "a=b 🍜", app: "100%" };
    const context = { platform: "tv & radio", version: "1.2+3", locale: "ko-KR" };
    const app = await open({ ...identity, context, topics: ["뉴스/a+b c"], ackIntervalMs: 10 });
    assert.deepEqual(await app.subscribe("a&b=c/%2F#?"), ["a&b=c/%2F#?", "뉴스/a+b c"]);
    await backend.announce("뉴스/a+b c");
    await app.through("뉴스/a+b c");
    await backend.untilPending(0, identity);
    const { platform, version, locale } = (await backend.device(identity)).context;
    assert.deepEqual({ platform, version, locale }, context);
  });

  scenario("messages are handled in the gateway's order, which is by priority", async ({ backend, start }) => {
    await backend.publish(["low", "medium", "high"].map((priority) => ({ ...alice, priority, data: priority })));
    assert.deepEqual(await (await start()).through("low"), ["high", "medium", "low"]);
  });

  scenario("a handler that throws gets the message again, before any later one", async ({ backend, open }) => {
    const app = await open({ handle: () => assert.ok(app.started.length > 1) });
    await backend.send("first", "second");
    await app.through("second");
    assert.deepEqual(app.started, ["first", "first", "second"]);
    assert.deepEqual(app.errorCodes, ["handler_failed"]);
  });

  scenario("a message that one handler threw on comes again for every handler", async ({ backend, open }) => {
    const app = await open();
    const seen = await app.addHandler(() => assert.ok(seen.length > 1));
    await backend.send("first", "second");
    assert.deepEqual(await app.catchUp(), ["first", "first", "second"]);
    assert.deepEqual(seen, ["first", "first", "second"]);
  });

  scenario("a message that fails three times is reported, skipped and acknowledged", async ({ backend, open }) => {
    const app = await open({ ackIntervalMs: 10, handle: (data) => assert.notEqual(data, "bad") });
    await backend.send("bad", "good");
    await app.through("good");
    assert.deepEqual(app.started, ["bad", "bad", "bad", "good"]);
    assert.deepEqual(app.errorCodes, ["handler_failed", "handler_failed", "message_skipped"]);
    await backend.untilPending(0);
  });

  const roomy = { over: "default", flags: ["--mailbox-messages", 10_000] };
  scenario("a backlog too long for a slow handler is left in the mailbox, and none of it is lost", roomy, async ({ backend, open, gate }) => {
    const { passed, release } = gate();
    const app = await open({ handle: () => passed });
    for (const batch of range(9)) await backend.send(...range(1000).map((index) => 1000 * batch + index));
    await backend.untilOffline();
    release();
    assert.deepEqual(await app.through(8999), range(9000));
    assert.deepEqual(app.causes, ["backlog"]);
  });
});
