import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { assertError } from "../support/http.js";
import {
  asFrames,
  deleteRoom,
  markRead,
  postAll,
  roomsOf,
  tryDeleteMessage,
  tryDeleteRoom,
  tryMarkRead,
} from "../support/rooms.js";
import { test } from "../support/scope.js";
import { overKeyedSetups } from "../support/setups.js";
import { bearer, makeToken } from "../support/tokens.js";
import { websocket } from "../support/transports.js";
import { pluck, range, unique } from "../support/values.js";
import { untilEqual } from "../support/wait.js";
import { refusalOf } from "../support/websocket.js";

overKeyedSetups("deleting a room", ["--max-user-rooms", 2], (deployment, backend) => {
  const as = (sub) => deployment.with(bearer(makeToken({ sub, topics: ["chat"] })));

  test("only a backend may, and the answer says whether there was such a room", async () => {
    const room = unique("room");
    assert.equal(await deleteRoom(backend, room), false);
    const opener = as(unique("user"));
    const [message, neighbour] = [
      await opener.post(room, undefined, "hello"),
      await backend.post(`${room}x`, "john", "hello"),
    ];
    assertError(await tryDeleteRoom(deployment, room), 401);
    assertError(await tryDeleteRoom(opener, room), 403);
    assertError(await tryDeleteRoom(backend, "a/b"), 400, /chat_id|room/);
    assert.deepEqual(await backend.history(room), [message]);

    assert.deepEqual([await deleteRoom(backend, room), await deleteRoom(backend, room)], [true, false]);
    assert.deepEqual([await backend.history(room), await backend.history(`${room}x`)], [[], [neighbour]]);
  });

  test("its ids are gone, also once a room of that name has as many messages again", async () => {
    const room = unique("room");
    const [old] = await postAll(backend, room, range(2));
    await deleteRoom(backend, room);
    for (const count of [0, 3]) {
      const messages = await postAll(backend, room, range(count));
      for (const query of [{}, { after: "start" }]) assert.deepEqual(await backend.history(room, query), messages);
      for (const cursor of ["before", "after"])
        assertError(await backend.tryHistory(room, { [cursor]: old.message_id }), 410);
      assertError(await refusalOf(backend.join(room, { after: old.message_id })), 410);
      assertError(await tryMarkRead(backend, room, old, { user: "mary" }), 410);
      assertError(await tryDeleteMessage(backend, room, old), 404);
    }
  });

  test("sockets stay open, and get and make later posts, through one deletion after another", async () => {
    const room = unique("room");
    const join = (query) =>
      Promise.all(deployment.clients.map((each) => each.with(backend.options.headers).join(room, query)));
    const [plain, watchers] = [await join({ user: "mary" }), await join({ events: 1 })];
    for (const count of [3, 1, 2]) {
      for (const content of range(count)) plain.at(-1).send({ content: `${content}` });
      const messages = await plain[0].messages(count);
      assert.deepEqual(await backend.history(room), messages);
      for (const member of plain.slice(1)) assert.deepEqual(await member.messages(count), messages);
      for (const member of watchers)
        for (const message of messages) assert.deepEqual(await member.nextOfRoom(), { message });
      await deleteRoom(backend, room);
      for (const member of watchers) assert.deepEqual(await member.nextOfRoom(), { deleted: { room } });
    }
  });

  for (const transport of allTransports) {
    test(`${transport.name}: its messages leave mailboxes, and devices hear of it and stay subscribed`, async () => {
      const [user, room] = [unique("user"), unique("room")];
      const topic = `chat/${room}`;
      await backend.register({ user, device: "offline", topic: "chat" });
      const connected = await backend.connect(transport, { user, device: "connected", topic });
      await postAll(backend, room, range(3));
      const sent = await connected.take(3);
      await connected.ack(sent[0].seq);
      const neighbour = await backend.post(`${room}x`, "john", "kept");
      await deleteRoom(backend, room);
      const later = await backend.post(room, "john", "later");

      const ending = [{ deleted: { room } }, { message: later }];
      const events = await (await backend.connect(transport, { user, device: "offline" })).rest();
      assert.deepEqual(asFrames(events), [{ message: neighbour }, ...ending]);
      assert.equal(events[1].topic, topic);
      const frames = asFrames(await connected.rest());
      assert.deepEqual(frames.splice(-2), ending);
      assert.deepEqual(new Set(frames), new Set(sent.slice(1).map(({ id }) => ({ withdrawn: id }))));
    });
  }

  test("its marks go, and mean nothing in a new room of that name", async () => {
    const [reader, grantee, room] = ["user", "user", "room"].map(unique);
    await backend.grants("PUT", grantee, `chat/${room}`);
    const old = await postAll(backend, room, range(3));
    for (const user of [reader, grantee]) await markRead(as(user), room, old[2]);
    await deleteRoom(backend, room);
    assert.deepEqual(await roomsOf(as(reader)), []);
    assert.deepEqual(await roomsOf(as(grantee)), [{ room, unread: 0, last_message: null }]);

    const messages = await postAll(backend, room, range(4));
    assert.deepEqual(await roomsOf(as(reader)), []);
    assert.deepEqual(await roomsOf(as(grantee)), [{ room, unread: 4, last_message: messages[3] }]);
    assert.equal(await markRead(as(reader), room, messages[0]), 3);
  });

  test("a repeat of a post brings none of its text back", async () => {
    const room = unique("room");
    await backend.post(room, "john", "a secret", { idempotency_key: "k" });
    await deleteRoom(backend, room);
    const repeat = await backend.post(room, "john", "a repeat", { idempotency_key: "k" });
    assert.doesNotMatch(JSON.stringify([repeat, await backend.history(room)]), /secret/);
  });

  test("a retry of a post is given its first id, and does not bring the room back", async () => {
    const [user, room] = [unique("user"), unique("room")];
    const post = () => backend.post(room, "john", "a secret", { idempotency_key: "k" });
    const first = await post();
    await deleteRoom(backend, room);
    const stream = await backend.connect(websocket, { user, topic: `chat/${room}` });
    assert.equal((await post()).message_id, first.message_id);
    assert.deepEqual([await backend.history(room), await deleteRoom(backend, room)], [[], false]);
    const later = await backend.post(room, "john", "later");
    assert.equal((await post()).message_id, first.message_id);
    assert.deepEqual(await backend.history(room), [later]);
    assert.deepEqual(asFrames(await stream.rest()), [{ message: later }]);
  });

  test("of the posts that race with it, a mailbox keeps just those that the history has", async () => {
    const sortedIds = (messages) => pluck(messages, "message_id").sort();
    for (const round of range(20)) {
      const [user, room] = [unique("user"), unique("room")];
      await backend.subscriptions("PUT", { user }, `chat/${room}`);
      const posts = (count) => range(count).map(() => backend.post(room, unique("user"), "hello"));
      await Promise.all(posts(1));
      await Promise.all([...posts(4), deleteRoom(backend, room), ...posts(4)]);
      const kept = sortedIds(await backend.history(room));
      const mail = async () => {
        const stream = await backend.connect(websocket, { user });
        const frames = asFrames(await stream.rest()).filter((frame) => !frame.withdrawn);
        stream.close();
        return [frames[0], sortedIds(pluck(frames.slice(1), "message").filter(Boolean))];
      };
      await untilEqual(`the mail of round ${round}`, mail, [{ deleted: { room } }, kept]);
    }
  });

  test("it frees a place among the rooms that its opener may open", async () => {
    const opener = as(unique("user"));
    const [first, second, third, fourth] = range(4).map(() => unique("room"));
    const assertRefused = async (room) =>
      assertError(await opener.tryPost(room, undefined, { content: "hello" }), 403, /rooms/);
    for (const room of [first, second]) await opener.post(room, undefined, "hello");
    await assertRefused(third);
    await deleteRoom(backend, first);
    await deleteRoom(backend, first);
    await opener.post(third, undefined, "hello");
    await assertRefused(fourth);
  });
});
