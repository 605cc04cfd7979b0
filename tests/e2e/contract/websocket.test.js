import assert from "node:assert/strict";
import { once } from "node:events";
import { assertError } from "../support/http.js";
import { openRaw, requestHead, upgradeHeaders } from "../support/raw.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { KiB, MiB, pluck, range, unique } from "../support/values.js";
import { until, within } from "../support/wait.js";

overSetups("WebSocket frames", ["--heartbeat", "100ms"], (deployment) => {
  const connect = () => deployment.connect(websocket, { user: unique("user") });

  test("the handshake follows RFC 6455, and the heartbeat is a text frame of one LF", async () => {
    const raw = await openRaw(deployment.url(), websocket.rawRequest({ user: unique("user") }));
    const { status, headers } = await raw.head();
    assert.equal(status, 101);
    assert.equal(headers["sec-websocket-accept"], "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=");
    assert.equal(await raw.through(/[^]{6}/), "\x81\x01\n\x81\x01\n");
  });

  test("a client that offers subprotocols is given the first, on a chat socket too", async () => {
    for (const path of [`/ramen/ws?user=${unique("user")}`, "/chat/room/ws"]) {
      const offer = { ...upgradeHeaders, "Sec-WebSocket-Protocol": "v1.json, other" };
      const { status, headers } = await (await openRaw(deployment.url(), requestHead("GET", path, offer))).head();
      assert.deepEqual([status, headers["sec-websocket-protocol"]], [101, "v1.json"]);
    }
  });

  test("a frame sent in the same packet as the handshake is not lost", async () => {
    const command = '{"subscribe":"early"}';
    const frame = Buffer.from([0x81, 0x80 + command.length, 0, 0, 0, 0, ...Buffer.from(command)]); // The mask is zero.
    const head = Buffer.from(websocket.rawRequest({ user: unique("user") }));
    const raw = await openRaw(deployment.url(), Buffer.concat([head, frame]));
    assert.equal((await raw.head()).status, 101);
    await raw.through(/{"event":"topics","topics":\["early"]}/);
  });

  test("a request that asks for no upgrade is refused in the error shape", async () => {
    assertError(await deployment.get("/ramen/ws", { user: unique("user") }), 400, /WebSocket/i);
  });

  test("an ack is not answered", async () => {
    const stream = await connect();
    const { user } = stream.identity;
    await deployment.publish([
      { user, data: 1 },
      { user, data: 2 },
    ]);
    await stream.take(2);
    stream.socket.send('{"ack":1}');
    assert.deepEqual(await stream.command({ subscribe: ["a", "b"] }), { event: "topics", topics: ["a/b"] });
    assert.equal((await deployment.device({ user })).pending, 1);
  });

  test("a bad frame gets an error that names the cause, and the socket stays open", async () => {
    const stream = await connect();
    const cases = [
      ["hello", /JSON/],
      ["{}", /ack/],
      ['{"akc":1}', /akc/],
      ['{"ack":"1"}', /ack/],
      ['{"ack":-1}', /ack/],
      ['{"ack":99}', /99/],
      ['{"subscribe":""}', /topic/],
      ['{"subscribe":"a","unsubscribe":"b"}', /one of/],
    ];
    for (const [frame, cause] of cases) {
      const { event, code, message } = await stream.command(frame);
      assert.equal(event, "error", frame);
      assert.match(code, /^[a-z_]+$/);
      assert.match(message, cause);
    }
    const id = await deployment.publish({ user: stream.identity.user, data: 1 });
    assert.equal((await stream.next()).id, id);
  });

  test("commands are answered in order, also when sent at once or in fragments", async () => {
    const stream = await connect();
    stream.socket.send('{"subscr', { fin: false });
    stream.socket.send('ibe":"first"}');
    for (const i of range(50)) stream.socket.send(JSON.stringify({ subscribe: `t${i}` }));
    assert.deepEqual(
      (await stream.replies.take(51)).map(({ topics }) => topics.length),
      range(51).map((i) => i + 1),
    );
  });

  test("pongs do not land inside a half-written message", async () => {
    const stream = await connect();
    const pongs = [];
    stream.socket.on("pong", (bytes) => pongs.push(String(bytes)));
    stream.socket.pause();
    const ids = await deployment.publish(
      range(16).map(() => ({ user: stream.identity.user, data: "x".repeat(200 * KiB) })),
    );
    stream.socket.ping("stalled");
    stream.socket.resume();
    for (const id of ids) {
      stream.socket.ping(id);
      const message = await stream.next();
      assert.deepEqual([message.id, /^x+$/.test(message.data)], [id, true]);
    }
    await until("the last pong", () => pongs.includes(ids.at(-1)));
  });

  test("a close is answered with a close", async () => {
    const { socket } = await connect();
    socket.close(1000);
    const [code] = await within("the close", once(socket, "close"));
    assert.equal(code, 1000);
  });

  test("a frame that breaks the protocol closes that socket with its code, and no other", async () => {
    const bystander = await connect();
    const offences = [
      [1002, (socket) => socket.send("{}", { mask: false })],
      [1007, (socket) => socket.send(Buffer.from([0xff, 0xfe]), { binary: false })],
      [1009, (socket) => socket.send("x".repeat(2 * MiB))],
    ];
    for (const [code, offend] of offences) {
      const stream = await connect();
      offend(stream.socket);
      assert.deepEqual(await stream.next(), { event: "end" });
      assert.equal(stream.closeCode, code);
    }
    const id = await deployment.publish({ user: bystander.identity.user, data: 1 });
    assert.deepEqual(pluck(await bystander.rest(), "id"), [id]);
  });
});
