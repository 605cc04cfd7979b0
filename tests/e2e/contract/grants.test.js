import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { assertError, expectStatus } from "../support/http.js";
import { outline } from "../support/outline.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { pluck, range, unique } from "../support/values.js";

const most = 4;

overSetups("grants", ["--max-subscriptions", most], (deployment) => {
  const mailOf = async (query) => outline(await (await deployment.connect(websocket, query)).rest());
  const listsOf = async (identity) => expectStatus(await deployment.trySubscriptions("GET", identity), 200);

  for (const transport of allTransports) {
    test(`${transport.name}: a connected device is told of a grant and of its end, and has the topic just between`, async () => {
      const [user, own, topic] = ["user", "own", "order"].map(unique);
      const stream = await deployment.connect(transport, { user, topic: own });
      await deployment.publish({ topic, data: "before" });
      assert.deepEqual(await deployment.grants("PUT", user, topic), [topic]);
      const id = await deployment.publish({ topic: `${topic}/eta`, data: "during" });
      assert.deepEqual(await stream.nextReply(), { event: "topics", topics: [own], granted: [topic] });
      assert.deepEqual(await stream.next(), { seq: 1, id, topic: `${topic}/eta`, data: "during" });
      await stream.ack(1);

      assert.deepEqual(await deployment.grants("DELETE", user, topic), []);
      await deployment.publish([
        { topic, data: "after" },
        { topic: own, data: "own" },
      ]);
      assert.deepEqual(await stream.nextReply(), { event: "topics", topics: [own] });
      assert.deepEqual(outline(await stream.rest()), ["own"]);
    });

    test(`${transport.name}: a future device has it whatever topic= says, and cannot unsubscribe`, async () => {
      const [user, own, topic] = ["user", "own", "order"].map(unique);
      await deployment.grants("PUT", user, topic);
      assert.deepEqual((await deployment.devices(user)).devices, []);
      const stream = await deployment.connect(transport, { user, device: "phone", topic: own, epoch: "" });
      const { event, topics, granted } = await stream.next();
      assert.deepEqual([event, topics, granted], ["hello", [own], [topic]]);
      assert.deepEqual(await stream.unsubscribe(topic), [own]);
      await deployment.publish({ topic, data: "first" });
      assert.deepEqual(outline(await stream.rest()), ["first"]);

      await deployment.register({ user, device: "phone", topic: "", seq: 1 });
      await deployment.publish({ topic, data: "second" });
      assert.deepEqual(await mailOf({ user, device: "phone" }), ["second"]);
    });
  }

  test("every offline device of the user queues the topic, and no one else's does", async () => {
    const [user, other, topic] = ["김/철수 ?", "user", "order"].map(unique);
    const identities = [
      { user, device: "phone" },
      { user, device: "phone", app: "rider" },
      { user, device: "tablet" },
    ];
    for (const identity of [...identities, { user: other }]) await deployment.register(identity);
    await deployment.publish({ topic, data: "before" });
    await deployment.grants("PUT", user, topic);
    await deployment.publish({ topic, data: "after" });
    for (const identity of identities) assert.deepEqual(await mailOf(identity), ["after"]);
    assert.deepEqual(await mailOf({ user: other }), []);
  });

  test("a grant outlasts the user's devices", async () => {
    const [user, topic] = [unique("user"), unique("order")];
    await deployment.register({ user });
    await deployment.grants("PUT", user, topic);
    await deployment.forget({ user });
    await deployment.subscriptions("PUT", { user, device: "new" }, unique("own"));
    await deployment.publish({ topic, data: "news" });
    assert.deepEqual(await mailOf({ user, device: "new" }), ["news"]);
  });

  test("the lists show grants apart, and only where there are any", async () => {
    const [user, own, topic] = ["user", "own", "order"].map(unique);
    await deployment.register({ user, topic: own });
    await deployment.grants("PUT", user, topic);
    assert.deepEqual(await listsOf({ user }), { topics: [own], granted: [topic] });
    const { topics, granted } = await deployment.device({ user });
    assert.deepEqual([topics, granted], [[own], [topic]]);
    const stream = await deployment.connect(websocket, { user });
    assert.deepEqual(await stream.command({ unsubscribe: own }), { event: "topics", topics: [], granted: [topic] });

    await deployment.grants("DELETE", user, topic);
    await stream.nextReply();
    assert.deepEqual(await listsOf({ user }), { topics: [] });
    assert.ok(!("granted" in (await deployment.device({ user }))));
  });

  test("a wider grant absorbs narrower ones, and each call can be repeated", async () => {
    const user = unique("user");
    for (const [method, topic, expected] of [
      ["GET", undefined, []],
      ["DELETE", "b", []],
      ["PUT", "b/1", ["b/1"]],
      ["PUT", "a", ["a", "b/1"]],
      ["PUT", "a", ["a", "b/1"]],
      ["PUT", "b", ["a", "b"]],
      ["PUT", "b/2", ["a", "b"]],
      ["DELETE", "b/2", ["a", "b"]],
      ["DELETE", "a", ["b"]],
      ["PUT", "a/1", ["a/1", "b"]],
      ["DELETE", "a", ["b"]],
      ["GET", undefined, ["b"]],
    ]) {
      assert.deepEqual(await deployment.grants(method, user, topic), expected, `${method} ${topic}`);
    }
  });

  test("a message comes once where a grant and a subscription overlap, and as either widens or ends", async () => {
    const [user, topic] = [unique("user"), unique("order")];
    await deployment.register({ user, topic: `${topic}/a` });
    const steps = [
      () => deployment.grants("PUT", user, `${topic}/a/b`),
      () => deployment.grants("PUT", user, topic),
      () => deployment.subscriptions("PUT", { user }, topic),
      () => deployment.subscriptions("DELETE", { user }, topic),
    ];
    for (const [data, step] of steps.entries()) {
      await step();
      await deployment.publish({ topic: `${topic}/a/b`, data });
    }
    assert.deepEqual(await mailOf({ user }), range(steps.length));
  });

  for (const isGranted of [true, false]) {
    test(`taking back a topic that was ${isGranted ? "" : "never "}granted removes own subscriptions and what was queued, with no gap`, async () => {
      const [user, topic, kept] = ["user", "order", "kept"].map(unique);
      const online = await deployment.connect(websocket, { user, device: "online", topic: [kept, `${topic}/a`] });
      await deployment.register({ user, device: "offline", topic: [kept, topic] });
      if (isGranted) await deployment.grants("PUT", user, topic);
      await deployment.publish([
        { topic: `${topic}/a`, data: "queued" },
        { topic: kept, data: "kept" },
      ]);
      await online.take(2);
      await deployment.grants("DELETE", user, topic);
      await deployment.publish({ topic: `${topic}/a`, data: "later" });
      assert.deepEqual(
        (await online.rest()).filter(({ id }) => id),
        [],
      );
      for (const device of ["online", "offline"]) {
        assert.deepEqual(await listsOf({ user, device }), { topics: [kept] });
        assert.deepEqual(await mailOf({ user, device }), ["kept"]);
      }
    });
  }

  test("what a wider subscription still covers stays queued", async () => {
    const [user, topic] = [unique("user"), unique("order")];
    await deployment.register({ user, device: "wide", topic });
    await deployment.register({ user, device: "bare" });
    await deployment.grants("PUT", user, `${topic}/a`);
    await deployment.publish({ topic: `${topic}/a`, data: "queued" });
    await deployment.grants("DELETE", user, `${topic}/a`);
    assert.deepEqual(await mailOf({ user, device: "wide" }), ["queued"]);
    assert.deepEqual(await mailOf({ user, device: "bare" }), []);
  });

  test("granting again brings back nothing from before", async () => {
    const [user, neighbour, topic] = ["user", "user", "order"].map(unique);
    await deployment.register({ user });
    await deployment.register({ user: neighbour, topic });
    for (const method of ["PUT", "DELETE", "PUT"]) {
      await deployment.grants(method, user, topic);
      await deployment.publish({ topic, data: method });
    }
    assert.deepEqual(await mailOf({ user }), ["PUT"]);
    assert.deepEqual(await mailOf({ user: neighbour }), ["PUT", "DELETE", "PUT"]);
  });

  test("grants made at the same time through any gateway all hold", async () => {
    const user = unique("user");
    const stream = await deployment.connect(websocket, { user });
    const topics = range(most)
      .map(() => unique("order"))
      .sort();
    await Promise.all(topics.map((topic) => deployment.grants("PUT", user, topic)));
    assert.deepEqual(await deployment.grants("GET", user), topics);
    await deployment.publish(topics.map((topic) => ({ topic, data: null })));
    assert.deepEqual(pluck(await stream.rest(), "topic"), topics);
  });

  test("--max-subscriptions bounds a user's grants, apart from a device's own", async () => {
    const user = unique("user");
    await deployment.register({ user, topic: range(most).map((i) => `own/${i}`) });
    for (const i of range(most)) await deployment.grants("PUT", user, `granted/${i}`);
    assert.equal(assertError(await deployment.tryGrants("PUT", user, "more"), 400).code, "too_many_subscriptions");
    assert.deepEqual(await deployment.grants("PUT", user, "granted"), ["granted"]);
  });

  test("a topic that is missing, malformed or a pattern is a 400", async () => {
    const user = unique("user");
    for (const method of ["PUT", "DELETE"])
      for (const topic of [undefined, "a//b"])
        assertError(await deployment.tryGrants(method, user, topic), 400, /topic/);
    for (const topic of ["sport/*", "sport/#", "sport/+/scores"])
      assertError(await deployment.tryGrants("PUT", user, topic), 400, /covers/);
    assert.deepEqual(await deployment.grants("GET", user), []);
  });

  test("a backend that names no device, for a user who has only others, is pointed to the user's route", async () => {
    const user = unique("user");
    await deployment.register({ user, device: "phone" });
    for (const method of ["PUT", "DELETE"]) {
      const answer = await deployment.trySubscriptions(method, { user }, "news");
      assert.equal(assertError(answer, 409, /\/ramen\/users\/.*\/topics/).code, "device_required");
    }
    assert.deepEqual(pluck((await deployment.devices(user)).devices, "device"), ["phone"]);
    assert.deepEqual(await deployment.subscriptions("GET", { user }), []);
    assert.deepEqual(await deployment.subscriptions("PUT", { user, device: "default" }, "a"), ["a"]);
    assert.deepEqual(await deployment.subscriptions("PUT", { user }, "b"), ["a", "b"]);
  });
});
