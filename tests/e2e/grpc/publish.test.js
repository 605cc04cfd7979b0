import assert from "node:assert/strict";
import { assertEnds, invoke, ramen } from "../support/grpc.js";
import { grpc } from "../support/grpc_stream.js";
import "../support/needs_grpc.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { sse } from "../support/transports.js";
import { KiB, pluck, range, unique, uuidV7 } from "../support/values.js";
import { until } from "../support/wait.js";
import { Watcher } from "../support/watcher.js";

const json = (text) => ({ data: Buffer.from(text), is_json: true });

overSetups("ramen.v1.Ramen/Publish", [], (deployment) => {
  const tryPublish = (...messages) => invoke(deployment, ramen.Publish, { messages });
  const publish = async (...messages) => (await tryPublish(...messages).answer()).ids;

  test("it reaches users and topics, with JSON as data and the rest as bytes", async () => {
    const [user, topic] = [unique("user"), unique("topic")];
    const stream = await deployment.connect(sse, { user, topic });
    const type = 'a "quoted"\ntype';
    const ids = await publish(
      { users: [user], type, receipt: true, ...json('{"fare": 12.50}') },
      { topic: `${topic}/a`, data: Buffer.from("[1, 2]") },
      { users: [user] },
    );
    for (const id of ids) assert.match(id, uuidV7);
    const received = await stream.take(3);
    assert.deepEqual(received, [
      { seq: 1, id: ids[0], type, ack: true, data: { fare: 12.5 } },
      { seq: 2, id: ids[1], topic: `${topic}/a`, data_base64: Buffer.from("[1, 2]").toString("base64") },
      { seq: 3, id: ids[2], data_base64: "" },
    ]);
    assert.match(received[0].text, /"data":\{"fare":12\.50\}/);
  });

  test("the largest payload passes whole from gRPC to gRPC", async () => {
    const user = unique("user");
    const stream = await deployment.connect(grpc, { user });
    const data = Buffer.alloc(256 * KiB, Buffer.from(range(256)));
    await publish({ users: [user], data });
    assert.equal((await stream.next()).data_base64, data.toString("base64"));
  });

  test("priority, dedup, TTL, device, app and idempotency keys act as over HTTP", async () => {
    const user = unique("user");
    const phone = { user, device: "phone", app: "rider" };
    await deployment.register(phone);
    const to = (n, fields) => ({ users: [user], ...json(`${n}`), ...fields });
    const [first] = await publish(to(1, { priority: "PRIORITY_LOW", idempotency_key: "once" }));
    assert.deepEqual(await publish(to(2, { idempotency_key: "once" })), [first]);
    await publish(
      to(3, { dedup: "key" }),
      to(4, { dedup: "key" }),
      to(5, { priority: "PRIORITY_MEDIUM", device: "phone", app: "rider" }),
      to(6, { device: "tablet" }),
      to(7, { app: "driver" }),
      to(8, { priority: "PRIORITY_HIGH" }),
    );
    const [brief] = await publish(to(9, { ttl_seconds: 1 }));
    await until("the expiry", async () => !pluck((await deployment.mailbox(phone)).pending, "id").includes(brief));
    assert.deepEqual(pluck(await (await deployment.connect(sse, phone)).rest(), "data"), [8, 4, 5, 1]);
  });

  test("once and fallback_after_seconds act as over HTTP", async () => {
    const user = unique("user");
    const watcher = await Watcher.on(deployment, "$events/unacked");
    const [phone, tablet] = await Promise.all(
      ["phone", "tablet"].map((device) => deployment.connect(grpc, { user, device })),
    );
    const [id] = await publish({
      users: [user],
      once: true,
      fallback_after_seconds: 1,
      ttl_seconds: 7200,
      ...json("7"),
    });
    assert.deepEqual((await watcher.next(user)).data, { message_id: id, type: null, user, data: 7 });
    for (const stream of [phone, tablet]) assert.deepEqual(await stream.next(), { seq: 1, id, ack: true, data: 7 });
    await phone.ack(1);
    assert.deepEqual(await tablet.next(), { seq: 2, event: "withdrawn", message_id: id });
  });

  test("one bad message refuses them all, and the status names the cause", async () => {
    const user = unique("user");
    const stream = await deployment.connect(sse, { user });
    const good = { users: [user], ...json("1") };
    for (const [bad, code, cause] of [
      [json("1"), "INVALID_ARGUMENT", /topic/],
      [{ ...good, topic: "news" }, "INVALID_ARGUMENT", /topic/],
      [{ topic: "$events/connected" }, "INVALID_ARGUMENT", /\$/],
      [{ ...good, ttl_seconds: 604_801 }, "INVALID_ARGUMENT", /ttl/],
      [{ topic: "news", once: true }, "INVALID_ARGUMENT", /once/],
      [{ ...good, fallback_after_seconds: 300 }, "INVALID_ARGUMENT", /fallback_after/],
      [{ ...good, priority: 9 }, "INVALID_ARGUMENT", /priority/],
      [{ ...good, ...json("") }, "INVALID_ARGUMENT", /is_json/],
      [{ ...good, ...json('1,"type":"other"') }, "INVALID_ARGUMENT", /is_json/],
      [{ users: [user], data: Buffer.alloc(256 * KiB + 1) }, "RESOURCE_EXHAUSTED", /262144/],
    ]) {
      const { name } = await assertEnds(tryPublish(good, bad), code, cause);
      assert.match(name, /^[a-z_]+$/);
    }
    assert.match((await tryPublish(...range(1001).map(() => good)).status()).message, /1000/);
    assert.deepEqual(await stream.rest(), []);
  });
});
