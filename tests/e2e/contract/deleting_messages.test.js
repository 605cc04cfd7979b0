import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { assertError } from "../support/http.js";
import { asFrames, deleteMessage, deletionOf, postAll, tryDeleteMessage } from "../support/rooms.js";
import { test } from "../support/scope.js";
import { overKeyedSetups } from "../support/setups.js";
import { bearer, makeToken } from "../support/tokens.js";
import { websocket } from "../support/transports.js";
import { range, unique, unknownId } from "../support/values.js";

overKeyedSetups("deleting a chat message", [], (deployment, backend) => {
  const as = (sub, topics = ["chat"], claims) => deployment.with(bearer(makeToken({ sub, topics, ...claims })));

  test("its author or a backend may, also again, and no other user", async () => {
    const room = unique("room");
    const author = as("john", ["chat"], { name: "mary" });
    const own = await author.post(room, undefined, "own");
    const [other, kept] = await postAll(backend, room, range(2));
    assertError(await tryDeleteMessage(deployment, room, own), 401);
    assert.equal(assertError(await tryDeleteMessage(as("mary"), room, own), 403).code, "not_author");
    assertError(await tryDeleteMessage(as("mary"), room, own, { user: "john" }), 403);
    assertError(await tryDeleteMessage(as("john", ["chat/elsewhere"]), room, own), 403, /topic/);
    assert.deepEqual(await backend.history(room), [own, other, kept]);

    for (const client of [author, author, backend]) await deleteMessage(client, room, own);
    for (const client of [backend, backend]) await deleteMessage(client, room, other, { user: "mary" });
    for (const client of deployment.clients)
      assert.deepEqual(await client.with(author.options.headers).history(room), [kept]);
  });

  test("an id that the room does not have is a 404, and one that is malformed deletes nothing", async () => {
    const [room, other] = [unique("room"), unique("room")];
    const [here, elsewhere] = [await backend.post(room, "john", "here"), await backend.post(other, "john", "there")];
    for (const [name, message] of [
      [room, { message_id: unknownId }],
      [room, elsewhere],
      [unique("room"), here],
    ]) {
      assert.equal(assertError(await tryDeleteMessage(backend, name, message), 404).code, "unknown_message");
    }
    const { status } = await tryDeleteMessage(backend, room, { message_id: "start" });
    assert.ok([400, 404].includes(status), `the status is ${status}`);
    assert.deepEqual([await backend.history(room), await backend.history(other)], [[here], [elsewhere]]);
  });

  test("many deletions of one message at once all succeed, and sockets are told once", async () => {
    const room = unique("room");
    const [doomed, kept] = await postAll(backend, room, range(2));
    const member = await backend.join(room, { events: 1 });
    await Promise.all(range(8).map(() => deleteMessage(backend, room, doomed)));
    const last = await backend.post(room, "john", "the last");
    assert.deepEqual(await member.framesBefore(last), [deletionOf(doomed)]);
    assert.deepEqual(await backend.history(room), [kept, last]);
  });

  test("a repeat of its post gives it back with no text, and posts nothing", async () => {
    const [user, room] = [unique("user"), unique("room")];
    const post = () => backend.post(room, "john", "a secret", { idempotency_key: "k" });
    const message = await post();
    await deleteMessage(backend, room, message);
    const [member, device] = [
      await backend.join(room),
      await backend.connect(websocket, { user, topic: `chat/${room}` }),
    ];
    for (const { message_id, content, deleted } of [await post(), await post()])
      assert.deepEqual(
        { message_id, content, deleted },
        { message_id: message.message_id, content: "", deleted: true },
      );
    assert.deepEqual(await device.rest(), []);
    assert.deepEqual(await backend.history(room), []);
    assert.deepEqual(await member.framesBefore(await backend.post(room, "john", "the last")), []);
  });

  for (const transport of allTransports) {
    test(`${transport.name}: it leaves the mailboxes of offline devices, which hear of the deletion`, async () => {
      const [user, room] = [unique("user"), unique("room")];
      const topic = `chat/${room}`;
      const devices = { exact: topic, wide: "chat", root: "*" };
      for (const [device, held] of Object.entries(devices)) await backend.register({ user, device, topic: held });
      const [before, doomed, after] = await postAll(backend, room, range(3));
      await deleteMessage(backend, room, doomed);
      for (const device of Object.keys(devices)) {
        const events = await (await backend.connect(transport, { user, device })).rest();
        assert.deepEqual(asFrames(events), [{ message: before }, { message: after }, deletionOf(doomed)], device);
        assert.equal(events[2].topic, topic);
      }
    });

    test(`${transport.name}: it is withdrawn from a device that was sent it and has not acknowledged`, async () => {
      const [user, room] = [unique("user"), unique("room")];
      const connect = (device) => backend.connect(transport, { user, device, topic: `chat/${room}` });
      const [acked, sent, away] = [await connect("acked"), await connect("sent"), await connect("away")];
      const message = await backend.post(room, "john", "doomed");
      const [{ id, seq }] = await Promise.all([acked, sent, away].map((stream) => stream.next()));
      await acked.ack(seq);
      await away.disconnect();
      await deleteMessage(backend, room, message);

      assert.deepEqual(asFrames(await acked.rest()), [deletionOf(message)]);
      for (const stream of [sent, await connect("away")])
        assert.deepEqual(asFrames(await stream.rest()), [{ withdrawn: id }, deletionOf(message)]);
    });
  }
});
