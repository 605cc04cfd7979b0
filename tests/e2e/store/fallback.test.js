import assert from "node:assert/strict";
import { outline } from "../support/outline.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { sse } from "../support/transports.js";
import { pluck, range } from "../support/values.js";
import { untilClock } from "../support/wait.js";
import { Watcher } from "../support/watcher.js";

/** Long enough for a test to act first. */
const secondsToAct = 3;

for (const ending of ["stop", "kill"]) {
  /** `restart` also changes how users are spread over threads, and stays down until `time`. */
  async function serveWatched() {
    const { gateway, client } = await serve(["--threads", 4]);
    const watcher = await Watcher.on(client, "$events/unacked");
    let threads = 4;
    const restart = async (time = 0) => {
      await gateway[ending]();
      await untilClock(time);
      await gateway.restart(["--threads", --threads]);
      watcher.rewind();
    };
    return { client, watcher, restart };
  }

  test(`${ending}: with every device offline it comes once, at its time, unless it was suppressed before`, async () => {
    const { client, watcher, restart } = await serveWatched();
    const users = ["offline", "unknown", "acked", "withdrawn", "replaced", "erased"];
    for (const user of users.filter((each) => each !== "unknown")) await client.register({ user });
    const stream = await client.connect(sse, { user: "acked" });
    const due = Date.now() + 1000 * secondsToAct;
    const id = await client.publish({ users, type: "offer", data: "fare", dedup: "k", fallback_after: secondsToAct });
    await client.withdraw(id, { user: "withdrawn" });
    await client.publish({ user: "replaced", data: "newer", dedup: "k" });
    await client.erase("erased");
    await stream.ack((await stream.next()).seq);
    await restart();

    const { data } = await watcher.next("offline");
    assert.ok(Date.now() >= due - 100, "it came early");
    assert.deepEqual(data, { message_id: id, type: "offer", user: "offline", data: "fare" });
    assert.deepEqual(await watcher.unackedWithin(1, users), [[], [id], [], [], [], []]);
    assert.deepEqual(outline(await (await client.connect(sse, { user: "offline" })).rest()), ["fare"]);
  });

  test(`${ending}: it comes once if the gateway was down at its time, or until after the TTL`, async () => {
    const { client, watcher, restart } = await serveWatched();
    const users = range(4).map((i) => `user${i}`);
    for (const user of users.slice(0, 2)) await client.register({ user });
    const ids = await client.publish(
      [2, 300].map((ttl) => ({ users, data: `for ${ttl} s`, ttl, fallback_after: 1.5 })),
    );
    await restart(Date.now() + 2000);
    for (const user of users) {
      const events = pluck([await watcher.next(user), await watcher.next(user)], "data");
      assert.deepEqual(
        new Map(events.map(({ message_id, data }) => [message_id, data])),
        new Map([
          [ids[0], "for 2 s"],
          [ids[1], "for 300 s"],
        ]),
      );
    }
    assert.deepEqual(await watcher.unackedWithin(1, users), [[], [], [], []]);
  });

  test(`${ending}: an event that has come is neither lost nor made anew`, async () => {
    const { client, watcher, restart } = await serveWatched();
    const user = "alice";
    await client.publish({ user, data: "fare", fallback_after: 1 });
    const { id, data } = await watcher.next(user);
    await restart();
    const again = await watcher.next(user);
    assert.deepEqual([again.id, again.data], [id, data]);

    const sentinel = await client.publish({ user, data: null, fallback_after: 1 });
    for (let event; (event = await watcher.next(user)).data.message_id !== sentinel;) {
      assert.equal(ending, "kill", "only a crash may repeat it");
      assert.equal(event.id, id);
    }
  });
}
