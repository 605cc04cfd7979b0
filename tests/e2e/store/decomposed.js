// Stores of format 1 in which the fixtures' room has a decomposed name, alone or beside a room with the composed one.
import assert from "node:assert/strict";
import { asFrames, deleteMessage, deleteRoom, markRead, roomsOf } from "../support/rooms.js";
import { websocket } from "../support/transports.js";
import { pluck } from "../support/values.js";
import { copyOfVersion1, sqlite } from "./store_files.js";

/** The decomposed form has as many bytes as "room", so it can replace that where a length comes first. */
export const [composed, decomposed] = ["n\u00e9", "ne\u0301"];

/** Messages for the composed room, from just before, between and just after the two that the fixtures' room has. */
export function messagesAround([first, second]) {
  const shifted = (id, ms) => id.slice(0, 9) + (parseInt(id.slice(9, 13), 16) + ms).toString(16) + id.slice(13);
  const ids = { before: shifted(first, -1), between: shifted(first, 1), after: shifted(second, 1) };
  const created_at = "2100-01-01 00:00:00";
  return Object.entries(ids).map(([content, message_id]) => ({ message_id, username: "mary", content, created_at }));
}

const hex = (text) => Buffer.from(text).toString("hex").toUpperCase();
const blob = (text) => `X'${hex(text)}'`;

/** A short text as the blobs have it, with its length first. */
const counted = (text) => hex(Buffer.of(Buffer.byteLength(text))) + hex(text);

/** The path of a file in which `erin` holds the room's topic, in each form that there is, and has "snow" queued there. */
export async function decomposedFile({ isBoth }) {
  const path = copyOfVersion1("stop");
  const read = async (sql) => (await sqlite(path, sql)).trim();
  const topic = `chat/${decomposed}`;
  const held = isBoth ? [topic, `chat/${composed}`] : [topic];
  const erin = `name = ${blob("erin")}`;
  const state = (await read(`SELECT hex(state) FROM users WHERE ${erin}`)).replace(
    `01${counted("weather")}`,
    `0${held.length}${held.map(counted).join("")}`,
  );
  const row = await read("SELECT hex(records) FROM log WHERE first_position = 13");
  const [json] = /\{.*"snow"\}/.exec(Buffer.from(row, "hex").toString("latin1"));
  const records = row
    .replace(counted(json), counted(json.replace("weather/seoul", topic)))
    .replace(counted("weather/seoul"), counted(topic));
  const statements = [
    `UPDATE rooms SET name = ${blob(decomposed)}`,
    `UPDATE idempotency_keys SET scope = ${blob(`4:chat4:${decomposed}4:john1:k`)} WHERE serial = 2`,
    `UPDATE users SET state = X'${state}' WHERE ${erin}`,
    `UPDATE log SET records = X'${records}' WHERE first_position = 13`,
  ];
  if (isBoth) {
    const messages = messagesAround((await read("SELECT message_id FROM chat ORDER BY chat_index")).split("\n"));
    const texts = messages.map((message) => JSON.stringify(message));
    statements.push(
      `INSERT INTO rooms VALUES (2, ${blob(composed)}, 3, ${texts.join("").length})`,
      ...messages.map(
        ({ message_id }, i) => `INSERT INTO chat VALUES (2, ${i + 1}, ${blob(message_id)}, ${blob(texts[i])})`,
      ),
    );
  }
  await sqlite(path, statements.join(";"));
  return path;
}

/** Uses such a store up, once it is migrated. `user` holds the room's topic, and has `queued` messages there. */
export async function assertOneRoom(client, { isBoth, user, queued }) {
  const messages = await client.history(composed);
  assert.deepEqual(
    pluck(messages, "content"),
    isBoth ? ["before", "hello", "between", "안녕", "after"] : ["hello", "안녕"],
  );
  assert.deepEqual(await client.history(decomposed), messages);
  for (const [i, { message_id }] of messages.entries())
    assert.deepEqual(await client.history(composed, { after: message_id }), messages.slice(i + 1));
  assert.deepEqual(await client.subscriptions("GET", { user }), [`chat/${composed}`]);

  const later = await client.post(decomposed, "mary", "later");
  const mail = await (await client.connect(websocket, { user })).rest();
  assert.deepEqual(asFrames(mail.splice(-1)), [{ message: later }]);
  assert.deepEqual(
    mail.map(({ data }) => data?.content ?? data),
    queued,
  );

  await deleteMessage(client, composed, messages[1]);
  const unread = messages.length - 1;
  assert.equal(await markRead(client, composed, messages[0], { user }), unread);
  assert.deepEqual(await roomsOf(client, { user }), [{ room: composed, unread, last_message: later }]);
  assert.deepEqual([await deleteRoom(client, composed), await deleteRoom(client, decomposed)], [true, false]);
}
