import assert from "node:assert/strict";
import { once } from "node:events";
import { constants, deflateRawSync, gunzipSync, inflateRawSync } from "node:zlib";
import { Client } from "../support/client.js";
import { startCurl } from "../support/curl.js";
import { assertError, withQuery } from "../support/http.js";
import { untilMetrics } from "../support/metrics.js";
import { order } from "../support/order.js";
import { openRaw, requestHead, upgradeHeaders } from "../support/raw.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { overSetups } from "../support/setups.js";
import { sse, websocket } from "../support/transports.js";
import { KiB, MiB, pluck, range, seededRandom, unique } from "../support/values.js";
import { until, within } from "../support/wait.js";

const random = seededRandom(1);
const unfinished = { finishFlush: constants.Z_SYNC_FLUSH };
const agreed = "permessage-deflate; server_no_context_takeover; client_no_context_takeover";
const offering = (client) => new Client(client.url, { ...client.options, perMessageDeflate: { threshold: 0 } });
const latin1 = (text) => Buffer.from(text, "latin1");

async function handshake(url, query, headers) {
  const raw = await openRaw(url, requestHead("GET", withQuery("/ramen/ws", { user: unique("user"), ...query }), { ...upgradeHeaders, ...headers }));
  return { raw, extensions: (await raw.head()).headers["sec-websocket-extensions"] };
}

const offer = (url, text = "permessage-deflate", query = {}) => handshake(url, query, { "Sec-WebSocket-Extensions": text });

/** The next frame but for heartbeats: its first byte, and its payload. */
async function nextFrame(raw) {
  const take = async (count) => latin1(await raw.through(new RegExp(`^[^]{${count}}`)));
  const [first, length] = await take(2);
  const payload = await take(length === 126 ? (await take(2)).readUInt16BE() : length);
  return String(payload) === "\n" ? nextFrame(raw) : { first, payload };
}

/** A client's frame, under a mask of zeros. */
function frame(first, payload) {
  const length = payload.length < 126 ? [0x80 + payload.length] : [0xfe, payload.length >> 8, payload.length & 0xff];
  return Buffer.from([first, ...length, 0, 0, 0, 0, ...payload]);
}

const deflate = (text) => deflateRawSync(text, unfinished).subarray(0, -4);

overSetups("compression", ["--heartbeat", "200ms"], (deployment) => {
  for (const transport of [sse, websocket]) {
    test(`${transport.name}: every kind of message and event arrives as it does without`, async () => {
      const topic = unique("topic");
      const plain = await deployment.connect(transport, { user: unique("user"), topic });
      const compressed = await offering(deployment).connect(transport, { user: unique("user"), topic, compress: 1 });
      const values = [1, order(random, 2 * KiB), "라면".repeat(40 * KiB), order(random, 200 * KiB), 2];
      const ids = await deployment.publish(values.map((data) => ({ topic, data })));
      const [expected, actual] = await Promise.all([plain.take(5), compressed.take(5)]);
      assert.deepEqual(pluck(actual, "data"), values);
      assert.deepEqual(pluck(actual, "text"), pluck(expected, "text"));
      await deployment.publish({ topic, volatile: true, data: values[1] });
      assert.deepEqual(await compressed.next(), await plain.next());
      await deployment.withdraw(ids[1], { topic });
      assert.deepEqual(await compressed.next(), { seq: 6, event: "withdrawn", message_id: ids[1] });
    });
  }

  test("each WebSocket frame inflates by itself, and a small one is not compressed", async () => {
    const user = unique("user");
    const { raw } = await offer(deployment.url(), undefined, { user });
    const data = order(random, 2 * KiB);
    const ids = await deployment.publish([data, data, "small"].map((each) => ({ user, data: each })));
    for (const seq of [1, 2]) {
      const { first, payload } = await nextFrame(raw);
      assert.deepEqual([first, JSON.parse(inflateRawSync(payload, unfinished))], [0xc1, { seq, id: ids[seq - 1], data }]);
      assert.ok(payload.length < 0.45 * JSON.stringify(data).length, `${payload.length} bytes`);
    }
    const { first, payload } = await nextFrame(raw);
    assert.deepEqual([first, JSON.parse(payload).data], [0x81, "small"]);
  });

  test("with compress=1 and no extension, a large message is a binary frame", async () => {
    const user = unique("user");
    const { raw } = await handshake(deployment.url(), { user, compress: 1 });
    const data = order(random, 2 * KiB);
    const [id] = await deployment.publish([data, "small"].map((each) => ({ user, data: each })));
    const { first, payload } = await nextFrame(raw);
    assert.deepEqual([first, JSON.parse(inflateRawSync(payload, unfinished))], [0x82, { seq: 1, id, data }]);
    assert.equal((await nextFrame(raw)).first, 0x81);
  });

  test("a chat socket sends and gets compressed posts, live and from the history", async () => {
    const room = unique("room");
    const first = await deployment.post(room, "bob", "first");
    const member = await offering(deployment).join(room, { user: "alice" });
    const content = "all work and no play ".repeat(200);
    member.send({ content });
    const late = await offering(deployment).join(room, { user: "bob", after: first.message_id });
    for (const each of [member, late]) {
      assert.equal((await each.messages(1))[0].content, content);
      assert.ok(each.socket._socket.bytesRead < content.length / 4);
    }
  });

  for (const version of ["1.1", "1.0"]) {
    test(`an event stream over HTTP/${version} is one whole gzip file, with its checksum`, async () => {
      const user = unique("user");
      const target = withQuery("/ramen/receive", { user, compress: 1 });
      const raw = await openRaw(deployment.url(), requestHead("GET", target, { "Accept-Encoding": "br, GZIP;q=0.5" }, version));
      assert.equal((await raw.head()).headers["content-encoding"], "gzip");
      const data = order(random, 2 * KiB);
      const ids = await deployment.publish([data, "last"].map((each) => ({ user, data: each })));
      await until("the last message", () => raw.text.includes('"last"'));
      await deployment.connect(sse, { user });
      let body = version === "1.0" ? await raw.closed() : "";
      for (let chunk; version === "1.1" && (chunk = await raw.chunk()); ) body += chunk;
      const text = String(gunzipSync(latin1(body)));
      assert.ok(text.includes(`\nid: 1\ndata: ${JSON.stringify({ id: ids[0], data })}\n\n`), text);
      assert.match(text, /^retry: [^]*"last"[^]*event: bye\n.*\n\n$/);
    });
  }
});

