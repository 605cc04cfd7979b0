import assert from "node:assert/strict";
import { once } from "node:events";
import { curl } from "../support/curl.js";
import { allTransports } from "../support/grpc_stream.js";
import { assertError } from "../support/http.js";
import {
  deleteMessage,
  deleteRoom,
  deletionOf,
  markRead,
  postAll,
  roomsOf,
  tryDeleteMessage,
  tryMarkRead,
} from "../support/rooms.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { KiB, pluck, range, unique, uuidV7 } from "../support/values.js";
import { within } from "../support/wait.js";

overSetups("chat", ["--heartbeat", "200ms"], (deployment) => {
  test("curl posts as x-username, and a member with no name gets the same object as a text frame", async () => {
    const room = unique("room");
    const member = await deployment.join(room);
    const earliest = Math.floor(Date.now() / 1000) * 1000;
    const answer = JSON.parse(
      await curl("-H", "x-username: 존", "-d", '{"content":"hello"}', `${deployment.url()}/chat/${room}/message`),
    );
    const { message_id, created_at } = answer.message;
    assert.deepEqual(answer, { message: { message_id, username: "존", content: "hello", created_at } });
    assert.match(message_id, uuidV7);
    assert.match(created_at, /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d$/);
    const created = Date.parse(`${created_at.replace(" ", "T")}Z`);
    assert.ok(earliest <= created && created <= Date.now(), `${created_at} is not the present in UTC`);
    assert.deepEqual(await member.next(), answer);
    assert.equal(member.binaryFrames, 0);
  });

  test("a member hears its own room's messages from then on, and nothing else", async () => {
    const [room, other] = [unique("방"), unique("방")];
    await deployment.post(room, "john", "before");
    const member = await deployment.join(room, { user: "mary" });
    await deployment.post(other, "john", "elsewhere");
    await deployment.publish({ user: "mary", data: "for her mailbox" });
    await deployment.publish({ topic: `chat/${room}`, data: "not a chat message" });
    const message = await deployment.post(room, "김철수", '안녕 "🍜"\n<b>');
    assert.deepEqual([message.username, message.content], ["김철수", '안녕 "🍜"\n<b>']);
    assert.deepEqual(await member.next(), { message });
  });

  test("a quiet socket is kept alive with pings, not messages", async () => {
    const room = unique("room");
    const member = await deployment.join(room);
    await within("a ping", once(member.socket, "ping"));
    const message = await deployment.post(room, "john", "hello");
    assert.deepEqual(await member.next(), { message });
  });

  test("a frame from a named member posts", async () => {
    const room = unique("room");
    const [writer, reader] = await Promise.all([deployment.join(room, { user: "john" }), deployment.join(room)]);
    writer.send({ content: "hello" });
    const { message } = await reader.next();
    assert.deepEqual([message.username, message.content], ["john", "hello"]);
    assert.deepEqual(await writer.next(), { message });
  });

  test("a refused frame closes the socket with 1008 or 1009 and the reason", async () => {
    const room = unique("room");
    const cases = [
      [undefined, { content: "hello" }, 1008, /user|name/],
      ["john", "hello", 1008, /JSON/],
      ["john", { content: "" }, 1008, /content/],
      ["john", { ["한".repeat(60)]: 1 }, 1008, /field/],
      ["john", { content: "x".repeat(16 * KiB + 1) }, 1009, /content/],
    ];
    for (const [user, frame, expectedCode, cause] of cases) {
      const member = await deployment.join(room, { user });
      member.send(frame);
      const { code, reason } = await member.next();
      assert.equal(code, expectedCode);
      assert.match(reason, cause);
    }
    assert.deepEqual(await deployment.history(room), []);
  });

  test("a bad post is an error that names the field", async () => {
    const room = unique("room");
    assertError(await deployment.tryPost(room, undefined, { content: "hello" }), 400, /user/);
    assertError(await deployment.tryPost(room, "john", {}), 400, /content/);
    assertError(await deployment.tryPost(room, "john", { content: 7 }), 400, /content/);
    assertError(await deployment.tryPost(room, "john", { content: "hello", username: "mary" }), 400, /username/);
    assertError(await deployment.tryPost("a/b", "john", { content: "hello" }), 400, /chat_id|room/);
  });

  test("with no keys, a deletion that names a user must name the author, and one that names none is a backend's", async () => {
    const room = unique("room");
    const [first, second, kept] = await postAll(deployment, room, range(3));
    const refused = await tryDeleteMessage(deployment, room, kept, { user: "mary" });
    assert.equal(assertError(refused, 403).code, "not_author");
    await deleteMessage(deployment, room, first, { user: "john" });
    await deleteMessage(deployment, room, second);
    assert.deepEqual(await deployment.history(room), [kept]);
    assert.equal(await deleteRoom(deployment, room), true);
  });

  test("with no keys, marks and the list of rooms are those of the user who is named", async () => {
    const [user, room] = [unique("user"), unique("room")];
    const [first, last] = await postAll(deployment, room, range(2));
    assert.equal(await markRead(deployment, room, first, { user }), 1);
    assert.deepEqual(await roomsOf(deployment, { user }), [{ room, unread: 1, last_message: last }]);
    for (const answer of [await tryMarkRead(deployment, room, last), await deployment.get("/chat")])
      assert.equal(assertError(answer, 400, /user/).code, "missing_user");
  });

  test("with many posting at once, members and the history have one order, and devices get it all", async () => {
    const room = unique("room");
    const members = await Promise.all(range(8).map((i) => deployment.join(room, { user: `socket${i}` })));
    const devices = await Promise.all(
      [...allTransports, ...allTransports].map((transport) =>
        deployment.connect(transport, { user: unique("user"), topic: `chat/${room}` }),
      ),
    );
    const contents = range(20).map(String);
    const posting = range(8).map(async (i) => {
      for (const content of contents) {
        if (i < 4) members[i].send({ content });
        await deployment.post(room, `http${i}`, content);
      }
    });
    await Promise.all(posting);

    const total = 12 * contents.length;
    const order = await members[0].messages(total);
    const authors = new Set(pluck(order, "username"));
    assert.equal(authors.size, 12);
    for (const author of authors)
      assert.deepEqual(
        pluck(
          order.filter(({ username }) => username === author),
          "content",
        ),
        contents,
      );
    for (const member of members.slice(1)) assert.deepEqual(await member.messages(total), order);
    // A mailbox orders only what was posted one after another, and two gateways publish side by side.
    const byAuthor = (messages) => [...messages].sort((a, b) => a.username.localeCompare(b.username));
    const comparable = deployment.gatewayCount === 1 ? (messages) => messages : byAuthor;
    for (const device of devices)
      assert.deepEqual(comparable(pluck(await device.take(total), "data")), comparable(order));
    assert.deepEqual(await deployment.history(room, { limit: 1000 }), order);
  });

  for (const transport of allTransports) {
    test(`${transport.name}: a device subscribed to the room finds its messages after being offline`, async () => {
      const [user, room] = [unique("user"), unique("room")];
      await deployment.register({ user, topic: `chat/${room}` });
      const message = await deployment.post(room, "john", "hello");
      const [{ type, topic, data }] = await (await deployment.connect(transport, { user })).rest();
      assert.deepEqual({ type, topic, data }, { type: "chat.message", topic: `chat/${room}`, data: message });
    });
  }
});

