import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { assertError } from "../support/http.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { pluck, range, unique } from "../support/values.js";
import { refusalOf } from "../support/websocket.js";

overSetups("topics", [], (deployment) => {
  for (const transport of allTransports) {
    const connect = (topic) => deployment.connect(transport, { user: unique("user"), topic });

    test(`${transport.name}: a message on a/b/c reaches *, a, a/b and a/b/c once each, and no one else`, async () => {
      const a = unique("a");
      const covering = await Promise.all(["*", a, `${a}/b`, `${a}/b/c`, [`${a}/b`, a, "*"]].map(connect));
      const others = await Promise.all([`${a}/b/c/d`, `${a}/bc`, `${a}/B`, a.slice(0, -1), `${a}*`].map(connect));
      const id = await deployment.publish({ topic: `${a}/b/c`, data: 1 });
      for (const stream of covering)
        assert.deepEqual(await stream.rest(), [{ seq: 1, id, topic: `${a}/b/c`, data: 1 }]);
      for (const stream of others) assert.deepEqual(await stream.rest(), []);
    });

    test(`${transport.name}: a pattern is refused, with the topic that does its job`, async () => {
      const stream = await connect("#");
      for (const pattern of ["sport/*", "sport/#", "sport/+/scores"]) {
        assertError(await refusalOf(connect(pattern)), 400, /"sport" already covers all beneath it/);
        await assert.rejects(stream.subscribe(pattern), /already covers all beneath it/);
      }
      assert.deepEqual(await stream.subscribe("c++/a*b"), ["#", "c++/a*b"]);
    });

    test(`${transport.name}: subscribing below changes nothing, and above replaces`, async () => {
      const stream = await connect();
      assert.deepEqual(await stream.subscribe("b/x"), ["b/x"]);
      assert.deepEqual(await stream.subscribe("b/x/deep"), ["b/x"]);
      assert.deepEqual(await stream.subscribe("b/y"), ["b/x", "b/y"]);
      assert.deepEqual(await stream.subscribe("ab"), ["ab", "b/x", "b/y"]);
      assert.deepEqual(await stream.subscribe("b"), ["ab", "b"]);
      assert.deepEqual(await stream.subscribe("$events"), ["$events", "ab", "b"]);
      assert.deepEqual(await stream.subscribe("*"), ["$events", "*"]);
      assert.deepEqual(await stream.unsubscribe("$events"), ["*"]);
    });

    test(`${transport.name}: unsubscribing removes what is at or below, and nothing above`, async () => {
      const stream = await connect(["a/x", "a/y", "ab", "c"]);
      assert.deepEqual(await stream.unsubscribe("c/below"), ["a/x", "a/y", "ab", "c"]);
      assert.deepEqual(await stream.unsubscribe("a"), ["ab", "c"]);
      assert.deepEqual(await stream.unsubscribe("*"), []);
    });

    test(`${transport.name}: a publish is delivered just when it falls between subscribe and unsubscribe`, async () => {
      const topic = unique("topic");
      const stream = await connect();
      for (const round of range(10)) {
        await deployment.publish({ topic, data: "outside" });
        await stream.subscribe(topic);
        await deployment.publish({ topic, data: round });
        await stream.unsubscribe(topic);
      }
      await deployment.publish({ topic, data: "outside" });
      assert.deepEqual(pluck(await stream.rest(), "data"), range(10));
    });

    test(`${transport.name}: topic= sets the subscriptions exactly, none leaves them, and an empty one clears them`, async () => {
      const user = unique("user");
      for (const [topic, held] of [
        [
          ["b", "a"],
          ["a", "b"],
        ],
        [undefined, ["a", "b"]],
        ["c", ["c"]],
        ["", []],
      ]) {
        await deployment.connect(transport, { user, topic });
        assert.deepEqual(await deployment.subscriptions("GET", { user }), held);
      }
    });

    test(`${transport.name}: subscriptions outlast the connection`, async () => {
      const topic = unique("topic");
      const stream = await connect(topic);
      await stream.disconnect();
      const id = await deployment.publish({ topic, data: 1 });
      assert.deepEqual(pluck(await (await deployment.connect(transport, stream.identity)).rest(), "id"), [id]);
    });

    test(`${transport.name}: a bad topic is refused`, async () => {
      assertError(await refusalOf(connect("a//b")), 400, /topic/);
      await assert.rejects((await connect()).subscribe("a//b"), /topic/);
    });
  }

  test("a topic may be a list of tokens, in any script", async () => {
    const first = unique("대화");
    const stream = await deployment.connect(websocket, { user: unique("user"), topic: `${first}/방 1` });
    await deployment.publish({ topic: [first, "방 1"], data: 1 });
    assert.equal((await stream.next()).topic, `${first}/방 1`);
  });

  test("a subscription belongs to one device, which need never have connected", async () => {
    const [user, topic] = [unique("user"), unique("topic")];
    await deployment.register({ user, device: "tablet" });
    assert.deepEqual(await deployment.subscriptions("PUT", { user, device: "phone" }, topic), [topic]);
    await deployment.publish({ topic, data: 1 });
    const { devices } = await deployment.devices(user);
    assert.deepEqual(Object.fromEntries(devices.map(({ device, pending }) => [device, pending])), {
      phone: 1,
      tablet: 0,
    });
  });

  test("no one publishes on the root, on the gateway's topics, or with a bad token", async () => {
    for (const topic of ["*", "$events/acked", ["$mine"], "", "/a", "a/", "a//b", [], ["a/b"], ["a", ""], [1], 7]) {
      assertError(await deployment.tryPublish({ topic, data: 1 }), 400, /topic/);
    }
  });

  test("changing subscriptions needs a user and a topic", async () => {
    assertError(await deployment.trySubscriptions("PUT", {}, "a"), 400, /user/);
    assertError(await deployment.trySubscriptions("PUT", { user: "alice" }), 400, /topic/);
    assertError(await deployment.trySubscriptions("DELETE", { user: "alice" }), 400, /topic/);
  });

  test("one topic fans out in order to many devices on every transport", async () => {
    const topic = unique("topic");
    const streams = await Promise.all(
      range(40).map((i) => deployment.connect(allTransports[i % allTransports.length], { user: unique("user"), topic })),
    );
    const ids = await deployment.publish(range(100).map((data) => ({ topic, data })));
    for (const stream of streams) assert.deepEqual(pluck(await stream.take(100), "id"), ids);
  });
});
