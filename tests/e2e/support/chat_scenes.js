// Rooms with deletions and marks, for the tests of what a store keeps and what it must not.
import assert from "node:assert/strict";
import { assertError } from "./http.js";
import { asFrames, deleteMessage, deleteRoom, deletionOf, markRead, postAll, roomsOf } from "./rooms.js";
import { websocket } from "./transports.js";
import { KiB, range } from "./values.js";

/** Deletes, marks and erases. Gives a check that a backend of the same store, or of a copy, finds all that done. */
export async function deleteAndMark(client) {
  await client.register({ user: "device", topic: "chat" });
  const [old] = await postAll(client, "closed", range(2));
  await markRead(client, "closed", old, { user: "reader" });
  await markRead(client, "reopened", (await postAll(client, "reopened", range(3)))[2], { user: "reader" });
  for (const room of ["closed", "reopened"]) await deleteRoom(client, room);
  const fresh = await client.post("reopened", "john", "fresh");

  const post = (backend) => backend.post("room", "john", "a secret", { idempotency_key: "k" });
  const [first, keyed] = [await client.post("room", "poster", "first"), await post(client)];
  const [marked, unread, last] = await postAll(client, "room", range(3));
  for (const user of ["reader", "erased"]) await markRead(client, "room", marked, { user });
  await client.erase("erased");
  for (const message of [keyed, last]) await deleteMessage(client, "room", message);

  return async (backend) => {
    assert.deepEqual(await backend.history("room"), [first, marked, unread]);
    assert.deepEqual(await backend.history("room", { after: keyed.message_id }), [marked, unread]);
    assert.deepEqual(await backend.history("reopened"), [fresh]);
    assertError(await backend.tryHistory("closed", { after: old.message_id }), 410);
    assert.equal(await deleteRoom(backend, "closed"), false);
    const { message_id, content, deleted } = await post(backend);
    assert.deepEqual([message_id, content, deleted], [keyed.message_id, "", true]);

    for (const [user, count] of Object.entries({ reader: 1, poster: 2 }))
      assert.deepEqual(await roomsOf(backend, { user }), [{ room: "room", unread: count, last_message: unread }], user);
    assert.deepEqual(await roomsOf(backend, { user: "erased" }), []);
    assert.equal(await markRead(backend, "room", first, { user: "reader" }), 1);

    assert.deepEqual(asFrames(await (await backend.connect(websocket, { user: "device" })).rest()), [
      ...["closed", "reopened"].map((room) => ({ deleted: { room } })),
      ...[fresh, first, marked, unread].map((message) => ({ message })),
      ...[keyed, last].map(deletionOf),
    ]);

    const member = await backend.join("room", { events: 1, after: last.message_id });
    const later = await backend.post("room", "john", "later");
    assert.deepEqual(new Set(await member.framesBefore(later)), new Set([keyed, last].map(deletionOf)));
    await deleteMessage(backend, "room", last);
    await deleteMessage(backend, "room", first, { user: "poster" });
    assert.deepEqual(await roomsOf(backend, { user: "poster" }), [{ room: "room", unread: 3, last_message: later }]);
  };
}

/** What the messages of `spreadSecrets` have in their text. */
export const secret = "a-secret-to-forget";

/**
 * Posts secrets to a room so that they are wherever a store may have them: in history, with an idempotency key, over
 * several pages, acknowledged, sent, and queued under each topic that covers the room. Gives them, with messages that
 * are `kept` in between.
 */
export async function spreadSecrets(client, room) {
  const topic = `chat/${room}`;
  const identityOf = (device) => ({ user: `in-${room}`, device });
  for (const [device, held] of Object.entries({ exact: topic, wide: "chat", root: "*" }))
    await client.register({ ...identityOf(device), topic: held });
  const [acked, sent] = await Promise.all(
    ["acked", "sent"].map((device) => client.connect(websocket, { ...identityOf(device), topic })),
  );
  const [secrets, kept] = [[], []];
  for (const [content, fields] of [
    [secret],
    [secret, { idempotency_key: "k" }],
    [secret.repeat((15 * KiB) / secret.length)],
  ]) {
    secrets.push(await client.post(room, "john", content, fields));
    kept.push(await client.post(room, "john", "kept"));
  }
  await acked.ack((await acked.take(6)).at(-1).seq);
  await sent.take(6);
  return { secrets, kept };
}

/** The two ways to be rid of what `spreadSecrets` gave. Each gives the history that remains. */
export const removals = {
  async messages(client, room, { secrets, kept }) {
    for (const message of secrets) await deleteMessage(client, room, message);
    return kept;
  },
  async room(client, room) {
    await deleteRoom(client, room);
    return [];
  },
};
