import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { assertError, expectStatus } from "../support/http.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { pluck, range, unique, uuidV7 } from "../support/values.js";

overSetups("publishing", [], (deployment) => {
  for (const transport of allTransports) {
    test(`${transport.name}: a message arrives with the id that its publisher was given`, async () => {
      const user = unique("user");
      const stream = await deployment.connect(transport, { user });
      const { id } = expectStatus(await deployment.tryPublish({ user, type: "trip.offer", data: { fare: 12 } }), 202);
      assert.match(id, uuidV7);
      assert.deepEqual(await stream.next(), { seq: 1, id, type: "trip.offer", data: { fare: 12 } });
    });

    test(`${transport.name}: data keeps its key order and every digit, less the white space`, async () => {
      const user = unique("user");
      const stream = await deployment.connect(transport, { user });
      await deployment.publish(`{"user":"${user}","data":
        { "z": 12.50, "a": [ 123456789012345678901234567890, 1E+400, -0.0 ],\r\n\t"s": " a\\u0041 \\n" }}`);
      const { text } = await stream.next();
      assert.ok(
        text.includes('"data":{"z":12.50,"a":[123456789012345678901234567890,1E+400,-0.0],"s":" a\\u0041 \\n"}'),
        text,
      );
    });

    test(`${transport.name}: any JSON value is a payload, and so are bytes`, async () => {
      const user = unique("user");
      const stream = await deployment.connect(transport, { user });
      const values = [null, false, 0, "", "안녕 🍜", [], {}, "line\n\ndata: forged"];
      const data_base64 = Buffer.from(range(256)).toString("base64");
      const ids = await deployment.publish([...values.map((data) => ({ user, data })), { user, data_base64 }]);
      assert.deepEqual(pluck(await stream.take(values.length), "data"), values);
      assert.deepEqual(await stream.next(), { seq: ids.length, id: ids.at(-1), data_base64 });
    });

    test(`${transport.name}: payloads arrive whole at each size where framing changes`, async () => {
      const user = unique("user");
      const stream = await deployment.connect(transport, { user });
      const sizes = [50, 65_460].flatMap((least) => range(24).map((more) => least + more));
      await deployment.publish(sizes.map((size) => ({ user, data: "x".repeat(size) })));
      assert.deepEqual(
        (await stream.take(sizes.length)).map(({ data }) => data.length),
        sizes,
      );
    });

    test(`${transport.name}: an array of 1,000 arrives in order`, async () => {
      const user = unique("user");
      const stream = await deployment.connect(transport, { user });
      const ids = await deployment.publish(range(1000).map((data) => ({ user, data })));
      assert.equal(new Set(ids).size, 1000);
      assert.deepEqual(
        await stream.take(1000),
        ids.map((id, data) => ({ seq: data + 1, id, data })),
      );
    });

    test(`${transport.name}: a receipt asks the client to acknowledge at once`, async () => {
      const user = unique("user");
      const stream = await deployment.connect(transport, { user });
      const id = await deployment.publish({ user, data: 1, receipt: true });
      assert.deepEqual(await stream.next(), { seq: 1, id, data: 1, ack: true });
    });
  }

  test("users reaches each one named, once", async () => {
    const users = range(8).map(() => unique("user"));
    const streams = await Promise.all(users.map((user) => deployment.connect(websocket, { user })));
    const id = await deployment.publish({ users: [...users.slice(1), users[1]], data: 1 });
    const received = await Promise.all(streams.map(async (stream) => pluck(await stream.rest(), "id")));
    assert.deepEqual(received, [[], ...range(7).map(() => [id])]);
  });

  test("null in an optional field is the same as leaving it out", async () => {
    const user = unique("user");
    const optional = [
      "users",
      "topic",
      "device",
      "app",
      "data_base64",
      "type",
      "priority",
      "ttl",
      "dedup",
      "idempotency_key",
      "receipt",
      "retain",
      "volatile",
    ];
    const id = await deployment.publish({
      user,
      data: 1,
      ...Object.fromEntries(optional.map((field) => [field, null])),
    });
    assert.deepEqual(await (await deployment.connect(websocket, { user })).next(), { seq: 1, id, data: 1 });
  });

  test("ttl is a number or text, from 1 s to 7 days", async () => {
    const ttls = [1, 1.5, 604_800, "30", "30s", "5m", "7d"];
    const ids = await deployment.publish(ttls.map((ttl) => ({ user: unique("user"), data: 1, ttl })));
    assert.equal(ids.length, ttls.length);
  });

  test("a body as people save it gives the same message as a clean one", async () => {
    const user = unique("사용자");
    const message = { user, type: "注文", data: { text: "Привет, ラーメン 🍜", list: [1, { a: null }] } };
    const indented = JSON.stringify(message, null, 2);
    const bodies = [
      JSON.stringify(message),
      `\uFEFF${JSON.stringify(message)}`,
      `${indented}\n`,
      `\uFEFF${indented.replaceAll("\n", "\r\n")}\r\n`,
      `\n\n${JSON.stringify(message, null, "\t")}  `,
    ];
    const stream = await deployment.connect(websocket, { user });
    for (const body of bodies) {
      const id = await deployment.publish(body);
      const received = await stream.next();
      assert.deepEqual([received.id, received.type], [id, message.type]);
      assert.ok(received.text.includes(`"data":${JSON.stringify(message.data)}`), received.text);
    }
  });

  test("the body is JSON whatever its Content-Type", async () => {
    for (const type of ["application/x-www-form-urlencoded", "text/plain", "application/json; charset=utf-8"]) {
      assert.match(await deployment.with({ "Content-Type": type }).publish({ user: unique("user"), data: 1 }), uuidV7);
    }
  });

  test("a bad field is a 400 that names it", async () => {
    const user = unique("user");
    const cases = [
      [{ data: 1 }, /user.*topic/],
      [{ user, topic: "a", data: 1 }, /user.*topic/],
      [{ user }, /data/],
      [{ user, data: 1, data_base64: "AA==" }, /data_base64/],
      [{ user, data_base64: "not base64!" }, /data_base64/],
      [{ user: "", data: 1 }, /user/],
      [{ user: 7, data: 1 }, /user/],
      [{ users: [], data: 1 }, /users/],
      [{ users: user, data: 1 }, /users/],
      [{ topic: "a", device: "phone", data: 1 }, /device/],
      [{ user, data: 1, type: 7 }, /type/],
      [{ user, data: 1, priority: "urgent" }, /priority/],
      ...[0, -1, 604_801, "soon", "169h", true].map((ttl) => [{ user, data: 1, ttl }, /ttl/]),
      [{ user, data: 1, dedup: true }, /dedup/],
      [{ user, data: 1, dedup: 7 }, /dedup/],
      [{ user, data: 1, receipt: "yes" }, /receipt/],
      [{ user, data: 1, prioirty: "high" }, /prioirty/],
      [`{"user":"${user}","data":1,"ttl":5,"ttl":6}`, /ttl/],
    ];
    for (const [body, field] of cases) assertError(await deployment.tryPublish(body), 400, field);
    assert.deepEqual(await deployment.devices(user), { waiting: 0, devices: [] });
  });

  test("the error for a long ttl gives the limit and its setting", async () => {
    const error = assertError(await deployment.tryPublish({ user: "alice", data: 1, ttl: 700_000 }), 400);
    assert.deepEqual(error, { code: "invalid_ttl", message: "ttl is 700000 s; the most is 604800 s (--max-ttl)" });
  });

  test("a body that is not a JSON message is a 400", async () => {
    const bodies = [
      "",
      "user=alice&data=1",
      '"text"',
      "[1]",
      '{"user":"alice","data":',
      '{"user":"alice","data":01}',
      '{"user":"alice","data":[1,]}',
      '{"user":"alice","data":1} and more',
      Buffer.from('{"user":"alice","data":"\xff"}', "latin1"),
    ];
    for (const body of bodies) assertError(await deployment.tryPublish(body), 400, /JSON|UTF-8/);
  });

  test("one bad message publishes nothing of its array", async () => {
    const user = unique("user");
    const stream = await deployment.connect(websocket, { user });
    assertError(
      await deployment.tryPublish([
        { user, data: 0 },
        { user, data: 1, ttl: 0 },
        { user, data: 2 },
      ]),
      400,
      /ttl/,
    );
    assert.deepEqual(await stream.rest(), []);
  });
});
