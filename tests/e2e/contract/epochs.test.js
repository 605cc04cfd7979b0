import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { assertError, expectStatus } from "../support/http.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { sse, websocket } from "../support/transports.js";
import { pluck, unique } from "../support/values.js";

const outline = (events) => events.map(({ seq, data, reason }) => `${seq} ${reason ?? data}`);

overSetups("epochs", ["--heartbeat", "3s"], (deployment) => {
  const tryAck = (query) => deployment.request("POST", "/ramen/ack", { query });

  async function greet(transport, query) {
    const stream = await deployment.connect(transport, { epoch: "", ...query });
    const hello = await stream.next();
    assert.equal(hello.event, "hello");
    return { stream, hello, epoch: hello.epoch };
  }

  /** A new user, whose device was sent `a` and `b` as 1 and 2, and has left without acknowledging. */
  async function userWithMail(transport) {
    const user = unique("user");
    const { stream, epoch } = await greet(transport, { user });
    await deployment.publish(["a", "b"].map((data) => ({ user, data })));
    assert.deepEqual(outline(await stream.take(2)), ["1 a", "2 b"]);
    await stream.disconnect();
    return { user, epoch };
  }

  for (const transport of allTransports) {
    test(`${transport.name}: hello comes first, has no number, and comes only when asked for`, async () => {
      const user = unique("user");
      await deployment.register({ user, topic: ["b", "a/x"] });
      await deployment.publish({ user, priority: "high", data: "waiting" });
      const { stream, hello, epoch } = await greet(transport, { user });
      assert.deepEqual(hello, { event: "hello", epoch, topics: ["a/x", "b"], heartbeat_ms: 3000 });
      assert.match(epoch, /^.{1,64}$/);
      assert.deepEqual(outline(await stream.rest()), ["1 waiting"]);
      assert.deepEqual(pluck(await (await deployment.connect(transport, { user })).rest(), "data"), ["waiting"]);
    });

    test(`${transport.name}: with the device's epoch or an empty one, seq acknowledges and the epoch stays`, async () => {
      for (const isClaimed of [true, false]) {
        const { user, epoch } = await userWithMail(transport);
        const again = await greet(transport, { user, seq: 1, epoch: isClaimed ? epoch : "" });
        assert.equal(again.epoch, epoch);
        assert.deepEqual(outline(await again.stream.rest()), ["2 b"]);
      }
    });

    test(`${transport.name}: a forgotten device gets a gap at seq=0, once`, async () => {
      const user = unique("user");
      const first = await greet(transport, { user });
      await first.stream.disconnect();
      await deployment.forget({ user });
      const { stream, epoch } = await greet(transport, { user, epoch: first.epoch });
      assert.notEqual(epoch, first.epoch);
      assert.deepEqual(outline(await stream.rest()), ["1 reset"]);
      assert.deepEqual(await (await greet(transport, { user, epoch, seq: 1 })).stream.rest(), []);
    });

    test(`${transport.name}: another user's cursor acknowledges nothing, even once the epoch is learnt`, async () => {
      const [{ user, epoch }, other] = [await userWithMail(transport), await userWithMail(transport)];
      const foreign = await greet(transport, { user, seq: 2, epoch: other.epoch });
      assert.equal(foreign.epoch, epoch);
      assert.deepEqual(outline(await foreign.stream.take(3)), ["3 reset", "4 a", "5 b"]);
      const { stream } = await greet(transport, { user, seq: 2, epoch });
      assert.deepEqual(outline(await stream.rest()), ["3 reset", "4 a", "5 b"]);
    });

    test(`${transport.name}: a number that was never given starts a new epoch`, async () => {
      const { user, epoch } = await userWithMail(transport);
      const ahead = await greet(transport, { user, seq: 50, epoch });
      assert.notEqual(ahead.epoch, epoch);
      assert.deepEqual(outline(await ahead.stream.rest()), ["51 reset", "52 a", "53 b"]);
    });

    test(`${transport.name}: an epoch over 64 bytes is refused`, async () => {
      await assert.rejects(deployment.connect(transport, { user: unique("user"), epoch: "e".repeat(65) }), /400.*epoch/s);
    });
  }

  test("with a wrong epoch, numbers go on above both the client's and the device's", async () => {
    for (const [seq, next] of [[0, 3], [9, 10]]) {
      const { user, epoch } = await userWithMail(websocket);
      const wrong = await greet(websocket, { user, seq, epoch: "other" });
      assert.equal(wrong.epoch, epoch);
      assert.deepEqual(outline(await wrong.stream.rest()), [`${next} reset`, `${next + 1} a`, `${next + 2} b`]);
    }
  });

  test("hello comes before any ping", async () => {
    const response = await fetch(`${deployment.url()}/ramen/receive?user=${unique("user")}&epoch=&heartbeat=event`);
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let text = "";
    while (!text.includes("\n\n")) text += (await reader.read()).value;
    await reader.cancel();
    assert.match(text, /^retry: \d+\nevent: hello\ndata: /);
  });

  test("an ack with a wrong epoch is a 409, and removes nothing", async () => {
    const { user, epoch } = await userWithMail(sse);
    for (const query of [{ user, seq: 2 }, { user, seq: 0 }, { user, device: "unknown", seq: 0 }]) {
      assert.equal(expectStatus(await tryAck({ ...query, epoch: "other" }), 409).error.code, "wrong_epoch");
    }
    assertError(await tryAck({ user, seq: 2, epoch: "e".repeat(65) }), 400, /epoch/);
    assert.deepEqual(expectStatus(await tryAck({ user, seq: 1, epoch }), 200), { pending: 1 });
    assert.deepEqual(expectStatus(await tryAck({ user, seq: 2, epoch: "" }), 200), { pending: 0 });
  });
});
