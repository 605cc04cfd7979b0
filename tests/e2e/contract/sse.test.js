import assert from "node:assert/strict";
import { curl, startCurl } from "../support/curl.js";
import { withQuery } from "../support/http.js";
import { openRaw, requestHead } from "../support/raw.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { sse } from "../support/transports.js";
import { pluck, range, unique } from "../support/values.js";
import { until } from "../support/wait.js";
import { refusalOf } from "../support/websocket.js";

overSetups("server-sent events", ["--heartbeat", "100ms"], (deployment) => {
  /** A stream on a bare socket, read as far as its `retry:`. */
  async function openStream(query) {
    const raw = await openRaw(deployment.url(), sse.rawRequest(query));
    const head = await raw.head();
    return { raw, ...head, opening: await raw.chunk() };
  }

  /** The next chunk that is not a heartbeat. */
  async function nextEvent(raw) {
    const chunk = await raw.chunk();
    return chunk === "\n" ? nextEvent(raw) : chunk;
  }

  test("one curl publishes, another receives, and a third acknowledges", async () => {
    const user = unique("user");
    const receiver = startCurl(`${deployment.url()}/ramen/receive?user=${user}`);
    const { id } = JSON.parse(
      await curl("-d", `{"user":"${user}","data":"hello"}`, `${deployment.url()}/ramen/publish`),
    );
    await receiver.printed("stdout", new RegExp(`^id: 1\ndata: {"id":"${id}","data":"hello"}\n\n`, "m"));
    assert.deepEqual(JSON.parse(await curl(`${deployment.url()}/ramen/ack?user=${user}&seq=1`)), { pending: 0 });
  });

  test("the answer is a chunked event stream in UTF-8 that no cache or proxy should hold or change", async () => {
    const { status, headers, opening } = await openStream({ user: unique("user") });
    assert.equal(status, 200);
    assert.equal(headers["content-type"], "text/event-stream; charset=utf-8");
    assert.equal(headers["cache-control"], "no-store, no-transform");
    assert.equal(headers["x-accel-buffering"], "no");
    assert.equal(headers["transfer-encoding"], "chunked");
    assert.equal(headers["content-length"], undefined);
    assert.match(opening, /^retry: \d+\n\n$/);
  });

  test("HTTP/1.0 gets it unchunked", async () => {
    const user = unique("user");
    const id = await deployment.publish({ user, data: 1 });
    const raw = await openRaw(deployment.url(), requestHead("GET", withQuery("/ramen/receive", { user }), {}, "1.0"));
    assert.equal((await raw.head()).headers["transfer-encoding"], undefined);
    assert.match(await raw.through(/}\n\n/), new RegExp(`^retry: \\d+\n\n+id: 1\ndata: {"id":"${id}","data":1}\n\n$`));
  });

  test("a chunk holds whole events, however large", async () => {
    const user = unique("user");
    await deployment.publish(range(20).map((i) => ({ user, data: "x".repeat(i * 5000) })));
    const { raw } = await openStream({ user });
    for (let count = 0; count < 20; ) {
      const chunk = await nextEvent(raw);
      assert.match(chunk, /^(id: \d+\ndata: {.*}\n\n)+$/);
      count += chunk.split("\n\n").length - 1;
    }
  });

  test("a client that closes its side after the request is served until it has gone", async () => {
    const user = unique("user");
    const raw = await openRaw(deployment.url());
    raw.socket.end(sse.rawRequest({ user }));
    assert.equal((await raw.head()).status, 200);
    await raw.through(new RegExp(await deployment.publish({ user, data: 1 })));
    raw.socket.destroy();
    await until("it to be offline", async () => !(await deployment.device({ user })).online);
  });

  test("retry: is jittered", async () => {
    const streams = await Promise.all(range(8).map(() => openStream({ user: unique("user") })));
    assert.ok(new Set(pluck(streams, "opening")).size > 1);
  });

  test("a message is an id: line and a data: line", async () => {
    const user = unique("user");
    const { raw } = await openStream({ user });
    const id = await deployment.publish(`{"user":"${user}","type":"trip.offer","data":{"fare":12.50}}`);
    assert.equal(await nextEvent(raw), `id: 1\ndata: {"id":"${id}","type":"trip.offer","data":{"fare":12.50}}\n\n`);
  });

  test("U+0085, U+2028 and U+2029 are sent escaped", async () => {
    const user = unique("user");
    const { raw } = await openStream({ user });
    const text = "a\u0085b\u2028c\u2029";
    await deployment.publish({ user, type: text, data: { [text]: text } });
    const event = await nextEvent(raw);
    assert.match(event, /^[ -~\n]+$/);
    const { type, data } = JSON.parse(event.match(/^data: (.*)$/m)[1]);
    assert.deepEqual([type, data], [text, { [text]: text }]);
  });

  test("the heartbeat is a bare LF, again and again", async () => {
    const { raw } = await openStream({ user: unique("user") });
    assert.deepEqual([await raw.chunk(), await raw.chunk()], ["\n", "\n"]);
  });

  test("with heartbeat=event it is a ping with no id, and every block has a data line", async () => {
    const user = unique("user");
    const { raw, opening } = await openStream({ user, heartbeat: "event" });
    assert.match(opening, /^retry: \d+\nevent: ping\ndata: {}\n\n$/);
    assert.equal(await raw.chunk(), "event: ping\ndata: {}\n\n");
    await openStream({ user });
    assert.match(await raw.closed(), /\r\nretry: \d+\nevent: bye\ndata: {"reason":"replaced","reconnect":false}\n\n/);
  });

  test("gap has an id; a final bye has none, follows a long retry:, and ends the body", async () => {
    const user = unique("user");
    const { raw } = await openStream({ user, seq: 9 });
    assert.match(await nextEvent(raw), /^id: \d+\nevent: gap\ndata: {"reason":"reset"}\n\n$/);
    await openStream({ user });
    const rest = await nextEvent(raw);
    const ending = rest.match(/^\n*retry: (\d+)\n+event: bye\ndata: {"reason":"replaced","reconnect":false}\n\n$/);
    assert.ok(ending?.[1] >= 3_600_000, rest);
    assert.equal(await raw.closed(), "0\r\n\r\n");
  });

  test("Last-Event-ID wins over seq=", async () => {
    const user = unique("user");
    await deployment.publish(range(4).map((data) => ({ user, data })));
    const sent = await (await deployment.connect(sse, { user })).take(4);
    for (const [handled, seq] of [
      [1, 3],
      [3, 1],
    ]) {
      const stream = await deployment.with({ "Last-Event-ID": String(handled) }).connect(sse, { user, seq });
      assert.deepEqual(await stream.rest(), sent.slice(handled));
    }
  });

  test("lastEventId= comes between the two", async () => {
    const user = unique("user");
    await deployment.publish(range(4).map((data) => ({ user, data })));
    const sent = await (await deployment.connect(sse, { user })).take(4);
    const resume = async (client, query) => (await client.connect(sse, { user, ...query })).rest();
    assert.deepEqual(await resume(deployment, { lastEventId: 1, seq: 3 }), sent.slice(1));
    assert.deepEqual(await resume(deployment.with({ "Last-Event-ID": "2" }), { lastEventId: 4 }), sent.slice(2));
    assert.deepEqual(await resume(deployment, { lastEventId: "", seq: 3 }), sent.slice(3));
  });

  test("a Last-Event-ID that is no number is a 400 that names it", async () => {
    const { status, json } = await refusalOf(
      deployment.with({ "Last-Event-ID": "abc" }).connect(sse, { user: unique("user") }),
    );
    assert.equal(status, 400);
    assert.match(json.error.message, /Last-Event-ID/i);
  });
});
