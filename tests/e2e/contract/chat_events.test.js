import assert from "node:assert/strict";
import { assertError } from "../support/http.js";
import { listenTo, online, tryPresence, untilPresent } from "../support/presence.js";
import { deleteMessage, deleteRoom, deletionOf, postAll } from "../support/rooms.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { range, unique } from "../support/values.js";
import { until } from "../support/wait.js";
import { refusalOf } from "../support/websocket.js";

const typing = (username) => ({ typing: { username } });
const arrival = (username) => ({ presence: { username, online: true } });

overSetups("a chat socket's events", [], (deployment) => {
  /** A socket with events=1 on each gateway. */
  const watch = (room, query) =>
    Promise.all(deployment.clients.map((each) => each.join(room, { events: 1, ...query })));

  /** What each member is sent up to a new post, presence aside. */
  async function restOf(room, members) {
    const last = await deployment.post(room, "john", "the last");
    const all = await Promise.all(members.map((member) => member.framesBefore(last)));
    return all.map((frames) => frames.filter((frame) => !frame.presence));
  }

  test("a socket that did not ask for events is sent only messages, whatever happens in the room", async () => {
    const room = unique("room");
    const queries = [{}, { user: "mary" }, { events: 0 }, { events: false }];
    const plain = await Promise.all(queries.map((query) => deployment.join(room, query)));
    const watcher = await deployment.join(room, { events: true });
    const typist = await deployment.join(room, { user: "john" });
    typist.send({ typing: true });
    assert.deepEqual(await watcher.nextOfRoom(), typing("john"));
    const message = await deployment.post(room, "john", "doomed");
    for (const member of [typist, ...plain]) assert.deepEqual(await member.next(), { message });
    assert.deepEqual(await watcher.nextOfRoom(), { message });
    await deleteMessage(deployment, room, message);
    assert.deepEqual(await watcher.nextOfRoom(), deletionOf(message));
    await deleteRoom(deployment, room);
    assert.deepEqual(await watcher.nextOfRoom(), { deleted: { room } });
    await deployment.join(room, { user: "late" });
    await until("the arrival", async () => (await watcher.next()).presence.username === "late");

    const last = await deployment.post(room, "john", "the last");
    for (const member of [typist, ...plain]) assert.deepEqual(await member.framesBefore(last), []);
  });

  test("a bad events= is a 400 that names it", async () => {
    assertError(await refusalOf(deployment.join("room", { events: "all" })), 400, /events/);
  });

  test("a deletion comes in its place among the messages, to its own room alone", async () => {
    const [room, other] = [unique("room"), unique("room")];
    const [watchers, elsewhere] = [await watch(room), await watch(other)];
    const [first, second] = await postAll(deployment, room, range(2));
    for (const watcher of watchers) assert.deepEqual(await watcher.messages(2), [first, second]);
    await deleteMessage(deployment, room, first);
    const third = await deployment.post(room, "john", "third");
    await deleteMessage(deployment, room, second);
    for (const frames of await restOf(room, watchers))
      assert.deepEqual(frames, [deletionOf(first), { message: third }, deletionOf(second)]);
    for (const frames of await restOf(other, elsewhere)) assert.deepEqual(frames, []);
  });

  test("after= brings the deletions that were missed, and no deleted text", async () => {
    const room = unique("room");
    const [old, kept, seen] = await postAll(deployment, room, range(3));
    await deleteMessage(deployment, room, old);
    const [unseen, missed] = await postAll(deployment, room, range(2));
    for (const message of [unseen, seen]) await deleteMessage(deployment, room, message);

    const after = seen.message_id;
    const members = [await deployment.join(room, { after }), ...(await watch(room, { after }))];
    const [plain, ...caughtUp] = await restOf(room, members);
    assert.deepEqual(plain, [{ message: missed }]);
    for (const frames of caughtUp) {
      // It does no harm to be told of a message that was never seen.
      const needed = frames.filter(({ deleted }) => deleted?.message_id !== unseen.message_id);
      assert.deepEqual(new Set(needed), new Set([deletionOf(old), deletionOf(seen), { message: missed }]));
    }
    assert.deepEqual((await deployment.history(room)).slice(0, 2), [kept, missed]);
  });

  test("after= the newest message brings a deletion too, and a socket with no after= gets none from before", async () => {
    const room = unique("room");
    const [first, last] = await postAll(deployment, room, range(2));
    await deleteMessage(deployment, room, first);
    for (const watcher of await watch(room, { after: last.message_id }))
      assert.deepEqual(await watcher.next(), deletionOf(first));
    for (const frames of await restOf(room, await watch(room))) assert.deepEqual(frames, []);
  });

  test("sockets that join while others post and delete all end with the history", async () => {
    const room = unique("room");
    const joining = [];
    const writers = range(4).map(async () => {
      for (const n of range(10)) {
        const [doomed] = await postAll(deployment, room, range(2));
        if (n % 4 === 0) joining.push(deployment.join(room, { events: 1, after: "start" }));
        await deleteMessage(deployment, room, doomed);
      }
    });
    await Promise.all(writers);
    const history = await deployment.history(room);
    assert.equal(history.length, 40);
    for (const frames of await restOf(room, await Promise.all(joining))) {
      let shown = [];
      for (const { message, deleted } of frames)
        shown = message ? [...shown, message] : shown.filter(({ message_id }) => message_id !== deleted.message_id);
      assert.deepEqual(shown, history);
    }
  });

  test("typing reaches the others in the room, and is neither a post nor mail", async () => {
    const [room, other, user] = ["room", "room", "user"].map(unique);
    const device = await deployment.connect(websocket, { user, topic: `chat/${room}` });
    const others = [...(await watch(room)), ...(await watch(room, { user: "mary" }))];
    const [own, elsewhere] = [await watch(room, { user: "김철수" }), await watch(other)];
    own[0].send({ typing: true });
    for (const member of others) assert.deepEqual(await member.nextOfRoom(), typing("김철수"));
    assert.deepEqual(await deployment.history(room), []);
    assert.deepEqual(await device.rest(), []);
    for (const frames of [...(await restOf(room, [...own, ...others])), ...(await restOf(other, elsewhere))])
      assert.deepEqual(frames, []);
  });

  test("typing:false, and typing from a socket with no name, do nothing and leave it open", async () => {
    const room = unique("room");
    const [named, nameless] = [await deployment.join(room, { user: "john" }), await deployment.join(room)];
    const watchers = await watch(room);
    named.send({ typing: false });
    nameless.send({ typing: true });
    await Promise.all([named.flush(), nameless.flush()]);
    for (const frames of await restOf(room, [named, nameless, ...watchers])) assert.deepEqual(frames, []);
  });

  test("a burst of typing is passed on once, holds up no other socket's, and later typing is passed on again", async () => {
    const room = unique("room");
    const [john, mary] = await Promise.all(["john", "mary"].map((user) => deployment.join(room, { user })));
    const watcher = await deployment.join(room, { events: 1 });
    // Corked, the frames reach the gateway in one piece.
    john.socket._socket.cork();
    for (let i = 0; i < 50; i++) john.send({ typing: true });
    john.socket._socket.uncork();
    assert.deepEqual(await watcher.nextOfRoom(), typing("john"));
    await john.flush();
    mary.send({ typing: true });
    assert.deepEqual(await watcher.nextOfRoom(), typing("mary"));
    assert.deepEqual(await restOf(room, [watcher]), [[]]);

    const typist = setInterval(() => john.send({ typing: true }), 50);
    assert.deepEqual(await watcher.nextOfRoom().finally(() => clearInterval(typist)), typing("john"));
  });

  test("sockets with a name and devices on the topic are the room's presence, and only changes are sent", async () => {
    const room = unique("room");
    const topic = `chat/${room}`;
    await deployment.join(room, { user: "early" });
    await untilPresent(deployment.clients, topic, ["early"]);
    const watchers = await watch(room);
    await deployment.join(room, { user: "john" });
    for (const watcher of watchers) assert.deepEqual(await watcher.next(), arrival("john"));
    await deployment.join(room, { user: "john" });
    await deployment.connect(websocket, { user: "john", topic });
    await deployment.connect(websocket, { user: "mary", topic });
    for (const watcher of watchers) assert.deepEqual(await watcher.next(), arrival("mary"));
    await untilPresent(deployment.clients, topic, ["early", "john", "mary"]);
  });

  test("by default presence is kept for chat alone, and $presence/chat hears every room", async () => {
    assertError(await tryPresence(deployment, "news"), 400, /--presence/);
    const [listener, user] = [await listenTo(deployment, "chat"), unique("user")];
    for (const room of [unique("room"), unique("방")]) {
      await deployment.join(room, { user });
      // The users of earlier tests are leaving meanwhile.
      const { topic, data } = await until("the arrival", async () => {
        const event = await listener.next();
        return event.data.user === user && event;
      });
      assert.deepEqual([topic, data], [`$presence/chat/${room}`, online(user)]);
    }
  });
});