test("an event stream is gzipped only if both the query and the header ask", async () => {
  const { gateway, client } = await serve();
  for (const [compress, accepted] of [[1, "br"], [1, "gzip;q=0.0"], [1, ""], [0, "gzip"], [undefined, "gzip"]]) {
    const raw = await openRaw(gateway.url, requestHead("GET", withQuery("/ramen/receive", { user: "alice", compress }), { "Accept-Encoding": accepted }));
    assert.equal((await raw.head()).headers["content-encoding"], undefined);
    assert.match(await raw.chunk(), /^retry: /);
  }
  assert.equal(assertError(await client.get("/ramen/receive", { user: "alice", compress: "br" }), 400).code, "invalid_compress");
});

test("curl --compressed prints each message as it comes", async () => {
  const { gateway, client } = await serve(["--heartbeat", "1h"]);
  await client.publish({ user: "alice", data: `${"ramen ".repeat(500)}end` });
  await startCurl("--compressed", `${gateway.url}/ramen/receive?user=alice&compress=1`).printed("stdout", /(ramen ){500}end"}\n\n/);
  await untilMetrics(client, { 'ramen_compressions_total{work="done"}': 1 });
});

test("the first offer that is well formed is agreed to", async () => {
  const { gateway } = await serve();
  const cases = [
    ["permessage-deflate; client_max_window_bits", agreed],
    ["x-webkit-deflate-frame, PerMessage-Deflate;server_no_context_takeover", agreed],
    ['permessage-deflate; server_max_window_bits="10"; client_max_window_bits=9', `${agreed}; server_max_window_bits=10`],
    ["permessage-deflate; level=9, permessage-deflate", agreed],
    ["permessage-deflate; server_max_window_bits=7", undefined],
    ["permessage-deflate; server_max_window_bits", undefined],
    ["permessage-deflate; client_no_context_takeover; client_no_context_takeover", undefined],
    [";,;=", undefined],
  ];
  for (const [text, answer] of cases) assert.equal((await offer(gateway.url, text)).extensions, answer, text);
  for (const [version, answer] of [["15.3", undefined], ["15.4", agreed]]) {
    const headers = { "User-Agent": `Mozilla/5.0 Version/${version} Safari/605.1.15`, "Sec-WebSocket-Extensions": "permessage-deflate" };
    assert.equal((await handshake(gateway.url, {}, headers)).extensions, answer);
  }
});

test("a client with a small window is sent compressed only what fits it", async () => {
  const { gateway, client } = await serve();
  const { raw } = await offer(gateway.url, "permessage-deflate; server_max_window_bits=10", { user: "alice" });
  await client.publish([900, 1100].map((size) => ({ user: "alice", data: "x".repeat(size) })));
  assert.deepEqual([(await nextFrame(raw)).first, (await nextFrame(raw)).first], [0xc1, 0x81]);
});

test("a broadcast is compressed once for all transports, and not at all below --compress-min-bytes", async () => {
  const { client } = await serve(["--threads", 1, "--compress-min-bytes", "1KiB"]);
  const connect = (i) => offering(client).connect(i % 2 ? sse : websocket, { user: `user-${i}`, topic: "news", compress: 1 });
  const streams = await Promise.all(range(20).map(connect));
  await client.publish([900, 1100].map((size) => ({ topic: "news", data: "x".repeat(size) })));
  await Promise.all(streams.map((stream) => stream.take(2)));
  await untilMetrics(client, { 'ramen_compressions_total{work="done"}': 1, 'ramen_compressions_total{work="reused"}': 19 });
});

test("a client may mix compressed, plain and fragmented frames with pings", async () => {
  const { gateway } = await serve();
  const { raw } = await offer(gateway.url);
  const split = deflate('{"subscribe":"c"}');
  const frames = [
    frame(0xc1, deflate('{"subscribe":"a"}')),
    frame(0x81, Buffer.from('{"subscribe":"b"}')),
    frame(0x41, split.subarray(0, 5)),
    frame(0x89, []),
    frame(0x80, split.subarray(5)),
    frame(0xc2, [...deflateRawSync('{"subscribe":"d"}'), 0]),
  ];
  raw.socket.write(Buffer.concat(frames));
  const answers = [];
  while (answers.length < 5) answers.push(await nextFrame(raw));
  const lists = answers.filter(({ first }) => first !== 0x8a).map(({ payload }) => JSON.parse(payload).topics.join(""));
  assert.deepEqual(lists, ["a", "ab", "abc", "abcd"]);
});

test("a client's frame is held to the size limit as it inflates", async () => {
  const { client } = await serve();
  const padded = (size) => '{"subscribe":"a"}'.padEnd(size);
  for (const [size, compress] of [[64 * KiB + 1, true], [50 * MiB, true], [64 * KiB + 1, false]]) {
    const stream = await offering(client).connect(websocket, { user: "alice" });
    assert.deepEqual((await stream.command(padded(64 * KiB))).topics, ["a"]);
    stream.socket.send(padded(size), { compress });
    const [code, reason] = await within("the close", once(stream.socket, "close"));
    assert.deepEqual([code, String(reason)], [1009, "the frame is over 65536 bytes"]);
  }
});

test("past its rate, a frame that inflates many times over ends the stream", async () => {
  const { client } = await serve(["--user-frame-rate", "1/h"]);
  const stream = await offering(client).connect(websocket, { user: "alice" });
  const swollen = '{"subscribe":"a"}'.padEnd(60 * KiB);
  assert.equal((await stream.command(swollen)).event, "topics");
  for (const text of ['{"subscribe":"a"}', swollen]) assert.equal((await stream.command(text)).code, "rate_limited");
  assert.deepEqual(await stream.next(), { event: "bye", reason: "overloaded", reconnect: true });
});

test("a bad compressed frame closes that socket with its code", async () => {
  const { gateway } = await serve();
  const good = deflate('{"subscribe":"a"}');
  const cases = [
    [1002, offer, frame(0xc1, [0xff, 0xff])],
    [1002, offer, frame(0xc1, [0, 0x50, 0, 0xaf, 0xff, 0x7b])],
    [1002, offer, frame(0xc9, [])],
    [1002, offer, frame(0xe1, good)],
    [1002, offer, Buffer.concat([frame(0x41, good), frame(0xc0, [])])],
    [1002, handshake, frame(0xc1, good)],
    [1007, offer, frame(0xc1, deflate(Buffer.from([0x22, 0xff, 0x22])))],
  ];
  for (const [code, open, bytes] of cases) {
    const { raw } = await open(gateway.url);
    raw.socket.write(bytes);
    const { first, payload } = await nextFrame(raw);
    assert.deepEqual([first, payload.readUInt16BE()], [0x88, code], bytes.toString("hex"));
  }
});
