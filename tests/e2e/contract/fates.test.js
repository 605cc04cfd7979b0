import assert from "node:assert/strict";
import { untilState, untilStates, wrongPairs } from "../support/fates.js";
import { allTransports } from "../support/grpc_stream.js";
import { assertError } from "../support/http.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { isoTime, pluck, range, unique, unknownId } from "../support/values.js";
import { until, untilEqual } from "../support/wait.js";

const mailboxMessages = 64;

function timeOf(text) {
  assert.match(text, isoTime);
  return Date.parse(text);
}

function assertSince(text, earliest) {
  assert.ok(earliest - 1000 <= timeOf(text) && timeOf(text) <= Date.now() + 1000, `${text} is not within the test`);
}

/** Checks the times of a message that was published since `start`, and gives the other fields. */
function withoutTimes({ published_at, expires_at, known_since, ...fields }, start, ttlSeconds) {
  assertSince(published_at, start);
  assert.ok(Math.abs(timeOf(expires_at) - timeOf(published_at) - 1000 * ttlSeconds) < 1000, expires_at);
  assert.ok(timeOf(known_since) <= timeOf(published_at), `it is known only since ${known_since}`);
  return fields;
}

overSetups("a message's fate", ["--mailbox-messages", mailboxMessages], (deployment) => {
  async function offlineUser() {
    const user = unique("user");
    await deployment.register({ user });
    return user;
  }

  for (const transport of allTransports) {
    test(`${transport.name}: it is queued, then sent, then acked, as every gateway tells`, async () => {
      const user = await offlineUser();
      const start = Date.now();
      const id = await deployment.publish({ user, type: "offer", priority: "high", ttl: 90, data: 1 });
      async function assertFate(state, sent) {
        for (const client of deployment.clients) {
          await untilState(client, id, user, state);
          const { devices, ...fields } = withoutTimes(await client.fate(id, { user }), start, 90);
          assert.deepEqual(fields, { id, user, type: "offer", device: null, app: null, priority: "high", state });
          const ended_at = state === "acked" ? devices[0].ended_at : null;
          assert.deepEqual(devices, [{ device: "default", app: "default", state, sent, ended_at }]);
          if (state === "acked") assertSince(ended_at, start);
        }
      }
      await assertFate("queued", false);
      const stream = await deployment.connect(transport, { user });
      const { seq } = await stream.next();
      await assertFate("sent", true);
      await stream.ack(seq);
      await assertFate("acked", true);
    });
  }

  test("it lists the devices that the address matched, sorted, and the whole has the best of their states", async () => {
    const user = unique("김/철수 ?");
    for (const [device, app] of [
      ["tablet", "rider"],
      ["phone", "rider"],
      ["phone", "driver"],
    ])
      await deployment.register({ user, device, app });
    const [all, narrow] = await deployment.publish([
      { user, data: 1 },
      { user, device: "phone", app: "driver", data: 2 },
    ]);
    const summary = async (id) => {
      const { state, device, app, devices } = await deployment.fate(id, { user });
      return [state, device, app, ...devices.map((each) => `${each.device} ${each.app} ${each.state}`)];
    };
    assert.deepEqual(await summary(narrow), ["queued", "phone", "driver", "phone driver queued"]);
    const tablet = await deployment.connect(websocket, { user, device: "tablet", app: "rider" });
    await tablet.next();
    const expected = (state) => [
      state,
      null,
      null,
      "phone driver queued",
      "phone rider queued",
      `tablet rider ${state}`,
    ];
    await untilEqual("the fate", () => summary(all), expected("sent"));
    await tablet.ack(1);
    await untilEqual("the fate", () => summary(all), expected("acked"));
  });

  test("with no device it is waiting, and then ends with none", async () => {
    const user = unique("user");
    const ids = await deployment.publish([
      { user, data: "waiting" },
      { user, data: "expired", ttl: 1 },
      { user, data: "withdrawn" },
      { user, data: "replaced", dedup: "k" },
      { user, data: "waiting", dedup: "k" },
    ]);
    await deployment.withdraw(ids[2], { user });
    for (const [i, state] of ["waiting", "expired", "withdrawn", "replaced", "waiting"].entries()) {
      await untilState(deployment, ids[i], user, state);
      const { type, devices } = await deployment.fate(ids[i], { user });
      assert.deepEqual([type, devices], [null, []]);
    }
  });

  test("each ending is told for each device, with its time and whether it had been sent", async () => {
    const user = await offlineUser();
    const start = Date.now();
    const stream = await deployment.connect(websocket, { user, device: "online" });
    const [expired, replaced, withdrawn] = await deployment.publish([
      { user, type: "expired", data: 1, ttl: 2 },
      { user, type: "replaced", data: 2, dedup: "k" },
      { user, type: "withdrawn", data: 3 },
    ]);
    await stream.take(3);
    await deployment.publish({ user, data: 4, dedup: "k" });
    await deployment.withdraw(withdrawn, { user });
    for (const [state, id] of Object.entries({ replaced, withdrawn, expired })) {
      await untilStates(deployment, id, user, { default: state, online: state });
      const fate = await deployment.fate(id, { user });
      assert.deepEqual([fate.state, fate.type, pluck(fate.devices, "sent")], [state, state, [false, true]]);
      for (const { ended_at } of fate.devices) assertSince(ended_at, start);
    }
  });

  test("it is dropped at a device that is forgotten, and waits for another", async () => {
    const user = await offlineUser();
    const id = await deployment.publish({ user, data: 1 });
    await deployment.forget({ user });
    await untilStates(deployment, id, user, { default: "dropped" });
    assert.equal((await deployment.fate(id, { user })).state, "waiting");
  });

  test("withdrawing does not rewrite an ack", async () => {
    const user = await offlineUser();
    const stream = await deployment.connect(websocket, { user, device: "online" });
    const id = await deployment.publish({ user, data: 1 });
    await stream.ack((await stream.next()).seq);
    await deployment.withdraw(id, { user });
    await untilStates(deployment, id, user, { default: "withdrawn", online: "acked" });
    assert.equal((await deployment.fate(id, { user })).state, "acked");
  });

  test("a user's messages are listed newest first, pending or ended, in pages", async () => {
    const [user, topic] = [unique("user"), unique("topic")];
    await deployment.register({ user, topic });
    await deployment.publish([
      { topic, data: "a topic's" },
      { user: unique("user"), data: "another's" },
    ]);
    const ids = await deployment.publish(range(55).map((data) => ({ user, data, dedup: data % 2 === 0 && "k" })));
    const newestFirst = [...ids].reverse();

    const first = await deployment.fates({ user });
    assert.deepEqual(pluck(first.messages, "id"), newestFirst.slice(0, 50));
    for (const message of first.messages.slice(0, 3)) {
      const single = await deployment.fate(message.id, { user });
      assert.deepEqual({ ...message, known_since: single.known_since }, single);
      assert.equal(message.known_since, undefined);
    }
    assert.deepEqual(pluck(first.messages.slice(0, 3), "state"), ["queued", "queued", "replaced"]);

    const pages = [];
    for (let before; before !== null;) {
      const { messages, next } = await deployment.fates({ user, limit: 20, before });
      pages.push(pluck(messages, "id"));
      before = next;
    }
    assert.deepEqual(
      pages,
      [0, 20, 40].map((from) => newestFirst.slice(from, from + 20)),
    );
    assert.equal((await deployment.fates({ user, limit: 1000 })).next, null);
  });

  test("a user who has had nothing has an empty list", async () => {
    const { known_since, ...fields } = await deployment.fates({ user: unique("user") });
    assert.deepEqual(fields, { messages: [], next: null });
    assert.ok(timeOf(known_since) <= Date.now());
  });

  test("a topic's message tells whether it had a subscriber, is kept and was withdrawn", async () => {
    const [root, unheard] = [unique("topic"), unique("topic")];
    const topic = `${root}/a`;
    await deployment.register({ user: unique("user"), topic: root });
    const start = Date.now();
    const [id, lost, brief] = await deployment.publish([
      { topic, type: "score", priority: "low", ttl: 90, data: 1 },
      { topic: unheard, data: 2 },
      { topic, ttl: 1, data: 3 },
    ]);
    const fixed = { id, topic, type: "score", priority: "low", had_subscriber: true };
    const read = async () => withoutTimes(await deployment.fate(id, { topic }), start, 90);
    assert.deepEqual(await read(), { ...fixed, kept: true, withdrawn: false });
    await deployment.withdraw(id, { topic });
    assert.deepEqual(await read(), { ...fixed, kept: false, withdrawn: true });

    const { kept, had_subscriber } = await deployment.fate(lost, { topic: unheard });
    assert.deepEqual([kept, had_subscriber], [false, false]);
    await until("the expiry", async () => !(await deployment.fate(brief, { topic })).kept);
    assert.equal((await deployment.fate(brief, { topic })).had_subscriber, true);
  });

  test("an id that is unknown, malformed or another recipient's is a 404", async () => {
    const [user, topic] = [unique("user"), unique("topic")];
    await deployment.register({ user, topic });
    const [own, shared] = await deployment.publish([
      { user, data: 1 },
      { topic: `${topic}/a`, data: 2 },
    ]);
    for (const [id, to] of wrongPairs({ user, topic, own, shared })) {
      const { code } = assertError(await deployment.tryFate(id, to), 404, /message/);
      assert.equal(code, "unknown_message", JSON.stringify(to));
    }
  });

  test("a bad query is a 400 that names the parameter", async () => {
    const user = "alice";
    for (const path of ["/ramen/messages", `/ramen/messages/${unknownId}`]) {
      for (const query of [{}, { user, topic: "news" }])
        assert.equal(assertError(await deployment.get(path, query), 400, /user/).code, "invalid_recipient");
    }
    for (const limit of [0, "many"])
      assertError(await deployment.get("/ramen/messages", { user, limit }), 400, /limit/);
    assertError(await deployment.get("/ramen/messages", { user, before: "7" }), 400, /before/);
  });

  // This is last, since it makes `known_since` move.
  test("thousands of replacements push out neither a loss nor an ack, and known_since owns up to the rest", async () => {
    const user = unique("user");
    const stream = await deployment.connect(websocket, { user });
    const acked = await deployment.publish({ user, data: "acked" });
    await stream.ack((await stream.next()).seq);
    await stream.disconnect();
    const [expired, dropped] = await deployment.publish([
      { user, priority: "high", ttl: 1, data: "expired" },
      ...range(2 * mailboxMessages).map((data) => ({ user, data })),
    ]);
    const endings = Object.entries({ acked, expired, dropped });
    for (const [state, id] of endings) await untilStates(deployment, id, user, { default: state });

    const start = Date.now();
    const ids = [];
    while (ids.length < 6000)
      ids.push(...(await deployment.publish(range(1000).map((data) => ({ user, data, dedup: "eta" })))));
    await untilState(deployment, ids.at(-2), user, "replaced");
    for (const [state, id] of endings) assert.equal((await deployment.fate(id, { user })).state, state);
    const { known_since } = await deployment.fates({ user });
    const isForgotten = (await deployment.tryFate(ids[0], { user })).status === 404;
    assert.ok(!isForgotten || timeOf(known_since) >= start, `one is forgotten, yet all is known since ${known_since}`);
  });
});
