import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { assertError } from "../support/http.js";
import { outline } from "../support/outline.js";
import { listenTo, online, untilPresent } from "../support/presence.js";
import { revokedClose } from "../support/revocations.js";
import { deleteMessage, deleteRoom, markRead, roomsOf } from "../support/rooms.js";
import { test } from "../support/scope.js";
import { overKeyedSetups } from "../support/setups.js";
import { bearer, makeToken, signedIn } from "../support/tokens.js";
import { websocket } from "../support/transports.js";
import { pluck, unique } from "../support/values.js";

/** A new name, composed and decomposed. */
function bothForms(prefix = "라면 café") {
  const name = unique(prefix);
  return [name.normalize("NFC"), name.normalize("NFD")];
}

overKeyedSetups("composed and decomposed names", [], (deployment, backend) => {
  test("every route takes both for one room, and the text of a message is left as it is", async () => {
    const [room, decomposed] = bothForms();
    const user = unique("user");
    const members = [await backend.join(room), await backend.join(decomposed)];
    const first = await backend.post(decomposed, "john", decomposed, { idempotency_key: "k" });
    assert.equal(first.content, decomposed);
    assert.deepEqual(await backend.post(room, "john", "a repeat", { idempotency_key: "k" }), first);
    const second = await backend.post(room, "john", "hello");
    for (const member of members) assert.deepEqual(await member.messages(2), [first, second]);
    for (const name of [room, decomposed]) {
      assert.deepEqual(await backend.history(name), [first, second]);
      assert.equal(await markRead(backend, name, first, { user }), 1);
    }
    assert.deepEqual(await roomsOf(backend, { user }), [{ room, unread: 1, last_message: second }]);
    await deleteMessage(backend, decomposed, second);
    assert.deepEqual(await backend.history(room), [first]);
    const watcher = await backend.join(decomposed, { events: 1 });
    assert.equal(await deleteRoom(backend, decomposed), true);
    assert.deepEqual(await watcher.next(), { deleted: { room } });
  });

  test("names are one just where their NFC is", async () => {
    for (const [one, other, isSame] of [
      ["a\u0323\u0307", "a\u0307\u0323", true],
      ["\u212b", "\u00c5", true],
      ["\u0958", "\u0915\u093c", true],
      ["\ud558\u11ab", "\ud55c", true],
      ["\ufb01", "fi", false],
      ["\u00e9", "\u00c9", false],
      ["\u00e9", "e", false],
    ]) {
      const prefix = unique("room");
      const message = await backend.post(prefix + one, "john", "hello");
      assert.deepEqual(await backend.history(prefix + other), isSame ? [message] : [], `${one} and ${other}`);
    }
  });

  test("a claim in either form opens the room in both, and no other", async () => {
    const forms = bothForms();
    for (const claimed of forms) {
      const holder = deployment.with(bearer(makeToken({ sub: "john", topics: [`chat/${claimed}`] })));
      for (const name of forms) {
        const message = await holder.post(name, undefined, "hello");
        assert.deepEqual(await holder.history(name, { limit: 1 }), [message]);
        assert.deepEqual(await holder.subscriptions("PUT", {}, `chat/${name}`), [`chat/${forms[0]}`]);
      }
      assertError(await holder.tryHistory(forms[0].replace("é", "e")), 403, /topic/);
    }
  });

  test("a grant in either form is one grant, and is taken back in the other", async () => {
    const forms = bothForms();
    for (const [given, other] of [forms, [...forms].reverse()]) {
      const user = unique("user");
      for (const name of [given, other])
        assert.deepEqual(await backend.grants("PUT", user, `chat/${name}`), [`chat/${forms[0]}`]);
      const member = await deployment.join(given, signedIn(user));
      assert.deepEqual(await roomsOf(deployment, signedIn(user)), [{ room: forms[0], unread: 0, last_message: null }]);
      assert.deepEqual(await backend.grants("DELETE", user, `chat/${other}`), []);
      assert.deepEqual(await member.next(), revokedClose);
    }
  });

  for (const transport of allTransports) {
    test(`${transport.name}: subscribing and publishing in the decomposed form mean the composed one`, async () => {
      const [room, decomposed] = bothForms();
      const [topic, given] = [`chat/${room}`, `chat/${decomposed}`];
      const stream = await backend.connect(transport, { user: unique("user"), topic: given });
      const message = await backend.post(room, "john", "hello");
      const id = await backend.publish({ topic: given, data: "published" });
      const events = await stream.take(2);
      assert.deepEqual(
        [pluck(events, "topic"), outline(events)],
        [
          [topic, topic],
          [message, "published"],
        ],
      );
      await backend.withdraw(id, { topic: given });
      assert.deepEqual(outline([await stream.next()]), [{ withdrawn: id }]);
      assert.deepEqual(await stream.unsubscribe(given), []);
      for (const each of [given, topic]) assert.deepEqual(await stream.subscribe(each), [topic]);
    });
  }

  test("a name's length is that of its composed form", async () => {
    const decomposedOf = (syllables) => "한".repeat(syllables).normalize("NFD");
    const [user, room] = [unique("user"), decomposedOf(85)];
    const topic = `chat/${room}`;
    const holder = deployment.with(bearer(makeToken({ sub: user, topics: [topic] })));
    const stream = await holder.connect(websocket, { topic });
    assert.deepEqual(await stream.subscribe(topic), [topic.normalize()]);
    assert.deepEqual(await holder.subscriptions("PUT", {}, topic), [topic.normalize()]);
    const message = await holder.post(room, undefined, "hello");
    assert.deepEqual(await backend.history(room.normalize()), [message]);
    for (const each of [topic, ["chat", room]]) await backend.publish({ topic: each, data: 1 });
    assert.deepEqual(outline(await stream.take(3)), [message, 1, 1]);
    assertError(await backend.tryPost(decomposedOf(86), user, { content: "hello" }), 400, /chat_id/);
  });

  test("presence is one for both", async () => {
    const [room, decomposed] = bothForms();
    const listener = await listenTo(backend, `chat/${decomposed}`);
    await backend.join(decomposed, { user: "mac" });
    const { topic, data } = await listener.next();
    assert.deepEqual([topic, data], [`$presence/chat/${room}`, online("mac")]);
    await backend.connect(websocket, { user: "phone", topic: `chat/${room}` });
    for (const name of [room, decomposed]) await untilPresent(backend, `chat/${name}`, ["mac", "phone"]);
  });

  test("topics outside chat, and tokens below a room, keep their form", async () => {
    const [composed, decomposed] = bothForms();
    const parents = ["chat/room", "chatter", "news"];
    const topic = parents.map((parent) => `${parent}/${decomposed}`);
    const stream = await backend.connect(websocket, { user: unique("user"), topic });
    for (const name of [composed, decomposed])
      await backend.publish(parents.map((parent) => ({ topic: `${parent}/${name}`, data: null })));
    assert.deepEqual(pluck(await stream.rest(), "topic"), topic);
  });
});