overSetups("chat for the Android app", ["--chat-frames", "android"], (deployment) => {
  test("frames are binary, with username, content and created_time at the top level", async () => {
    const app = deployment.with({ "x-user-id": "john" });
    const member = await app.join("room");
    const { created_at } = await app.post("room", undefined, "hello");
    const { username, content, created_time } = await member.next();
    assert.deepEqual(
      { username, content, created_time },
      { username: "john", content: "hello", created_time: created_at },
    );
    assert.equal(member.binaryFrames, 1);
  });

  test("the app is sent nothing but messages, and a socket with events=1 gets its events as text", async () => {
    const room = unique("room");
    const [app, modern] = [await deployment.join(room, { user: "mary" }), await deployment.join(room, { events: 1 })];
    const typist = await deployment.join(room, { user: "john" });
    typist.send({ typing: true });
    assert.deepEqual(await modern.nextOfRoom(), { typing: { username: "john" } });
    const doomed = await deployment.post(room, "john", "doomed");
    assert.equal((await modern.nextOfRoom()).content, "doomed");
    await deleteMessage(deployment, room, doomed);
    assert.deepEqual(await modern.nextOfRoom(), deletionOf(doomed));
    await deleteRoom(deployment, room);
    assert.deepEqual(await modern.nextOfRoom(), { deleted: { room } });
    assert.equal(modern.binaryFrames, 1);

    await deployment.post(room, "john", "later");
    assert.deepEqual(pluck(await app.take(2), "content"), ["doomed", "later"]);
    assert.equal(app.binaryFrames, 2);
  });
});
