// One store's worth of everything, for the tests of moving into Redis.
import assert from "node:assert/strict";
import { Backend } from "../support/backend.js";
import { outline } from "../support/outline.js";
import { Cable } from "../support/redis_cable.js";
import { sse, websocket } from "../support/transports.js";
import { triggerFlags } from "../support/triggers.js";
import { pluck, range } from "../support/values.js";
import { until } from "../support/wait.js";

export const phone = { user: "alice", device: "phone", app: "rider" };
const tablet = { user: "alice", device: "tablet" };

/** The flags of every gateway, and a trigger's backend. One that is not `answering` leaves its events in the queue. */
export async function setUp({ answering }) {
  const backend = await Backend.start();
  if (answering) backend.handle = (call) => call.answer(204);
  const rules = triggerFlags({ trip: { webhook: backend.url } });
  return { backend, flags: ["--mailbox-messages", 5, "--room-messages", 140, ...rules] };
}

/** Sends a device `data` as number 1, which an overflow then drops while the device is away. */
async function loseNumbered(client, user) {
  const stream = await client.connect(sse, { user });
  await client.publish({ user, data: "sent" });
  await stream.take(1);
  await stream.disconnect();
  await client.publish(range(5).map((data) => ({ user, data })));
}

/** It leaves `olga` connected. */
export async function fill(client) {
  const stream = await client.connect(sse, { ...phone, platform: "android", topic: "news" });
  await client.register({ ...tablet, ephemeral: 1, topic: ["news/sport", "weather"] });
  await client.publish([
    { ...phone, data: "acknowledged" },
    { user: "alice", data: "replaced", dedup: "fare" },
    { ...phone, type: "trip.offer", data: { text: "라면" } },
  ]);
  await stream.take(3);
  await stream.ack(1);
  await stream.disconnect();
  await client.publish([
    { topic: "news/sport", priority: "low", data_base64: "AP8=", idempotency_key: "k" },
    { user: "alice", data: "replacement", dedup: "fare", idempotency_key: "k" },
    { ...tablet, data: "urgent", priority: "high", ttl: 1800 },
    { user: "bob", device: "tablet", data: "waiting" },
  ]);

  await client.register({ user: "carol" });
  for (const user of ["carol", "judy"]) await client.publish(range(6).map((data) => ({ user, data })));
  for (const user of ["henry", "ivan"]) await loseNumbered(client, user);

  await client.register({ user: "dave", topic: "weather" });
  await client.publish({ topic: "weather", data: "rain" });
  await client.register({ user: "erin", topic: "weather" });
  await client.publish({ topic: "weather/seoul", data: "snow" });
  await client.subscriptions("DELETE", { user: "dave" }, "weather");
  await client.publish({ topic: "weather", data: "cold", dedup: "degrees" });

  await client.register({ user: "member", topic: "chat/room" });
  await client.post("room", "john", "hello", { idempotency_key: "k" });
  await client.post("room", "김철수", "안녕");
  for (const i of range(150)) await client.post("long", "john", `${i}`);
  await client.publish(range(150).map((data) => ({ topic: "trip", data })));

  await client.connect(websocket, { user: "olga" });
  for (const kind of ["acked", "disconnected"])
    await client.subscriptions("PUT", { user: "watcher" }, `$events/${kind}`);
}

/** What operators see of the devices that are offline. */
export async function reports(client) {
  const identities = [phone, tablet, ...["carol", "dave", "erin"].map((user) => ({ user }))];
  const all = [];
  for (const identity of identities) {
    const { pending, undelivered } = await client.mailbox(identity);
    // Format 1 shows when Redis took a message, and not when its gateway did.
    const untimed = pending.map((each) => ({ ...each, time: null }));
    all.push({ ...(await client.device(identity)), pending: untimed, undelivered });
  }
  return all;
}

/** Uses the store up. `crashed` says that its numbers were voided. */
export async function assertAllSurvived(client, backend, { crashed = false } = {}) {
  const backlog = async (query) => (await client.connect(websocket, query)).rest();
  const first = async (query, count) => outline(await (await client.connect(websocket, query)).take(count));

  const replacement = await client.publish({ user: "alice", data: "a repeat", idempotency_key: "k" });
  const sport = await client.publish({ topic: "news/sport", data: "a repeat", idempotency_key: "k" });
  const received = await backlog({ ...phone, seq: 1 });
  const { seq, id } = received[0];
  assert.ok(crashed ? seq > 2 ** 20 : seq === 3, `the first number is ${seq}`);
  assert.deepEqual(received, [
    { seq, id, type: "trip.offer", data: { text: "라면" } },
    { seq: seq + 1, id: replacement, data: "replacement" },
    { seq: seq + 2, id: sport, topic: "news/sport", data_base64: "AP8=" },
  ]);

  await client.publish([
    { ...tablet, data: "newest fare", dedup: "fare" },
    { topic: "weather", data: "warm", dedup: "degrees" },
  ]);
  assert.deepEqual(await first(tablet, 6), ["overflow", "urgent", "rain", "snow", "newest fare", "warm"]);
  assert.deepEqual(outline(await backlog({ user: "dave" })), ["rain", "snow"]);
  assert.deepEqual(outline(await backlog({ user: "erin" })), ["snow", "warm"]);

  assert.deepEqual(await backlog({ user: "bob", device: "phone" }), []);
  assert.deepEqual(outline(await backlog({ user: "bob", device: "tablet" })), ["waiting"]);
  for (const user of ["carol", "judy"]) assert.deepEqual(await first({ user }, 6), ["overflow", 1, 2, 3, 4, 5]);
  assert.deepEqual(await first({ user: "ivan" }, 6), ["overflow", ...range(5)]);
  if (!crashed) assert.deepEqual(await first({ user: "henry", seq: 1 }, 5), range(5));

  const repeat = await client.post("room", "john", "a repeat", { idempotency_key: "k" });
  await client.post("room", "mary", "later");
  const messages = await client.history("room");
  assert.deepEqual(pluck(messages, "content"), ["hello", "안녕", "later"]);
  assert.deepEqual(messages[0], repeat);
  assert.deepEqual(pluck(await backlog({ user: "member" }), "data"), messages);
  const newest = await client.history("long", { limit: 100 });
  const older = await client.history("long", { limit: 100, before: newest[0].message_id });
  assert.deepEqual(pluck([...older, ...newest], "content"), range(150).slice(10).map(String));

  const posted = () => new Set(backend.calls.map(({ body }) => JSON.parse(body).data));
  await until("the trigger's queue to be worked off", () => posted().size === 150);
  backend.calls.length = 0;
}

/** The events that the watcher has been kept, as "kind user". It connects to take them. */
export async function keptEvents(client) {
  const events = await (await client.connect(websocket, { user: "watcher" })).rest();
  return events.map(({ topic, data, reason }) => reason ?? `${topic.split("/")[1]} ${data.user}`).sort();
}

/** A cable that calls `act` as the migration's batch of calls with this number is about to reach Redis. */
export async function cableWithTrap(redis, number, act) {
  const cable = await Cable.to(redis);
  let batches = 0;
  const isOfMigration = (text) => /_(import|freeze|retire|hold|append_event)\r|SCAN\r|\nGET\r|-to-2 /.test(text);
  cable.cutAt = {
    test(text) {
      if (isOfMigration(text) && batches++ === number) act();
      return false;
    },
  };
  return cable;
}
