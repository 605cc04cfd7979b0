import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { assertError } from "../support/http.js";
import { outline } from "../support/outline.js";
import { acceptedId, assertRefused, calls } from "../support/publishers.js";
import { openRaw } from "../support/raw.js";
import { mailOf } from "../support/retained.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { sse, websocket } from "../support/transports.js";
import { KiB, pluck, range, unique, uuidV7 } from "../support/values.js";

overSetups("volatile messages", [], (deployment) => {
  const send = (...messages) => deployment.publish(messages.map((message) => ({ volatile: true, ...message })));

  for (const transport of allTransports) {
    test(`${transport.name}: one reaches a topic or a user from any gateway, has no number and uses none`, async () => {
      const [user, topic] = [unique("user"), unique("topic")];
      const stream = await deployment.connect(transport, { user, topic });
      for (const client of deployment.clients) {
        for (const fields of [{ topic: `${topic}/a`, type: "cursor", data: { x: 1 } }, { data_base64: "AP8=" }]) {
          const id = await client.publish({ ...(!fields.topic && { user }), ...fields, volatile: true });
          assert.match(id, uuidV7);
          assert.deepEqual(await stream.next(), { id, ...fields, volatile: true });
        }
      }
      const id = await deployment.publish({ user, data: "stored" });
      assert.deepEqual(await stream.next(), { seq: 1, id, data: "stored" });
    });

    test(`${transport.name}: a reader gets a burst in order, and none of it again`, async () => {
      const [user, topic] = [unique("user"), unique("topic")];
      const stream = await deployment.connect(transport, { user, topic });
      const ids = await send(...range(200).map((data) => ({ topic, data })));
      assert.deepEqual(pluck(await stream.take(200), "id"), ids);
      assert.equal((await deployment.device({ user })).pending, 0);
      assert.deepEqual(await mailOf(deployment, { user }, transport), []);
    });
  }

  test("over SSE it has no id line, which would move an EventSource's cursor", async () => {
    const user = unique("user");
    const raw = await openRaw(deployment.url(), sse.rawRequest({ user }));
    await raw.through(/retry: \d+\n/);
    await send({ user, data: "passing" });
    assert.doesNotMatch(await raw.through(/^data: .*"passing".*\n(.+\n)*\n/m), /^id:/m);
  });

  test("it reaches each of users once, and just the devices that device and app name", async () => {
    const [user, other] = [unique("user"), unique("user")];
    const cases = [
      [{ user, device: "phone", app: "rider" }, ["all", "phones", "riders", "both"]],
      [{ user, device: "phone", app: "driver" }, ["all", "phones"]],
      [{ user, device: "tablet", app: "rider" }, ["all", "riders"]],
      [{ user: other, device: "phone", app: "rider" }, ["all"]],
    ];
    const streams = await Promise.all(cases.map(([query]) => deployment.connect(websocket, query)));
    await send(
      { users: [user, other, user], data: "all" },
      { user, device: "phone", data: "phones" },
      { user, app: "rider", data: "riders" },
      { user, device: "phone", app: "rider", data: "both" },
      { users: [user, other], data: "last" },
    );
    for (const [index, [, expected]] of cases.entries())
      assert.deepEqual(outline(await streams[index].take(expected.length + 1)), [...expected, "last"]);
  });

  test("on a topic it reaches those at and above, by subscription or grant, once each", async () => {
    const root = unique("topic");
    const topic = `${root}/a`;
    const [granted, both] = [unique("user"), unique("user")];
    for (const user of [granted, both]) await deployment.grants("PUT", user, root);
    const connect = (query) => deployment.connect(websocket, { user: unique("user"), ...query });
    const covering = await Promise.all(
      [{ topic }, { topic: root }, { topic: "*" }, { user: granted }, { user: both, topic }].map(connect),
    );
    const below = await connect({ topic: `${topic}/below` });
    await send({ topic, data: "first" });
    await send({ topic: `${topic}/below`, data: "last" });
    for (const stream of covering) assert.deepEqual(outline(await stream.take(2)), ["first", "last"]);
    assert.equal((await below.next()).data, "last");
  });

  test("it follows a change of subscriptions at once", async () => {
    const [held, topic] = [unique("topic"), unique("topic")];
    const stream = await deployment.connect(websocket, { user: unique("user"), topic: held });
    for (const round of range(4)) {
      await stream.subscribe(topic);
      await send({ topic, data: round });
      assert.equal((await stream.next()).data, round);
      await stream.unsubscribe(topic);
      await send({ topic, data: "outside" }, { topic: held, data: "held" });
      assert.equal((await stream.next()).data, "held");
    }
  });

  test("nothing is kept for an offline or a future device, and there is no gap and no fate", async () => {
    const [user, topic] = [unique("user"), unique("topic")];
    await deployment.register({ user, topic });
    const [own, shared] = await send({ user, data: 1 }, { topic, data: 2 });
    const { waiting, devices } = await deployment.devices(user);
    assert.deepEqual([waiting, pluck(devices, "pending")], [0, [0]]);
    for (const [id, to] of [[own, { user }], [shared, { topic }]]) {
      assertError(await deployment.tryFate(id, to), 404);
      assertError(await deployment.tryWithdraw(id, to), 404);
    }
    assert.deepEqual(await deployment.retained(topic), { messages: [] });
    for (const device of ["default", "future"]) {
      const stream = await deployment.connect(websocket, { user, device, topic });
      await send({ user, device, data: "live" });
      assert.deepEqual(outline([await stream.next()]), ["live"]);
    }
  });

  test("ttl, priority and dedup are accepted, and it replaces nothing", async () => {
    const user = unique("user");
    const stream = await deployment.connect(websocket, { user });
    await deployment.publish({ user, dedup: "key", data: "stored" });
    await stream.next();
    await send(...["low", "high"].map((priority) => ({ user, priority, dedup: "key", ttl: 60, data: priority })));
    assert.deepEqual(outline(await stream.take(2)), ["low", "high"]);
    assert.deepEqual(await mailOf(deployment, { user }), ["stored"]);
  });

  test("an array may mix it with stored messages, and a refused one sends none", async () => {
    const user = unique("user");
    const stream = await deployment.connect(websocket, { user });
    assertError(await deployment.tryPublish([{ user, volatile: true, data: "refused" }, { user }]), 400, /data/);
    const ids = await send({ user, data: 0 }, { user, volatile: false, data: 1 }, { user, volatile: null, data: 2 });
    assert.deepEqual((await stream.take(3)).sort((a, b) => a.data - b.data), [
      { id: ids[0], volatile: true, data: 0 },
      { seq: 1, id: ids[1], data: 1 },
      { seq: 2, id: ids[2], data: 2 },
    ]);
  });

  for (const way of calls) {
    test(`${way.name}: a field that needs it stored is refused, and both are named`, async () => {
      const [user, topic] = [unique("user"), unique("topic")];
      const stream = await deployment.connect(websocket, { user, topic });
      const publish = way.open(deployment);
      const fields = { retain: true, receipt: true, once: true, fallback_after: 5, idempotency_key: "k" };
      for (const [field, value] of Object.entries(fields)) {
        const to = field === "retain" ? { topic } : { user };
        const outcome = await publish({ ...to, volatile: true, [field]: value, data: "refused" });
        for (const name of ["volatile", field]) assertRefused(outcome, "invalid_volatile", new RegExp(name));
      }
      const id = acceptedId(await publish({ topic, volatile: true, retain: false, receipt: false, data: 1 }));
      assert.deepEqual(await stream.next(), { id, topic, volatile: true, data: 1 });
    });
  }

  test("a large one for many users reaches them all", async () => {
    const users = range(40).map(() => unique("user"));
    const streams = await Promise.all(users.map((user) => deployment.connect(websocket, { user })));
    const [id] = await send({ users, data: "x".repeat(200 * KiB) });
    for (const stream of streams) assert.equal((await stream.next()).id, id);
  });

  test("volatile is true or false", async () => {
    const answer = await deployment.tryPublish({ user: "nobody", volatile: "yes", data: 1 });
    assert.equal(assertError(answer, 400, /volatile/).code, "invalid_volatile");
  });
});
