import assert from "node:assert/strict";
import { assertError } from "../support/http.js";
import { deleteMessage, markRead, roomsOf, tryDeleteMessage, tryMarkRead } from "../support/rooms.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { KiB, range, unique, unknownId } from "../support/values.js";
import { refusalOf } from "../support/websocket.js";

async function fill(deployment, room, count, content = "hello") {
  const messages = [];
  while (messages.length < count) messages.push(await deployment.post(room, "john", content));
  return messages;
}

overSetups("chat history", [], (deployment) => {
  test("pages are oldest first: the newest 50, or those before or after an id", async () => {
    const room = unique("room");
    assert.deepEqual(await deployment.history(room), []);
    const messages = await fill(deployment, room, 55);
    const idOf = (index) => messages[index].message_id;
    const pages = [
      [{}, 5, 55],
      [{ limit: 3 }, 52, 55],
      [{ limit: 1000 }, 0, 55],
      [{ limit: 3, before: idOf(10) }, 7, 10],
      [{ limit: 3, before: idOf(2) }, 0, 2],
      [{ before: idOf(0) }, 0, 0],
      [{ limit: 3, after: idOf(10) }, 11, 14],
      [{ after: idOf(1) }, 2, 52],
      [{ after: idOf(54) }, 0, 0],
    ];
    for (const [query, from, to] of pages) {
      assert.deepEqual(await deployment.history(room, query), messages.slice(from, to), JSON.stringify(query));
    }
  });

  test("pages skip what is deleted and count only the rest, and a deleted id still marks its place", async () => {
    const room = unique("room");
    const messages = await fill(deployment, room, 10);
    for (const index of [0, 3, 4, 5, 9]) await deleteMessage(deployment, room, messages[index]);
    const idOf = (index) => messages[index].message_id;
    const pages = [
      [{}, [1, 2, 6, 7, 8]],
      [{ limit: 4 }, [2, 6, 7, 8]],
      [{ limit: 2, after: "start" }, [1, 2]],
      [{ limit: 2, after: idOf(0) }, [1, 2]],
      [{ limit: 2, after: idOf(1) }, [2, 6]],
      [{ limit: 2, after: idOf(4) }, [6, 7]],
      [{ after: idOf(8) }, []],
      [{ after: idOf(9) }, []],
      [{ limit: 2, before: idOf(9) }, [7, 8]],
      [{ limit: 2, before: idOf(7) }, [2, 6]],
      [{ limit: 1, before: idOf(4) }, [2]],
      [{ before: idOf(1) }, []],
    ];
    for (const [query, indexes] of pages) {
      const expected = indexes.map((index) => messages[index]);
      assert.deepEqual(await deployment.history(room, query), expected, JSON.stringify(query));
    }
  });

  test("pages and sockets reach across a long run of deleted messages", async () => {
    const room = unique("room");
    const writer = await deployment.join(room, { user: "john" });
    for (const n of range(302)) writer.send({ content: String(n) });
    const messages = await writer.messages(302);
    const [first, last] = [messages.shift(), messages.pop()];
    const deleteSome = async () => {
      while (messages.length > 0) await deleteMessage(deployment, room, messages.pop());
    };
    await Promise.all(range(10).map(deleteSome));
    assert.deepEqual(await deployment.history(room, { limit: 2 }), [first, last]);
    assert.deepEqual(await deployment.history(room, { limit: 1, after: first.message_id }), [last]);
    assert.deepEqual(await deployment.history(room, { limit: 1, before: last.message_id }), [first]);
    assert.deepEqual(await (await deployment.join(room, { after: "start" })).messages(2), [first, last]);
  });

  test("a bad limit or id is a 400 that names it", async () => {
    const room = unique("room");
    const [{ message_id }] = await fill(deployment, room, 1);
    for (const limit of [0, 1001, -1, "all"]) assertError(await deployment.tryHistory(room, { limit }), 400, /limit/);
    assertError(await deployment.tryHistory(room, { before: "yesterday" }), 400, /before/);
    assertError(await deployment.tryHistory(room, { before: message_id, after: message_id }), 400, /before|after/);
  });

  test("an id that the room does not have is a 410, on a socket before the upgrade", async () => {
    const room = unique("room");
    await fill(deployment, room, 1);
    const [elsewhere] = await fill(deployment, unique("room"), 1);
    for (const id of [unknownId, elsewhere.message_id]) {
      assertError(await deployment.tryHistory(room, { before: id }), 410);
      assertError(await deployment.tryHistory(room, { after: id }), 410);
      assertError(await refusalOf(deployment.join(room, { after: id })), 410);
    }
  });

  test("?after= has no gap and no repeat for members who join while others post", async () => {
    const room = unique("room");
    const [first] = await fill(deployment, room, 1);
    const joining = [];
    const posters = range(4).map(async () => {
      for (const n of range(30)) {
        const { message_id } = await deployment.post(room, "john", "hello");
        if (n % 10 === 0)
          joining.push(...[first.message_id, message_id].map((after) => [after, deployment.join(room, { after })]));
      }
    });
    await Promise.all(posters);
    const members = await Promise.all(joining.map(async ([after, member]) => [after, await member]));
    await deployment.post(room, "john", "the last");
    const all = await deployment.history(room, { limit: 1000 });
    assert.equal(all.length, 122);
    for (const [after, member] of members) {
      const expected = all.slice(all.findIndex(({ message_id }) => message_id === after) + 1);
      assert.deepEqual(await member.messages(expected.length), expected);
    }
  });

  test("?after= catches up over more than a page, and more than a socket holds", async () => {
    const room = unique("room");
    const writer = await deployment.join(room, { user: "john" });
    for (const n of range(1100)) writer.send({ content: String(n).padEnd(n % 10 ? 1 : 16 * KiB) });
    const [first, ...others] = await writer.messages(1100);
    const member = await deployment.join(room, { after: first.message_id });
    const live = await deployment.post(room, "john", "live");
    assert.deepEqual(await member.messages(1100), [...others, live]);
  });
});

overSetups("a full chat room", ["--room-messages", 5], (deployment) => {
  test("it keeps its newest messages, and an older id is a 410", async () => {
    const messages = await fill(deployment, "room", 12);
    assert.deepEqual(await deployment.history("room"), messages.slice(7));
    assert.deepEqual(await deployment.history("room", { after: messages[7].message_id }), messages.slice(8));
    assertError(await deployment.tryHistory("room", { after: messages[5].message_id }), 410);
    assertError(await refusalOf(deployment.join("room", { after: messages[0].message_id })), 410);
  });

  test("what it has let go of is not unread, and can be neither marked nor deleted", async () => {
    const [user, room] = [unique("user"), unique("room")];
    const [marked, deleted] = await fill(deployment, room, 2);
    await markRead(deployment, room, marked, { user });
    await deleteMessage(deployment, room, deleted);
    const messages = await fill(deployment, room, 8);
    assert.deepEqual(await roomsOf(deployment, { user }), [{ room, unread: 5, last_message: messages[7] }]);
    assertError(await tryMarkRead(deployment, room, messages[0], { user }), 410);
    assertError(await tryDeleteMessage(deployment, room, messages[0]), 404);
    await deleteMessage(deployment, room, messages[5]);
    assert.equal(await markRead(deployment, room, messages[3], { user }), 3);
  });
});
