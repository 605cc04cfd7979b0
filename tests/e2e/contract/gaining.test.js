import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { outline } from "../support/outline.js";
import { consume, mailOf, retain } from "../support/retained.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { pluck, range, unique } from "../support/values.js";

overSetups("gaining a topic", [], (deployment) => {
  const connect = (query, transport = websocket) => deployment.connect(transport, { user: unique("user"), ...query });

  /** A new topic with a message retained at each of these paths below it, whose data is the path. */
  async function treeWith(...paths) {
    const root = unique("topic");
    await deployment.publish(paths.map((path) => ({ topic: `${root}/${path}`, retain: true, data: path })));
    return root;
  }

  /** Each gives a new user's stream, which has just come to hold the topic. */
  const waysToGain = {
    "topic=": (transport, topic) => connect({ topic }, transport),
    async subscribing(transport, topic) {
      const stream = await connect({}, transport);
      await stream.subscribe(topic);
      return stream;
    },
    async "a grant"(transport, topic) {
      const stream = await connect({}, transport);
      await deployment.grants("PUT", stream.identity.user, topic);
      return stream;
    },
  };

  for (const transport of allTransports) {
    for (const [way, gain] of Object.entries(waysToGain)) {
      test(`${transport.name}: ${way} brings what is retained at and below the topic, in order, and then the new`, async () => {
        const root = unique("topic");
        const topic = `${root}/a`;
        const wanted = [
          { topic: `${topic}/z`, type: "price", data: { won: 900 } },
          { topic, data_base64: "AP8=" },
          { topic: `${topic}/b/c`, data: null },
          { topic: `${topic}/z`, data: 4 },
        ];
        const others = [root, `${root}/ab`].map((each) => ({ topic: each, data: "elsewhere" }));
        const ids = await deployment.publish([...wanted, ...others].map((each) => ({ ...each, retain: true })));
        const stream = await gain(transport, topic);
        const id = await deployment.publish({ topic, data: "new" });
        assert.deepEqual(await stream.rest(), [
          ...wanted.map((message, index) => ({ seq: index + 1, id: ids[index], ...message })),
          { seq: 5, id, topic, data: "new" },
        ]);
      });
    }

    test(`${transport.name}: what is gained is resent until it is acknowledged, and a reconnect gains nothing`, async () => {
      const query = { user: unique("user"), topic: await treeWith("a", "b") };
      const sent = await (await connect(query, transport)).take(2);
      assert.deepEqual(await (await connect(query, transport)).rest(), sent);
      assert.deepEqual(await mailOf(deployment, { ...query, seq: 1 }, transport), ["b"]);
      assert.deepEqual(await mailOf(deployment, { ...query, seq: 2 }, transport), []);
    });
  }

  test("an offline device gains by PUT or by a grant, and so does a granted user's future device", async () => {
    const topic = await treeWith("a", "b");
    const [subscriber, grantee] = [unique("user"), unique("user")];
    for (const user of [subscriber, grantee]) await deployment.register({ user });
    await deployment.subscriptions("PUT", { user: subscriber }, topic);
    await deployment.grants("PUT", grantee, topic);
    await retain(deployment, topic, ["later"]);
    for (const user of [subscriber, grantee]) assert.equal((await deployment.device({ user })).pending, 3);
    for (const query of [{ user: subscriber }, { user: grantee }, { user: grantee, device: "future" }])
      assert.deepEqual(await mailOf(deployment, query), ["a", "b", "later"]);
  });

  test("what is gained keeps its priority, and goes ahead of newer messages of the same", async () => {
    const [user, topic] = [unique("user"), unique("topic")];
    const priorities = ["low", "medium", "high"];
    await deployment.publish(priorities.map((priority) => ({ topic, priority, retain: true, data: `old ${priority}` })));
    await deployment.subscriptions("PUT", { user }, topic);
    await deployment.publish(priorities.map((priority) => ({ user, priority, data: `new ${priority}` })));
    const expected = priorities.reverse().flatMap((priority) => [`old ${priority}`, `new ${priority}`]);
    assert.deepEqual(await mailOf(deployment, { user }), expected);
  });

  test("several topics at once come in the order of publishing", async () => {
    const root = await treeWith("b/1", "a/1", "c", "b/2", "a/2");
    assert.deepEqual(await mailOf(deployment, { topic: [`${root}/a`, `${root}/b`] }), ["b/1", "a/1", "b/2", "a/2"]);
  });

  test("widening brings only what was not covered, and narrowing brings nothing", async () => {
    const root = await treeWith("b", "c", "b/deep", "d");
    const stream = await connect({ topic: `${root}/b` });
    assert.deepEqual(await consume(stream), ["b", "b/deep"]);
    await stream.subscribe(root);
    assert.deepEqual(await consume(stream), ["c", "d"]);
    await stream.subscribe(`${root}/c`);
    assert.deepEqual(await consume(stream), []);
    assert.deepEqual(await mailOf(deployment, { ...stream.identity, topic: `${root}/b` }), []);
    assert.deepEqual(await mailOf(deployment, { ...stream.identity, topic: root }), ["c", "d"]);
  });

  test("an offline device that is widened has each message once", async () => {
    const [user, root] = [unique("user"), await treeWith("b", "c")];
    await deployment.subscriptions("PUT", { user }, `${root}/b`);
    await retain(deployment, `${root}/b`, ["b, live"]);
    await deployment.subscriptions("PUT", { user }, root);
    assert.deepEqual((await mailOf(deployment, { user })).sort(), ["b", "b, live", "c"]);
  });

  test("a grant and a subscription do not each bring the same", async () => {
    const root = await treeWith("own", "granted");
    const stream = await connect({ topic: `${root}/own` });
    assert.deepEqual(await consume(stream), ["own"]);
    await deployment.grants("PUT", stream.identity.user, root);
    await stream.nextReply();
    assert.deepEqual(await consume(stream), ["granted"]);
    await deployment.grants("PUT", stream.identity.user, root);
    await deployment.subscriptions("PUT", stream.identity, root);
    assert.deepEqual(await consume(stream), []);
  });

  test("a grant that is taken back takes what it brought, and a new one brings it again", async () => {
    const [user, topic] = [unique("user"), await treeWith("a")];
    await deployment.register({ user });
    for (const method of ["PUT", "DELETE"]) await deployment.grants(method, user, topic);
    assert.deepEqual(await mailOf(deployment, { user }), []);
    await deployment.grants("PUT", user, topic);
    assert.deepEqual(await mailOf(deployment, { user }), ["a"]);
  });

  test("the root gains nothing, and nor does a topic that it covered", async () => {
    const topic = await treeWith("a");
    const stream = await connect({ topic: "*" });
    assert.deepEqual(await stream.rest(), []);
    await retain(deployment, topic, ["live"]);
    assert.deepEqual(await consume(stream), ["live"]);
    assert.deepEqual(await mailOf(deployment, { ...stream.identity, topic }), []);
  });

  test("subscribing again gains again, but does not double what is in the mailbox", async () => {
    const topic = await treeWith("acked", "pending");
    const stream = await connect({ topic });
    await stream.take(2);
    await stream.ack(1);
    await stream.unsubscribe(topic);
    await stream.subscribe(topic);
    assert.deepEqual(outline(await stream.rest()), ["acked"]);
    assert.deepEqual((await mailOf(deployment, stream.identity)).sort(), ["acked", "pending"]);
  });

  test("those who join while several publish miss nothing and get nothing twice", async () => {
    const topic = unique("topic");
    const [rounds, batch] = [24, 5];
    const ways = [...Object.values(waysToGain), (transport) => connect({ topic, replay: "start" }, transport)];
    const joining = [];
    const publishers = range(3).map(async (publisher) => {
      const ids = [];
      for (const round of range(rounds)) {
        const transport = allTransports[round % allTransports.length];
        if (publisher === 0) joining.push(ways[round % ways.length](transport, topic));
        ids.push(...(await retain(deployment, `${topic}/${publisher}`, range(batch))));
      }
      return ids;
    });
    const published = await Promise.all(publishers);
    for (const stream of await Promise.all(joining)) {
      const events = await stream.rest();
      const from = (publisher) => events.filter((event) => event.topic === `${topic}/${publisher}`);
      assert.deepEqual(range(3).map((publisher) => pluck(from(publisher), "id")), published);
      assert.equal(events.length, 3 * rounds * batch);
    }
  });

  test("those who join while a value changes never see it go back, and end with the latest", async () => {
    const topic = unique("topic");
    const ways = Object.values(waysToGain);
    const joining = [];
    for (const value of range(30)) {
      if (value % 2 === 1) joining.push(ways[value % ways.length](websocket, topic));
      await retain(deployment, `${topic}/price`, [value], { dedup: "price" });
    }
    for (const stream of await Promise.all(joining)) {
      const values = outline(await stream.rest());
      assert.deepEqual(values, range(30).filter((value) => values.includes(value)));
      assert.equal(values.at(-1), 29);
    }
  });
});
