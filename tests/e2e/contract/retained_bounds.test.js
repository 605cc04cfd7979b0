import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { outline } from "../support/outline.js";
import { holderOf } from "../support/publishers.js";
import { mailOf, retain, retainApart, retainedData } from "../support/retained.js";
import { test } from "../support/scope.js";
import { overKeyedSetups, overSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { KiB, range, unique } from "../support/values.js";

const flags = ["--topic-messages", 3, "--mailbox-messages", 6, "--mailbox-bytes", "64KiB"];

overSetups("the bounds on what is retained", flags, (deployment) => {
  /** Without the sentinel of `rest`, which would take room. */
  async function first(count, query, transport = websocket) {
    return outline(await (await deployment.connect(transport, { user: unique("user"), ...query })).take(count));
  }

  test("past --topic-messages the oldest goes, whatever its priority, and a gain has no gap for it", async () => {
    const topic = unique("topic");
    await retain(deployment, `${topic}/a`, [0], { priority: "high" });
    await retain(deployment, `${topic}/a`, [1, 2, 3], { priority: "low" });
    for (const each of [`${topic}/a`, topic]) {
      assert.deepEqual(await retainedData(deployment, each), [1, 2, 3]);
      assert.deepEqual(await mailOf(deployment, { topic: each }), [1, 2, 3]);
    }
  });

  test("each topic has its own room, which plain messages and replacements do not use", async () => {
    const topic = unique("topic");
    await retain(deployment, topic, ["a", "b"]);
    await retain(deployment, topic, range(5), { dedup: "key" });
    await retain(deployment, `${topic}/below`, ["c", "d"]);
    await deployment.publish(range(8).map((data) => ({ topic, data })));
    assert.deepEqual(await mailOf(deployment, { topic, replay: "start" }), ["a", "b", 4, "c", "d"]);
  });

  test("what a topic lets go of stays in the mailboxes that have it", async () => {
    const [user, topic] = [unique("user"), unique("topic")];
    await retain(deployment, topic, ["gained"]);
    await deployment.subscriptions("PUT", { user }, topic);
    await retain(deployment, topic, range(4));
    assert.deepEqual(await mailOf(deployment, { user }), ["gained", 0, 1, 2, 3]);
  });

  for (const transport of allTransports) {
    test(`${transport.name}: a gain larger than a mailbox is a gap, and the newest of the highest priorities`, async () => {
      const topic = unique("topic");
      const priorities = { 0: "high", 8: "low" };
      await deployment.publish(
        range(9).map((data) => ({ topic: `${topic}/${data % 3}`, retain: true, priority: priorities[data], data })),
      );
      assert.deepEqual(await first(7, { topic }, transport), ["overflow", 0, 3, 4, 5, 6, 7]);
    });

    test(`${transport.name}: a replay begins with a gap if the topic has let go of some that it asks for`, async () => {
      const topic = unique("topic");
      await retain(deployment, topic, range(5));
      const stream = await deployment.connect(transport, { user: unique("user"), topic, replay: "start" });
      const events = await stream.rest();
      assert.deepEqual(events[0], { seq: 1, event: "gap", reason: "overflow" });
      assert.deepEqual(outline(events), ["overflow", 2, 3, 4]);
    });
  }

  test("a gain of many full topics still takes the higher priorities of the last", async () => {
    const root = unique("topic");
    const topics = range(8).map((index) => `${root}/${index}`);
    for (const topic of topics.slice(0, -1))
      for (const below of "ab") await retain(deployment, `${topic}/${below}`, ["low", "low", "low"], { priority: "low" });
    for (const priority of ["medium", "high"]) await retain(deployment, topics.at(-1), [priority], { priority });
    assert.deepEqual(await first(7, { topic: topics }), ["overflow", "high", "medium", "low", "low", "low", "low"]);
  });

  test("a mailbox's bytes bound a gain too", async () => {
    const topic = unique("topic");
    for (const letter of "abc") await retain(deployment, `${topic}/${letter}`, [letter.repeat(30 * KiB)]);
    const starts = (await first(3, { topic })).map((text) => text.slice(0, 8));
    assert.deepEqual(starts, ["overflow", "bbbbbbbb", "cccccccc"]);
  });

  test("after an id, a replay and a list have the gap only if a later one was let go", async () => {
    const root = unique("topic");
    const ids = await retainApart(deployment, `${root}/a`, range(5));
    for (const topic of [`${root}/a`, root]) {
      for (const [after, gap, data] of [
        [ids[0], "overflow", [2, 3, 4]],
        [ids[1], undefined, [2, 3, 4]],
        [ids[2], undefined, [3, 4]],
      ]) {
        assert.deepEqual(await mailOf(deployment, { topic, replay: after }), gap ? [gap, ...data] : data);
        const page = await deployment.retained(topic, { after });
        assert.deepEqual([page.gap, outline(page.messages)], [gap, data]);
      }
      assert.equal((await deployment.retained(topic)).gap, "overflow");
    }
  });

  test("a topic remembers its loss when it has nothing left, and its neighbour has none", async () => {
    const root = unique("topic");
    const topic = `${root}/a`;
    await retain(deployment, `${root}/b`, ["whole"]);
    for (const id of (await retain(deployment, topic, range(4))).slice(1)) await deployment.withdraw(id, { topic });
    assert.deepEqual(await deployment.retained(topic), { messages: [], gap: "overflow" });
    assert.deepEqual(await mailOf(deployment, { topic, replay: "start" }), ["overflow"]);
    assert.deepEqual(await mailOf(deployment, { topic: `${root}/b`, replay: "start" }), ["whole"]);
  });

  test("a wide topic lists as many of the newest as a mailbox holds", async () => {
    const topic = unique("topic");
    await deployment.publish(range(9).map((data) => ({ topic: `${topic}/${data}`, retain: true, data })));
    const { messages, gap } = await deployment.retained(topic);
    assert.deepEqual([gap, outline(messages)], ["overflow", [3, 4, 5, 6, 7, 8]]);
    assert.deepEqual(await retainedData(deployment, `${topic}/0`), [0]);
  });
});

overKeyedSetups("the bounds on what clients retain", flags, (deployment, backend) => {
  const writerOf = (topic) => holderOf(deployment, unique("user"), { publish: [topic] });

  test("clients and backends each have --topic-messages, and push out only their own", async () => {
    const topic = unique("topic");
    await retain(backend, topic, ["a"], { priority: "low" });
    await retain(writerOf(topic), topic, range(8));
    assert.deepEqual(await retainedData(backend, topic), ["a", 5, 6, 7]);
    await retain(backend, topic, [..."bcd"]);
    assert.deepEqual(await retainedData(backend, topic), [5, 6, 7, ..."bcd"]);
  });

  test("clients' go first from a gain or a list that is too large, whatever the priority", async () => {
    const topic = unique("topic");
    await retain(backend, `${topic}/status`, ["backend's"], { priority: "low" });
    const messages = range(40).map((data) => ({ topic: `${topic}/own/${data}`, retain: true, data }));
    await writerOf(`${topic}/own`).publish(messages);
    const newest = [35, 36, 37, 38, 39];
    assert.deepEqual(await retainedData(backend, topic), ["backend's", ...newest]);
    const stream = await backend.connect(websocket, { user: unique("user"), topic });
    assert.deepEqual(outline(await stream.take(7)), ["overflow", ...newest, "backend's"]);
  });
});
