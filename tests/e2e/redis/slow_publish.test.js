// A topic's message goes to the log of each prefix, and a device may change its topics between two of those.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis, serveOn } from "../support/redis.js";
import { Cable } from "../support/redis_cable.js";
import { test } from "../support/scope.js";
import { websocket } from "../support/transports.js";
import { KiB, pluck, range } from "../support/values.js";

const user = "alice";

/** Over the 100 ms after which a publish tries again where it found no subscriber. */
const stallMs = 150;

/** Publishes an array, which stalls on the way to Redis at its middle while `change` runs. Gives the indexes received. */
async function publishAcross(messages, before, change) {
  const redis = await Redis.start();
  const cable = await Cable.to(redis);
  const [{ client: slow }, { client }] = [await serveOn(cable), await serveOn(redis)];
  await client.register({ user, ...before });
  let changed;
  const during = () => (changed = sleep(stallMs).then(() => change(client)));
  cable.stall = { at: `index${messages.length / 2}.`, during };
  await slow.publish(messages.map((message, i) => ({ data: null, ...message, type: `index${i}.` })));
  assert.ok(changed, "the publish never stalled");
  await changed;
  const events = await (await client.connect(websocket, { user })).rest();
  return pluck(events, "type").map((type) => Number(/\d+/.exec(type)[0]));
}

const subscribe = (client) => client.subscriptions("PUT", { user }, "trip");
const large = "x".repeat(60 * KiB);
const arrays = {
  "one topic": range(1000).map(() => ({ topic: "trip/1" })),
  "many topics": range(1000).map((i) => ({ topic: `trip/${i}` })),
  "large messages": range(40).map(() => ({ topic: "trip/1", data: large })),
};

for (const [name, messages] of Object.entries(arrays)) {
  test(`a device that subscribes during a slow array of ${name} gets the rest of it in order`, async () => {
    const received = await publishAcross(messages, {}, subscribe);
    assert.ok(received[0] <= messages.length / 2 + 1);
    assert.deepEqual(received, range(messages.length).slice(received[0]));
  });

  test(`a device that moves to a wider topic during a slow array of ${name} misses none`, async () => {
    const topic = messages[0].topic;
    const received = await publishAcross(messages, { topic }, subscribe);
    const due = range(messages.length).filter((i) => messages[i].topic === topic || i > messages.length / 2);
    assert.deepEqual(received.filter((i) => due.includes(i)).filter((i, at, all) => all.indexOf(i) === at), due);
  });
}

test("the last of a slow array's messages with one dedup key stays", async () => {
  const messages = range(1000).map(() => ({ topic: "trip/1", dedup: "location" }));
  assert.deepEqual(await publishAcross(messages, {}, subscribe), [999]);
});

test("a topic's message does not come after the user's that follows it in a slow array", async () => {
  const messages = range(1000).map((i) => (i === 0 ? { topic: "trip/1" } : { user }));
  const received = await publishAcross(messages, {}, subscribe);
  assert.deepEqual(received, range(1000).slice(1));
});
