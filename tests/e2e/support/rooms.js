// The chat routes that delete, mark and list. Those that begin with `try` give the whole answer.
import assert from "node:assert/strict";
import { expectStatus } from "./http.js";

const pathOf = (room) => `/chat/${encodeURIComponent(room)}`;

/** Posts each of `contents` in turn, and gives the messages. */
export async function postAll(client, room, contents, user = "john") {
  const messages = [];
  for (const content of contents) messages.push(await client.post(room, user, String(content)));
  return messages;
}

export function tryDeleteMessage(client, room, { message_id }, query) {
  return client.request("DELETE", `${pathOf(room)}/messages/${message_id}`, { query });
}

export async function deleteMessage(client, room, message, query) {
  assert.deepEqual(expectStatus(await tryDeleteMessage(client, room, message, query), 200), { deleted: true });
}

export function tryDeleteRoom(client, room) {
  return client.request("DELETE", pathOf(room));
}

/** Gives whether there was such a room. */
export async function deleteRoom(client, room) {
  return expectStatus(await tryDeleteRoom(client, room), 200).deleted;
}

export function tryMarkRead(client, room, { message_id }, query) {
  return client.request("PUT", `${pathOf(room)}/read`, { query: { ...query, message_id } });
}

/** Gives the count of messages still unread. */
export async function markRead(client, room, message, query) {
  return expectStatus(await tryMarkRead(client, room, message, query), 200).unread;
}

/** `{rooms, more}` */
export async function roomPage(client, query) {
  return expectStatus(await client.get("/chat", query), 200);
}

export async function roomsOf(client, query) {
  return (await roomPage(client, query)).rooms;
}

/** The frame that tells a socket of a deleted message. */
export function deletionOf({ message_id }) {
  return { deleted: { message_id } };
}

/** A device's events, as the frames that a room's socket gets for the same; a withdrawal is `{withdrawn: ID}`. */
export function asFrames(events) {
  return events.map((each) => {
    if (each.event === "withdrawn") return { withdrawn: each.message_id };
    if (each.type === "chat.message") return { message: each.data };
    return each.type === "chat.deleted" ? { deleted: each.data } : each;
  });
}
