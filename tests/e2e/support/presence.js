import assert from "node:assert/strict";
import { expectStatus } from "./http.js";
import { websocket } from "./transports.js";
import { unique } from "./values.js";
import { untilEqual } from "./wait.js";

export const online = (user) => ({ user, online: true });
export const offline = (user) => ({ user, online: false });

export function tryPresence(client, topic, query) {
  return client.get("/ramen/presence", { topic, ...query });
}

/** `{count, users, more}` */
export async function presenceAt(client, topic, query) {
  return expectStatus(await tryPresence(client, topic, query), 200);
}

/** Waits until just these users are at `topic`, as one client or each of several is told. */
export async function untilPresent(clients, topic, users) {
  const expected = { count: users.length, users: [...users].sort() };
  for (const client of [clients].flat())
    await untilEqual(`the presence at ${topic}`, async () => (await tryPresence(client, topic)).json, expected);
}

/** A device of a new user's that subscribes to the presence at `topic`. */
export function listenTo(client, topic, transport = websocket) {
  return client.connect(transport, { user: unique("listener"), topic: `$presence/${topic}` });
}

/** The data of a stream's next event, which must be a change of presence. */
export async function nextChange(stream) {
  const event = await stream.next();
  assert.equal(event.type, "presence", `not a change of presence: ${JSON.stringify(event)}`);
  return event.data;
}

/** Connects a device that holds `topic`. The next thing that `listener` hears must be that its user has come. */
export async function arrive(client, topic, listener, { transport = websocket, ...query } = {}) {
  const stream = await client.connect(transport, { user: unique("user"), topic, ...query });
  assert.deepEqual(await nextChange(listener), online(stream.identity.user));
  return stream;
}
