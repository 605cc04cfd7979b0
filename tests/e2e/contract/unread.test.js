import assert from "node:assert/strict";
import { assertError } from "../support/http.js";
import { deleteMessage, markRead, postAll, roomPage, roomsOf, tryMarkRead } from "../support/rooms.js";
import { test } from "../support/scope.js";
import { overKeyedSetups } from "../support/setups.js";
import { bearer, makeToken } from "../support/tokens.js";
import { KiB, pluck, range, unique, unknownId } from "../support/values.js";
import { untilClock, untilEqual } from "../support/wait.js";

overKeyedSetups("read marks and the list of rooms", [], (deployment, backend) => {
  const as = (sub, topics = ["chat"]) => deployment.with(bearer(makeToken({ sub, topics })));
  const namesFor = async (client, query) => pluck(await roomsOf(client, query), "room");

  /** Posts to each room in turn, each in a later millisecond. */
  async function postToEach(rooms, user) {
    for (const room of rooms) {
      await untilClock(Date.now());
      await backend.post(room, user, "hello");
    }
  }

  test("a mark moves forward and never back, for its own user and room", async () => {
    const [user, other, room] = ["user", "user", "room"].map(unique);
    assert.deepEqual(await roomPage(as(user)), { rooms: [] });
    const messages = await postAll(backend, room, range(5));
    await markRead(as(other), room, messages[0]);
    for (const [index, unread] of [
      [1, 3],
      [1, 3],
      [0, 3],
      [4, 0],
      [2, 0],
    ]) {
      assert.equal(await markRead(as(user), room, messages[index]), unread);
      assert.deepEqual(await roomPage(as(user)), { rooms: [{ room, unread, last_message: messages[4] }] });
    }
    const last_message = await backend.post(room, "john", "new");
    assert.deepEqual(await roomsOf(as(user)), [{ room, unread: 1, last_message }]);
    assert.deepEqual(await roomsOf(backend, { user: other }), [{ room, unread: 5, last_message }]);
  });

  test("of marks that are made at once, the furthest holds", async () => {
    const [user, room] = [unique("user"), unique("room")];
    const messages = await postAll(backend, room, range(12));
    await Promise.all([3, 10, 0, 7, 9, 1, 5, 2].map((index) => markRead(as(user), room, messages[index])));
    assert.deepEqual(await roomsOf(as(user)), [{ room, unread: 1, last_message: messages[11] }]);
  });

  test("posting moves the mark, by HTTP or on a socket, and a repeat of a post does not", async () => {
    const [user, room] = [unique("user"), unique("room")];
    const post = () => as(user).post(room, undefined, "mine", { idempotency_key: "k" });
    await postAll(backend, room, range(2));
    const own = await post();
    assert.deepEqual(await roomsOf(as(user)), [{ room, unread: 0, last_message: own }]);
    const [, theirs] = await postAll(backend, room, range(2));
    await post();
    const member = await as(user).join(room);
    assert.deepEqual(await roomsOf(as(user)), [{ room, unread: 2, last_message: theirs }]);
    member.send({ content: "framed" });
    const [framed] = await member.messages(1);
    await untilEqual("the rooms", () => roomsOf(as(user)), [{ room, unread: 0, last_message: framed }]);
  });

  test("a deleted message is neither unread nor last, and can be marked", async () => {
    const [user, room] = [unique("user"), unique("room")];
    const messages = await postAll(backend, room, range(6));
    await markRead(as(user), room, messages[1]);
    for (const [index, unread, last] of [
      [0, 4, 5],
      [3, 3, 5],
      [3, 3, 5],
      [1, 3, 5],
      [5, 2, 4],
    ]) {
      await deleteMessage(backend, room, messages[index]);
      assert.deepEqual(await roomsOf(as(user)), [{ room, unread, last_message: messages[last] }]);
    }
    assert.equal(await markRead(as(user), room, messages[3]), 1);
    for (const index of [2, 4]) await deleteMessage(backend, room, messages[index]);
    assert.deepEqual(await roomsOf(as(user)), [{ room, unread: 0, last_message: null }]);
  });

  test("a mark needs a user who may read the room, and an id that the room has", async () => {
    const [user, room] = [unique("user"), unique("room")];
    const [message, elsewhere] = [
      await backend.post(room, "john", "hello"),
      await backend.post(`${room}x`, "john", "hello"),
    ];
    assertError(await tryMarkRead(deployment, room, message), 401);
    assertError(await tryMarkRead(as(user, [`chat/${room}x`]), room, message), 403, /topic/);
    await markRead(as(unique("user")), room, message, { user }); // A token marks for its own user.
    assert.equal(assertError(await tryMarkRead(backend, room, message), 400).code, "missing_user");
    for (const message_id of [undefined, "yesterday"])
      assertError(await tryMarkRead(as(user), room, { message_id }), 400, /message_id/);
    for (const unknown of [{ message_id: unknownId }, elsewhere])
      assert.equal(assertError(await tryMarkRead(as(user), room, unknown), 410).code, "message_gone");
    assertError(await tryMarkRead(as(user), unique("room"), message), 410);
    assert.deepEqual(await roomsOf(as(user)), []);
    assert.equal(await markRead(backend, room, message, { user }), 0);
    assert.deepEqual(await namesFor(as(user)), [room]);
  });

  test("the list needs a user, and a token gets only its own", async () => {
    assertError(await deployment.get("/chat"), 401);
    assertError(await backend.get("/chat"), 400, /user/);
    await backend.post(unique("room"), "john", "hello");
    assert.deepEqual(await roomsOf(as("mary"), { user: "john" }), []);
    for (const limit of [0, -1, "all"]) assertError(await as("mary").get("/chat", { limit }), 400, /limit/);
    for (const offset of [-1, "next"]) assertError(await as("mary").get("/chat", { offset }), 400, /offset/);
  });

  test("granted rooms are listed with no mark, the most recent first and the empty ones last", async () => {
    const user = unique("user");
    const [empty, granted, both, marked, foreign] = range(5).map(() => unique("room"));
    for (const topic of [`chat/${empty}`, `chat/${granted}`, `chat/${both}`, `news/${foreign}`])
      await backend.grants("PUT", user, topic);
    await postToEach([both, marked], user);
    await postToEach([granted, both, foreign], "john");
    assert.deepEqual(await namesFor(as(user)), [both, granted, marked, empty]);
    await postToEach([marked, granted], "john");
    const entryOf = async (room, unread) => ({
      room,
      unread,
      last_message: (await backend.history(room)).at(-1) ?? null,
    });
    const expected = [
      await entryOf(granted, 2),
      await entryOf(marked, 1),
      await entryOf(both, 1),
      await entryOf(empty, 0),
    ];
    assert.deepEqual(await roomsOf(as(user)), expected);
  });

  test("token_rooms=1 adds the rooms that the token names, each once", async () => {
    const [user, named, both, empty] = ["user", "room", "room", "room"].map(unique);
    const holder = as(user, [`chat/${named}`, `chat/${both}`, `chat/${empty}`, "news"]);
    await backend.grants("PUT", user, `chat/${both}`);
    await postToEach([both, named], "john");
    assert.deepEqual(await namesFor(holder), [both]);
    const rooms = await roomsOf(holder, { token_rooms: 1 });
    assert.deepEqual([pluck(rooms, "room"), pluck(rooms, "unread")], [[named, both, empty], [1, 1, 0]]);
  });

  test("a grant of all chat lists only the rooms with marks", async () => {
    const [user, marked, other] = ["user", "room", "room"].map(unique);
    await backend.grants("PUT", user, "chat");
    await backend.post(other, "john", "hello");
    await backend.post(marked, user, "hello");
    assert.deepEqual(await namesFor(as(user, [])), [marked]);
  });

  test("a room that the user may no longer read is left out, and returns with its mark", async () => {
    const [user, named, granted] = ["user", "room", "room"].map(unique);
    await backend.grants("PUT", user, `chat/${granted}`);
    await postToEach([named, granted], user);
    const last_message = await backend.post(granted, "john", "new");
    assert.deepEqual(await namesFor(as(user, [`chat/${named}`])), [granted, named]);
    assert.deepEqual(await namesFor(as(user, [])), [granted]);
    await backend.grants("DELETE", user, `chat/${granted}`);
    for (const client of deployment.clients)
      await untilEqual("the rooms", () => roomsOf(client.with(as(user, []).options.headers)), []);
    await backend.grants("PUT", user, `chat/${granted}`);
    assert.deepEqual(await roomsOf(as(user, [])), [{ room: granted, unread: 1, last_message }]);
  });

  test("limit and offset page through the list", async () => {
    const user = unique("user");
    const rooms = range(5).map(() => unique("room"));
    await postToEach([...rooms].reverse(), user);
    for (const [query, from, to] of [
      [{ limit: 2 }, 0, 2],
      [{ limit: 2, offset: 2 }, 2, 4],
      [{ limit: 2, offset: 3 }, 3, 5],
      [{ offset: 4 }, 4, 5],
      [{ offset: 9 }, 5, 5],
    ]) {
      const page = await roomPage(as(user), query);
      const expected = [rooms.slice(from, to), to < 5 || undefined];
      assert.deepEqual([pluck(page.rooms, "room"), page.more], expected, JSON.stringify(query));
    }
  });

  test("a page also ends past 4 MiB", async () => {
    const user = unique("user");
    const rooms = range(48).map(() => unique("room"));
    const content = "\u0001".repeat(16 * KiB); // 96 KiB as JSON.
    for (const room of rooms) await backend.post(room, user, content);
    const first = await roomPage(as(user));
    assert.deepEqual([first.rooms.length, first.more], [43, true]);
    const second = await roomPage(as(user), { offset: 43 });
    assert.equal(second.more, undefined);
    assert.deepEqual(pluck([...first.rooms, ...second.rooms], "room").sort(), rooms.sort());
  });

  test("many lists at once, of many rooms, are all answered in full", async () => {
    const user = unique("user");
    const rooms = range(150).map(() => unique("room"));
    await Promise.all(rooms.map((room) => backend.post(room, user, "hello")));
    rooms.sort();
    for (const names of await Promise.all(range(16).map(() => namesFor(as(user))))) assert.deepEqual(names.sort(), rooms);
  });

  test("marks outlast the user's devices, and go when the user is erased", async () => {
    const [user, other, room] = ["user", "user", "room"].map(unique);
    await backend.register({ user });
    const [first, own] = [await backend.post(room, other, "theirs"), await backend.post(room, user, "own")];
    await backend.forget({ user });
    assert.deepEqual(await roomsOf(as(user)), [{ room, unread: 0, last_message: own }]);

    await backend.erase(user);
    assert.deepEqual(await roomsOf(as(user)), []);
    assert.deepEqual(await roomsOf(as(other)), [{ room, unread: 1, last_message: own }]);
    await backend.grants("PUT", user, `chat/${room}`);
    assert.deepEqual(await roomsOf(as(user)), [{ room, unread: 2, last_message: own }]);
    assert.equal(await markRead(as(user), room, first), 1);
  });
});
