import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { publishAged } from "../support/expiry.js";
import { allTransports } from "../support/grpc_stream.js";
import { assertError } from "../support/http.js";
import { outline } from "../support/outline.js";
import { consume, mailOf, retain, retainApart, retainedData } from "../support/retained.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { sse, websocket } from "../support/transports.js";
import { pluck, range, unique, unknownId } from "../support/values.js";
import { untilEqual } from "../support/wait.js";
import { refusalOf } from "../support/websocket.js";

overSetups("replay", [], (deployment) => {
  /** A device that holds a new topic, and has been sent the four messages retained there, as numbers 1 to 4. */
  async function reader(transport = websocket) {
    const [user, topic] = [unique("user"), unique("topic")];
    const stream = await deployment.connect(transport, { user, topic });
    const ids = await retain(deployment, topic, range(4));
    await stream.take(4);
    return { user, topic, stream, ids };
  }

  for (const transport of allTransports) {
    test(`${transport.name}: on connecting, it sends again what was acknowledged, with new numbers`, async () => {
      const { user, topic, ids } = await reader(transport);
      const stream = await deployment.connect(transport, { user, topic, seq: 4, replay: "start" });
      assert.deepEqual(await stream.take(4), ids.map((id, data) => ({ seq: 5 + data, id, topic, data })));
      assert.deepEqual(await mailOf(deployment, { user, topic, seq: 8, replay: ids[1] }, transport), [2, 3]);
    });

    test(`${transport.name}: on subscribing, it does the same on the open stream`, async () => {
      const { topic, stream, ids } = await reader(transport);
      await stream.ack(4);
      for (const [replay, expected] of [
        ["START", range(4)],
        [ids[1], [2, 3]],
        [ids[3], []],
      ]) {
        assert.deepEqual(await stream.subscribe(topic, replay), [topic]);
        assert.deepEqual(await consume(stream), expected);
      }
    });

    test(`${transport.name}: what is not acknowledged comes once, in its place, and an old ack does not remove it`, async () => {
      const { user, topic } = await reader(transport);
      const stream = await deployment.connect(transport, { user, topic, seq: 2, replay: "start" });
      const events = await stream.rest();
      assert.deepEqual([outline(events), pluck(events, "seq")], [range(4), [5, 6, 7, 8]]);
      await stream.subscribe(topic, "start");
      assert.deepEqual(outline(await stream.rest()), range(4));
      assert.deepEqual(await mailOf(deployment, { user, seq: 8 }, transport), range(4));
    });

    test(`${transport.name}: anything but start or an id is refused, and subscribes to nothing`, async () => {
      const [user, topic] = [unique("user"), unique("topic")];
      const stream = await deployment.connect(transport, { user });
      for (const replay of ["yesterday", "7"]) {
        const refusal = await refusalOf(deployment.connect(transport, { user, topic, replay }));
        assert.equal(assertError(refusal, 400, /replay/).code, "invalid_replay");
        await assert.rejects(stream.subscribe(topic, replay), /invalid_replay/);
      }
      assert.deepEqual(await deployment.subscriptions("GET", { user }), []);
    });
  }

  test("a frame with replay and no subscribe is an error", async () => {
    const { topic, stream } = await reader();
    for (const frame of [{ replay: "start" }, { unsubscribe: topic, replay: "start" }])
      assert.equal((await stream.command(frame)).event, "error");
    assert.deepEqual(await stream.rest(), []);
    assert.deepEqual(await deployment.subscriptions("GET", stream.identity), [topic]);
  });

  test("a replay waits for an offline device, and is for that device alone", async () => {
    const { user, topic, stream, ids } = await reader();
    const other = await deployment.connect(websocket, { user, device: "other", topic });
    await consume(other);
    await stream.ack(4);
    await stream.disconnect();
    await deployment.subscriptions("PUT", { user, replay: ids[0] }, topic);
    await deployment.publish({ topic, data: "new" });
    assert.deepEqual(await mailOf(deployment, { user }), [1, 2, 3, "new"]);
    assert.deepEqual(await consume(other), ["new"]);
  });

  test("on connecting it is for the topics named, or else for all the device's, and its grants", async () => {
    const [user, own, granted] = ["user", "own", "granted"].map(unique);
    await retain(deployment, granted, ["granted"]);
    await retain(deployment, own, ["own"]);
    await deployment.grants("PUT", user, granted);
    const consumeWith = async (query) => consume(await deployment.connect(websocket, { user, ...query }));
    assert.deepEqual((await consumeWith({ topic: own })).sort(), ["granted", "own"]);
    assert.deepEqual(await consumeWith({ topic: own, replay: "start" }), ["own"]);
    assert.deepEqual(await consumeWith({ replay: "start" }), ["granted", "own"]);
  });

  test("a topic below one that is held can be replayed, and the root cannot", async () => {
    const root = unique("topic");
    for (const below of ["1", "2"]) await retain(deployment, `${root}/${below}`, [below]);
    for (const held of [root, "*"]) {
      const stream = await deployment.connect(websocket, { user: unique("user"), topic: held });
      await consume(stream);
      assert.deepEqual(await stream.subscribe(`${root}/1`, "start"), [held]);
      assert.deepEqual(await consume(stream), ["1"]);
    }
    assert.deepEqual(await mailOf(deployment, { topic: "*", replay: "start" }), []);
  });

  test("with an id, a topic that is newly gained sends only what follows it, at and below", async () => {
    const topic = unique("topic");
    const ids = await deployment.publish(range(5).map((data) => ({ topic: `${topic}/${data % 2}`, retain: true, data })));
    assert.deepEqual(await mailOf(deployment, { topic, replay: ids[1] }), [2, 3, 4]);
    const stream = await deployment.connect(websocket, { user: unique("user") });
    await stream.subscribe(topic, ids[2]);
    assert.deepEqual(await consume(stream), [3, 4]);
  });

  test("it is ignored when an EventSource reconnects by itself with its first URL", async () => {
    const { user, topic } = await reader(sse);
    const query = { user, topic, replay: "start" };
    assert.deepEqual(await mailOf(deployment.with({ "Last-Event-ID": "3" }), query, sse), [3]);
    assert.deepEqual(await mailOf(deployment, { ...query, lastEventId: 4 }, sse), []);
    assert.deepEqual(await mailOf(deployment, { ...query, lastEventId: "" }, sse), range(4));
  });

  test("an id that was replaced, withdrawn or never retained is placed by its time, with no gap", async () => {
    const topic = unique("topic");
    await retainApart(deployment, topic, ["a"]);
    const [replaced] = await retainApart(deployment, topic, ["replaced"], { dedup: "key" });
    const [, withdrawn] = await retainApart(deployment, topic, ["b", "withdrawn", "c"]);
    const [plain] = await retainApart(deployment, topic, ["plain"], { retain: false });
    await retain(deployment, topic, ["d"], { dedup: "key" });
    await deployment.withdraw(withdrawn, { topic });
    for (const [replay, expected] of [
      ["start", ["a", "b", "c", "d"]],
      [replaced, ["b", "c", "d"]],
      [withdrawn, ["c", "d"]],
      [plain, ["d"]],
    ])
      assert.deepEqual(await mailOf(deployment, { topic, replay }), expected);
  });

  test("an id from long ago, or not the gateway's, gives the gap expired and then everything", async () => {
    const topic = unique("topic");
    await retain(deployment, topic, range(2));
    for (const replay of [unknownId, randomUUID()]) {
      assert.deepEqual(await mailOf(deployment, { topic, replay }), ["expired", 0, 1]);
      assert.equal((await deployment.retained(topic, { after: replay })).gap, "expired");
    }
  });

  test("an expiry is a gap only for a replay that asks for it, and only if the publisher gave no ttl", async () => {
    const [topic, timed] = [unique("topic"), unique("topic")];
    const [before] = await retainApart(deployment, topic, ["before"]);
    await publishAged(deployment, { topic, retain: true }, 300);
    const [after] = await retain(deployment, topic, ["after", "last"]);
    await retain(deployment, timed, ["brief"], { ttl: 1 });
    await untilEqual("what is retained", () => retainedData(deployment, topic), ["before", "after", "last"]);
    await untilEqual("what is retained", () => deployment.retained(timed), { messages: [] });
    for (const [query, expected] of [
      [{ topic, replay: "start" }, ["expired", "before", "after", "last"]],
      [{ topic, replay: before }, ["expired", "after", "last"]],
      [{ topic, replay: after }, ["last"]],
      [{ topic }, ["before", "after", "last"]],
      [{ topic: timed, replay: "start" }, []],
    ])
      assert.deepEqual(await mailOf(deployment, query), expected);
    assert.equal((await deployment.retained(topic)).gap, "expired");
  });
});
