import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { assertError } from "../support/http.js";
import { outline } from "../support/outline.js";
import { revokedClose } from "../support/revocations.js";
import { test } from "../support/scope.js";
import { overKeyedSetups } from "../support/setups.js";
import { bearer, makeToken, signedIn } from "../support/tokens.js";
import { websocket } from "../support/transports.js";
import { unique } from "../support/values.js";
import { untilEqual } from "../support/wait.js";
import { refusalOf } from "../support/websocket.js";

overKeyedSetups("what a grant lets a token do", [], (deployment, backend) => {
  /** A client with the user's token, for each gateway. */
  const holdersOf = (sub, topics) =>
    deployment.clients.map((client) => client.with(bearer(makeToken({ sub, topics }))));

  for (const transport of allTransports) {
    test(`${transport.name}: a token that does not name the topic gets it, and may subscribe at or below it`, async () => {
      const [user, root] = [unique("user"), unique("orders")];
      const topic = `${root}/5`;
      await backend.register({ user });
      await backend.grants("PUT", user, topic);
      await backend.publish({ topic, data: "queued" });
      const stream = await deployment.connect(transport, { ...signedIn(user), topic: `${topic}/eta` });
      await backend.publish({ topic, data: "live" });
      assert.deepEqual(outline(await stream.rest(backend)), ["queued", "live"]);
      assert.deepEqual(await stream.subscribe(topic), [topic]);
      for (const other of [root, `${root}/6`]) {
        await assert.rejects(stream.subscribe(other), /topic/);
        assertError(await refusalOf(deployment.connect(transport, { ...signedIn(user), topic: other })), 403, /topic/);
      }
      const stranger = { ...signedIn(unique("user")), topic };
      assertError(await refusalOf(deployment.connect(transport, stranger)), 403, /topic/);
    });

    test(`${transport.name}: once it is taken back, only a token that names the topic can subscribe again`, async () => {
      const [user, topic] = [unique("user"), unique("order")];
      await backend.grants("PUT", user, topic);
      const bare = await deployment.connect(transport, { ...signedIn(user), device: "bare", topic });
      const named = await deployment.connect(transport, {
        ...signedIn(user, { topics: [topic] }),
        device: "named",
        topic,
      });
      await backend.grants("DELETE", user, topic);
      await backend.publish({ topic, data: "between" });
      for (const stream of [bare, named]) assert.deepEqual(await stream.nextReply(), { event: "topics", topics: [] });
      await assert.rejects(bare.subscribe(topic), /topic/);
      assert.deepEqual(await named.subscribe(topic), [topic]);
      await backend.publish({ topic, data: "again" });
      assert.deepEqual(outline(await bare.rest(backend)), []);
      assert.deepEqual(outline(await named.rest(backend)), ["again"]);
    });
  }

  test("a granted room can be joined, posted to and read, at every gateway", async () => {
    const [user, room] = [unique("user"), unique("room")];
    const device = await deployment.connect(websocket, signedIn(user));
    for (const holder of holdersOf(user)) assertError(await holder.tryHistory(room), 403, /topic/);
    await backend.grants("PUT", user, `chat/${room}`);
    for (const holder of holdersOf(user)) {
      const member = await holder.join(room);
      const posted = await holder.post(room, undefined, "posted");
      assert.deepEqual(await member.next(), { message: posted });
      assert.deepEqual((await device.next()).data, posted);
      member.send({ content: "framed" });
      const framed = await member.messages(1);
      assert.deepEqual([(await device.next()).data], framed);
      assert.deepEqual(await holder.history(room, { limit: 1 }), framed);
      assertError(await refusalOf(holder.join(`${room}x`)), 403, /topic/);
    }
  });

  test("taking a room back closes the user's sockets there, and no others", async () => {
    const [user, other, room, kept] = ["user", "user", "room", "room"].map(unique);
    for (const each of [room, kept]) await backend.grants("PUT", user, `chat/${each}`);
    const holders = holdersOf(user);
    const closing = await Promise.all([...holders, ...holdersOf(user, ["chat"])].map((holder) => holder.join(room)));
    const [elsewhere, neighbour] = [await holders[0].join(kept), await holdersOf(other, ["chat"])[0].join(room)];
    await backend.grants("DELETE", user, `chat/${room}`);
    for (const member of closing) assert.deepEqual(await member.next(), revokedClose);

    for (const holder of holders) {
      await untilEqual("the status of the history", async () => (await holder.tryHistory(room)).status, 403);
      assertError(await holder.tryPost(room, undefined, { content: "hello" }), 403, /topic/);
      assertError(await refusalOf(holder.join(room)), 403, /topic/);
    }
    const returned = await holdersOf(user, ["chat"]).at(-1).join(room);
    const message = await backend.post(room, "john", "still here");
    for (const member of [neighbour, returned]) assert.deepEqual(await member.next(), { message });
    const posted = await holders[0].post(kept, undefined, "still mine");
    assert.deepEqual(await elsewhere.next(), { message: posted });
  });

  test("taking back all of chat closes the sockets in every room", async () => {
    const user = unique("user");
    await backend.grants("PUT", user, "chat");
    const members = await Promise.all(
      [...holdersOf(user), ...holdersOf(user)].map((each) => each.join(unique("room"))),
    );
    await backend.grants("DELETE", user, "chat");
    for (const member of members) assert.deepEqual(await member.next(), revokedClose);
  });

  test("the 409 for naming no device is for an API key, and not for a token", async () => {
    const user = unique("user");
    await backend.register({ user, device: "phone" });
    assert.equal(assertError(await backend.trySubscriptions("PUT", { user }, "news"), 409).code, "device_required");
    assert.deepEqual(await deployment.subscriptions("PUT", signedIn(user, { topics: ["news"] }), "news"), ["news"]);
  });
});
