import assert from "node:assert/strict";
import { assertEnds, Call, invoke } from "../support/grpc.js";
import "../support/needs_grpc.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { overSetups } from "../support/setups.js";
import {
  change,
  envelope,
  listen,
  Method,
  Mode,
  Operation,
  textOf,
  transistor,
  transmit,
} from "../support/transistor.js";
import { sse } from "../support/transports.js";
import { KiB, pluck, range, unique } from "../support/values.js";
import { until } from "../support/wait.js";

overSetups("the transistor service", [], (deployment) => {
  /** Publishes each topic's name on it, and gives those that the subscriber hears. */
  async function heard(subscriber, topics) {
    await transmit(deployment, ...topics.map((topic) => envelope(topic, topic)));
    return (await subscriber.rest()).map(textOf);
  }

  test("a subscriber gains nothing that is retained, and hears what is volatile", async () => {
    const topic = unique("topic");
    await deployment.publish({ topic, retain: true, data: 1 });
    const subscriber = await listen(deployment, topic);
    await deployment.publish({ topic, volatile: true, data: 2 });
    assert.equal(textOf(await subscriber.next()), "2");
    await deployment.publish({ topic, retain: true, data: 3 });
    assert.deepEqual((await subscriber.rest()).map(textOf), ["3"]);
  });

  test("every field of a message comes as it was sent, whatever its mode and method", async () => {
    const topic = unique("topic");
    const subscriber = await listen(deployment, topic);
    const sent = Object.values(Mode).flatMap((mode) =>
      Object.values(Method).map((method) => ({
        mode,
        topic: { tokens: [topic, "서울"] },
        method,
        data: { type_url: "type.googleapis.com/trip.Offer", value: Buffer.from(mode % 2 ? range(256) : '{ "a": 1 }') },
        timestamp: { seconds: 1_700_000_000, nanos: 123_456_789 },
      })),
    );
    sent.push({ mode: 0, topic: { tokens: [topic] }, method: 0, data: null, timestamp: null });
    assert.deepEqual(await transmit(deployment, ...sent.map((msg) => ({ msg }))), { change: [] });
    assert.deepEqual(await subscriber.rest(), sent);
  });

  test("a subscription covers what is below it, in any mode, until it is deleted", async () => {
    for (const mode of Object.values(Mode)) {
      const a = unique("topic");
      const topics = [a, `${a}/b`, `${a}/b/c`, `${a}/bc`];
      const subscriber = await (await listen(deployment)).apply(change(Operation.add, `${a}/b`, mode));
      assert.deepEqual(await heard(subscriber, topics), [`${a}/b`, `${a}/b/c`]);
      await subscriber.apply(change(Operation.add, a, mode));
      assert.deepEqual(await heard(subscriber, topics), topics);
      await subscriber.apply(change(Operation.del, a, mode));
      assert.deepEqual(await heard(subscriber, topics), []);
    }
  });

  test("the root hears every topic, and a publish to the root reaches only the root", async () => {
    const topic = unique("topic");
    const [root, below] = [await listen(deployment, "*"), await listen(deployment, topic)];
    const device = await deployment.connect(sse, { user: unique("user"), topic: "*" });
    await transmit(deployment, envelope("*", "1"), envelope("*", "2", { topic: null }), envelope(topic, "3"));
    assert.deepEqual(pluck(await device.take(3), "topic"), ["*", "*", topic]);
    assert.deepEqual((await root.rest()).map(textOf), ["1", "2", "3"]);
    assert.deepEqual((await below.rest()).map(textOf), ["3"]);
  });

  test("what it publishes reaches an offline device, as data when the bytes are JSON", async () => {
    const [user, topic] = [unique("user"), unique("topic")];
    await deployment.register({ user, topic });
    const notJson = ["{not json", "", "1 2", Buffer.from([0x22, 0xff, 0x22])];
    await transmit(deployment, ...['{"fare": 12.5}', ...notJson].map((bytes) => envelope(`${topic}/a`, bytes)));
    const [first, ...others] = await (await deployment.connect(sse, { user })).rest();
    assert.deepEqual([first.topic, first.data], [`${topic}/a`, { fare: 12.5 }]);
    assert.deepEqual(
      pluck(others, "data_base64"),
      notJson.map((bytes) => Buffer.from(bytes).toString("base64")),
    );
  });

  test("it hears what HTTP publishes from then on", async () => {
    const topic = unique("topic");
    await deployment.publish({ topic, data: "before" });
    const subscriber = await listen(deployment, topic);
    const start = Math.floor(Date.now() / 1000);
    await deployment.publish([
      { topic: [topic, "a"], data: { n: 1 } },
      { topic, data_base64: "AP8=" },
    ]);
    const [text, bytes, ...others] = await subscriber.rest();
    const { timestamp, ...fields } = text;
    assert.deepEqual(fields, {
      mode: Mode.any,
      topic: { tokens: [topic, "a"] },
      method: Method.empty,
      data: { type_url: "", value: Buffer.from('{"n":1}') },
    });
    assert.ok(start <= timestamp.seconds && timestamp.seconds <= Date.now() / 1000, `${timestamp.seconds}`);
    assert.deepEqual([bytes.data.value, others], [Buffer.from([0, 255]), []]);
  });

  test("a message comes while its publisher's call is open, to a subscriber that has ended its half", async () => {
    const topic = unique("topic");
    const subscriber = (await listen(deployment, topic)).endInput();
    new Call(deployment, transistor.Publish).send(envelope(topic, "live"));
    assert.equal(textOf(await subscriber.next()), "live");
  });

  test("a bad message ends the publisher's call, which says how many were accepted", async () => {
    const topic = unique("topic");
    const subscriber = await listen(deployment, topic);
    const withTokens = (...tokens) => envelope(topic, "bad", { topic: { tokens } });
    for (const [bad, code, cause] of [
      [{}, "INVALID_ARGUMENT", /msg/],
      [withTokens(topic, "a/b"), "INVALID_ARGUMENT", /topic/],
      [withTokens(topic, ""), "INVALID_ARGUMENT", /topic/],
      [withTokens("*"), "INVALID_ARGUMENT", /\*/],
      [withTokens("$events"), "INVALID_ARGUMENT", /\$/],
      [envelope(topic, Buffer.alloc(256 * KiB + 1)), "RESOURCE_EXHAUSTED", /262144/],
      [envelope(topic, "", { data: { type_url: "x".repeat(8 * KiB) } }), "RESOURCE_EXHAUSTED", /the most is 8192/],
    ]) {
      const call = invoke(deployment, transistor.Publish, envelope(topic, "first"), bad, envelope(topic, "last"));
      assert.match((await assertEnds(call, code, cause)).message, /accepted: 1$/);
      assert.deepEqual((await subscriber.rest()).map(textOf), ["first"]);
    }
  });

  test("a bad change ends the subscriber's call", async () => {
    for (const [bad, cause] of [
      [{}, /op/],
      [change(Operation.unspecified, "a"), /op/],
      [change(Operation.add, "a//b"), /topic/],
    ]) {
      await assertEnds(new Call(deployment, transistor.Subscribe).send(bad), "INVALID_ARGUMENT", cause);
    }
  });

  test("ping answers pong, and an unknown command names those there are", async () => {
    assert.deepEqual(await invoke(deployment, transistor.Command, { args: ["ping"] }).answer(), { line: "pong" });
    for (const args of [[], ["pong"]]) {
      await assertEnds(invoke(deployment, transistor.Command, { args }), "INVALID_ARGUMENT", /ping or rates/);
    }
  });
});

