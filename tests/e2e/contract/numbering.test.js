import assert from "node:assert/strict";
import { allTransports, grpc } from "../support/grpc_stream.js";
import { assertError, expectStatus } from "../support/http.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { pluck, range, unique } from "../support/values.js";
import { refusalOf } from "../support/websocket.js";

overSetups("numbers and acks", [], (deployment) => {
  /** A new device that has been sent `count` messages, and has acknowledged none. */
  async function deviceWith(transport, count) {
    const user = unique("user");
    const stream = await deployment.connect(transport, { user });
    await deployment.publish(range(count).map((data) => ({ user, data })));
    return { user, stream, sent: await stream.take(count) };
  }

  /** A new device that was sent a low message as 1 and a high one as 2, and has reconnected. */
  async function overtaken(transport) {
    const user = unique("user");
    const first = await deployment.connect(transport, { user });
    const low = await deployment.publish({ user, priority: "low", data: "low" });
    assert.deepEqual(await first.next(), { seq: 1, id: low, data: "low" });
    const high = await deployment.publish({ user, priority: "high", data: "high" });
    assert.deepEqual(await first.next(), { seq: 2, id: high, data: "high" });
    await first.disconnect();
    const stream = await deployment.connect(transport, { user });
    const resent = await stream.next();
    assert.equal(resent.id, high);
    return { user, stream, low, highSeq: resent.seq };
  }

  for (const transport of allTransports) {
    test(`${transport.name}: reconnecting at 2 gets 3, 4 and 5 again`, async () => {
      const { user, stream, sent } = await deviceWith(transport, 5);
      assert.deepEqual(pluck(sent, "seq"), [1, 2, 3, 4, 5]);
      await stream.disconnect();
      assert.deepEqual(await (await deployment.connect(transport, { user, seq: 2 })).rest(), sent.slice(2));
    });

    test(`${transport.name}: seq=0, or none, acknowledges nothing`, async () => {
      const { user, sent } = await deviceWith(transport, 3);
      for (const seq of [0, undefined]) {
        assert.deepEqual(await (await deployment.connect(transport, { user, seq })).rest(), sent);
      }
    });

    test(`${transport.name}: what was acknowledged does not return, even to a client that restarts at 0`, async () => {
      const { user, stream, sent } = await deviceWith(transport, 4);
      await stream.ack(3);
      assert.deepEqual(await (await deployment.connect(transport, { user, seq: 0 })).rest(), [sent[3]]);
    });

    test(`${transport.name}: low is sent as 1 and high as 2; after a reconnect, acknowledging high leaves low`, async () => {
      const { user, stream, low, highSeq } = await overtaken(transport);
      await stream.ack(highSeq);
      const again = await stream.next();
      assert.equal(again.id, low);
      assert.ok(again.seq > highSeq, `low came as ${again.seq}, after high as ${highSeq}`);
      await stream.disconnect();
      assert.deepEqual(await (await deployment.connect(transport, { user })).rest(), [again]);
    });

    test(`${transport.name}: an overtaken message survives a link cut just after the high one`, async () => {
      const { user, stream, low, highSeq } = await overtaken(transport);
      await stream.disconnect();
      assert.deepEqual(pluck(await (await deployment.connect(transport, { user, seq: highSeq })).rest(), "id"), [low]);
    });

    test(`${transport.name}: a late ack of a void number removes nothing`, async () => {
      const { user, stream, sent } = await deviceWith(transport, 2);
      await stream.disconnect();
      const high = await deployment.publish({ user, priority: "high", data: "high" });
      const again = await (await deployment.connect(transport, { user })).take(3);
      assert.deepEqual(pluck(again, "id"), [high, ...pluck(sent, "id")]);
      assert.ok(
        2 < again[0].seq && again[0].seq < again[1].seq && again[1].seq < again[2].seq,
        String(pluck(again, "seq")),
      );
      assert.equal(await deployment.ack({ user }, 2), 3);
      assert.equal(await deployment.ack({ user }, again[2].seq), 0);
    });

    test(`${transport.name}: a number never given means lost state: a gap, and numbers above it`, async () => {
      const { user, sent } = await deviceWith(transport, 2);
      const [gap, ...messages] = await (await deployment.connect(transport, { user, seq: 700 })).rest();
      assert.deepEqual(gap, { seq: gap.seq, event: "gap", reason: "reset" });
      assert.deepEqual(pluck(messages, "id"), pluck(sent, "id"));
      assert.ok(700 < gap.seq && gap.seq < messages[0].seq, `gap is ${gap.seq}, the first message ${messages[0].seq}`);
    });

    test(`${transport.name}: seq may be 2^52, and nothing above it or other than a whole number`, async () => {
      const user = unique("user");
      const notUint64 = transport === grpc ? [] : ["18446744073709551617", -1, 1.5, "one"];
      for (const seq of [2 ** 52 + 1, "18446744073709551615", ...notUint64]) {
        assertError(await refusalOf(deployment.connect(transport, { user, seq })), 400, /seq/);
      }
      const gap = await (await deployment.connect(transport, { user, seq: 2 ** 52 })).next();
      assert.ok(gap.seq > 2 ** 52 && Number.isSafeInteger(gap.seq), String(gap.seq));
    });

    test(`${transport.name}: the numbers that follow 2^52 can be acknowledged in every way`, async () => {
      const user = unique("user");
      const stream = await deployment.connect(transport, { user, seq: 2 ** 52 });
      await deployment.publish(range(4).map((data) => ({ user, data })));
      const [, first, second, third, last] = await stream.take(5);
      await stream.ack(first.seq);
      assert.equal((await deployment.device({ user })).pending, 3);
      assert.equal(await deployment.ack({ user }, second.seq), 2);
      assert.deepEqual(await (await deployment.connect(transport, { user, seq: third.seq })).rest(), [last]);
    });
  }

  test("/ramen/ack takes GET and POST, says what is left, and may be repeated", async () => {
    const { user } = await deviceWith(websocket, 5);
    for (const [method, seq, pending] of [
      ["GET", 0, 5],
      ["GET", 2, 3],
      ["POST", 2, 3],
      ["POST", 1, 3],
      ["POST", 5, 0],
    ]) {
      assert.deepEqual(expectStatus(await deployment.request(method, "/ramen/ack", { query: { user, seq } }), 200), {
        pending,
      });
    }
  });

  test("an ack above any number given is a 409 and acknowledges nothing", async () => {
    const { user } = await deviceWith(websocket, 2);
    assertError(await deployment.get("/ramen/ack", { user, seq: 3 }), 409, /seq/);
    assertError(await deployment.get("/ramen/ack", { user, device: "another", seq: 1 }), 409, /seq/);
    assert.equal(await deployment.ack({ user }, 0), 2);
  });

  test("a message has no number until it is sent", async () => {
    const user = unique("user");
    await deployment.register({ user });
    await deployment.publish({ user, data: 1 });
    assertError(await deployment.get("/ramen/ack", { user, seq: 1 }), 409);
  });

  test("an ack needs a user and a number", async () => {
    assertError(await deployment.get("/ramen/ack", { seq: 1 }), 400, /user/);
    for (const seq of [undefined, "x", -1, 2 ** 52 + 1]) {
      assertError(await deployment.get("/ramen/ack", { user: "alice", seq }), 400, /seq/);
    }
  });
});
