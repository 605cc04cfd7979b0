import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { assertError } from "../support/http.js";
import { outline } from "../support/outline.js";
import { acceptedId, assertRefused, duplexTransports, holderOf, overHttp, ways } from "../support/publishers.js";
import { mailOf, retainedData } from "../support/retained.js";
import { test } from "../support/scope.js";
import { overKeyedSetups } from "../support/setups.js";
import { makeToken } from "../support/tokens.js";
import { websocket } from "../support/transports.js";
import { pluck, range, unique } from "../support/values.js";
import { until } from "../support/wait.js";

overKeyedSetups("clients publishing", [], (deployment, backend) => {
  const listen = (topic, transport = websocket) => backend.connect(transport, { user: unique("user"), topic });
  const writerOf = (topic, user = unique("user")) => holderOf(deployment, user, { publish: [topic] });

  for (const way of ways) {
    test(`${way.name}: a message at or below the claim reaches every transport, from the token's user`, async () => {
      const [from, topic] = [unique('"앨리스"\\'), unique("topic")];
      const streams = await Promise.all(allTransports.map((transport) => listen(topic, transport)));
      const publish = await way.open(writerOf(topic, from).with({ "x-username": "someone-else" }));
      for (const [message, number] of [
        [{ topic, type: "move", data: { from: "e2" } }, { seq: 1 }],
        [{ topic: `${topic}/a`, data_base64: "AP8=" }, { seq: 2 }],
        [{ topic, volatile: true, data: 3 }, {}],
      ]) {
        const id = acceptedId(await publish(message));
        for (const stream of streams) assert.deepEqual(await stream.next(), { ...number, id, from, ...message });
      }
    });

    test(`${way.name}: nothing but the publish claim allows it, and never to users or in chat`, async () => {
      const [user, root] = [unique("user"), unique("topic")];
      const stream = await backend.connect(websocket, { user, topic: [root, "chat"] });
      await backend.grants("PUT", user, `${root}/granted`);
      const topics = (...names) => names.map((topic) => ({ topic }));
      for (const [claims, recipients] of [
        [{ topics: ["*"] }, topics(root, `${root}/granted`)],
        [{ topics: ["*"], publish: [`${root}/a`] }, topics(root, `${root}/ab`, `${root}/A`, `${root}/granted`)],
        [{ publish: ["*", "chat"] }, [{ user }, { users: [user] }, ...topics("chat", "chat/room", "chat/room/a")]],
      ]) {
        const publish = await way.open(holderOf(deployment, user, claims));
        for (const to of recipients) assertRefused(await publish({ ...to, data: 1 }), "publish_forbidden");
      }
      assert.deepEqual(await stream.rest(), []);
    });

    test(`${way.name}: high, a receipt and a TTL over 30 minutes are refused by name`, async () => {
      const topic = unique("topic");
      const stream = await listen(topic);
      const publish = await way.open(writerOf(topic));
      for (const [field, value] of Object.entries({ priority: "HIGH", receipt: true, ttl: 1801 }))
        assertRefused(await publish({ topic, [field]: value, data: field }), "field_forbidden", new RegExp(field));
      acceptedId(await publish({ topic, priority: "low", receipt: false, ttl: 1800, data: "allowed" }));
      assert.deepEqual(outline(await stream.rest()), ["allowed"]);
    });

    test(`${way.name}: a dedup key replaces only the user's own message, on the topic and in mailboxes`, async () => {
      const [user, alice, bob, topic] = ["user", "alice", "bob", "topic"].map(unique);
      await backend.register({ user, topic });
      const message = { topic, retain: true, dedup: "key" };
      await backend.publish({ ...message, data: "backend's" });
      await writerOf(topic, alice).publish({ ...message, data: "replaced" });
      for (const [name, data] of [[bob, "bob's"], [alice, "alice's"]])
        acceptedId(await (await way.open(writerOf(topic, name)))({ ...message, data }));
      const expected = ["backend's", "bob's", "alice's"];
      assert.deepEqual(await retainedData(backend, topic), expected);
      for (const query of [{ user }, { topic }]) assert.deepEqual(await mailOf(backend, query), expected);
    });

    test(`${way.name}: an idempotency key is the user's own, and cannot keep another's message back`, async () => {
      const [alice, topic] = [unique("alice"), unique("topic")];
      const stream = await listen(topic);
      const message = { topic, idempotency_key: "k" };
      const id = acceptedId(await (await way.open(writerOf(topic, alice)))({ ...message, data: "alice's" }));
      await backend.publish({ ...message, data: "backend's" });
      acceptedId(await (await way.open(writerOf(topic)))({ ...message, data: "bob's" }));
      assert.equal(await writerOf(topic, alice).publish({ ...message, data: "a repeat" }), id);
      assert.deepEqual(outline(await stream.rest()), ["alice's", "backend's", "bob's"]);
    });
  }

  test("no choice of name and key reaches another's message", async () => {
    const topic = unique("topic");
    const sent = [];
    for (const mark of ["", ":", "/", " "]) {
      const user = unique("user");
      for (const [client, key] of [
        [backend, `${user}${mark}a${mark}b`],
        [writerOf(topic, user), `a${mark}b`],
        [writerOf(topic, `${user}${mark}a`), "b"],
      ]) {
        await client.publish({ topic, retain: true, dedup: key, idempotency_key: key, data: sent.length });
        sent.push(sent.length);
      }
    }
    assert.deepEqual(await retainedData(backend, topic), sent);
  });

  test("no one can give from, a backend's message has none, and a device that gains a client's sees it", async () => {
    const [user, topic] = [unique("user"), unique("topic")];
    const forged = { topic, retain: true, from: "admin", data: 0 };
    for (const client of [writerOf(topic, user), backend])
      assert.equal(assertError(await client.tryPublish(forged), 400, /from/).code, "unknown_field");
    assertRefused(await (await writerOf(topic, user).connect(websocket, {})).publish(forged), "unknown_field", /from/);
    for (const client of [writerOf(topic, user), backend]) await client.publish({ topic, retain: true, data: 1 });
    assert.deepEqual(pluck(await (await listen(topic)).rest(), "from"), [user, undefined]);
  });

  test("an array is published whole and in order, or with a 403 not at all", async () => {
    const topic = unique("topic");
    const stream = await listen(topic);
    const writer = writerOf(topic);
    for (const [bad, code] of [
      [{ topic: "elsewhere" }, "publish_forbidden"],
      [{ topic, priority: "high" }, "field_forbidden"],
    ]) {
      const answer = await writer.tryPublish([{ topic, data: "refused" }, { ...bad, data: 1 }]);
      assert.equal(assertError(answer, 403).code, code);
    }
    const ids = await writer.publish(range(5).map((data) => ({ topic, data })));
    assert.deepEqual(pluck(await stream.rest(), "id"), ids);
  });

  test("the claim has the forms of topics, allows no reading, and does not open the gateway's own topics", async () => {
    const topic = unique("topic");
    for (const publish of [`other ${topic}`, ["*"]])
      await holderOf(deployment, unique("user"), { publish }).publish({ topic: [topic, "a"], data: 1 });
    assertError(await writerOf(topic).trySubscriptions("PUT", {}, topic), 403, /topic/);
    assertError(await writerOf("$events").tryPublish({ topic: "$events/acked", data: 1 }), 400, /topic/);
    assertError(await writerOf("*").tryPublish({ topic: ["chat", "room"], data: 1 }), 403, /chat/);
  });

  test("a malformed claim allows no publishing, and leaves the token good for the rest", async () => {
    const topic = unique("topic");
    for (const publish of [true, 7, { [topic]: true }, [topic, 5], [topic, "a//b"]]) {
      const holder = holderOf(deployment, unique("user"), { publish, topics: [topic] });
      assert.deepEqual(await holder.subscriptions("PUT", {}, topic), [topic]);
      assert.equal(assertError(await holder.tryPublish({ topic, data: 1 }), 403).code, "publish_forbidden");
    }
  });

  test("a revoked token cannot publish", async () => {
    const [user, topic] = [unique("user"), unique("topic")];
    const message = { topic, data: 1 };
    await backend.revoke(user);
    const refusals = () =>
      Promise.all(deployment.clients.map((client) => overHttp.open(holderOf(client, user, { publish: [topic] }))(message)));
    await until("every gateway to refuse it", async () => (await refusals()).every(({ code }) => code === "token_revoked"));
  });

  for (const transport of duplexTransports) {
    test(`${transport.name}: frames sent without waiting are each answered, and published in order`, async () => {
      const [user, topic] = [unique("user"), unique("topic")];
      const stream = await holderOf(deployment, user, { topics: [topic], publish: [topic] }).connect(transport, { topic });
      const isAllowed = (ref) => ref % 10 !== 0;
      const refs = range(40).map((index) => index + 1);
      for (const ref of refs) stream.sendPublish({ topic: isAllowed(ref) ? topic : "elsewhere", data: ref }, ref);
      const answers = [];
      while (answers.length < refs.length) answers.push(await stream.nextReply());
      answers.sort((a, b) => a.ref - b.ref);
      assert.deepEqual(
        answers.map(({ event, ref }) => [event, ref]),
        refs.map((ref) => [isAllowed(ref) ? "published" : "error", ref]),
      );
      assert.deepEqual(pluck(await stream.take(36), "id"), pluck(answers, "id").filter(Boolean));
    });

    test(`${transport.name}: a renewed token's claim takes the place of the old one's`, async () => {
      const [sub, old, topic] = ["user", "old", "topic"].map(unique);
      const stream = await writerOf(old, sub).connect(transport, {});
      assert.equal((await stream.renew(makeToken({ sub, publish: [topic] }))).event, "token");
      assertRefused(await stream.publish({ topic: old, data: 1 }), "publish_forbidden");
      acceptedId(await stream.publish({ topic, data: 1 }));
    });
  }
});