test("rates follows the traffic", async () => {
  const { client } = await serve([], { grpc: true });
  await Promise.all(range(2).map(() => listen(client, "news")));
  const call = invoke(client, transistor.Command, { args: ["rates"] });
  const next = async () => (await call.next()).line.match(/^published=(\d+)\/s sent=(\d+)\/s connections=(\d+)$/);
  assert.deepEqual((await next()).slice(1, 3), ["0", "0"]);
  await client.publish(range(500).map(() => ({ topic: "news", data: 1 })));
  let [published, sent, connections] = [0, 0, 0];
  while (sent === 0) [published, sent, connections] = (await next()).slice(1).map(Number);
  // A line covers a second or more.
  assert.ok(0 < published && published <= 500 && published < sent && sent <= 1000, `${published} and ${sent}`);
  assert.ok(connections >= 3);
});

test("a subscriber is forgotten when it goes, or after --ephemeral-ttl if the gateway was killed", async () => {
  const { gateway, client } = await serve([], { grpc: true });
  const [leaving] = [await listen(client, "news"), await listen(client, "news")];
  assert.equal(await client.metric('ramen_connections{transport="transistor"}'), 2);
  leaving.cancel();
  await until("one to be forgotten", async () => (await client.metric("ramen_devices")) === 1);
  await gateway.kill();
  await gateway.restart(["--ephemeral-ttl", "100ms"]);
  await until("the other to be forgotten", async () => (await client.metric("ramen_devices")) === 0);
});
