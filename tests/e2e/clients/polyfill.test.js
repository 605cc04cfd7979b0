import assert from "node:assert/strict";
import polyfill from "event-source-polyfill";
import { Inbox } from "../support/inbox.js";
import { defer, test } from "../support/scope.js";
import { serve } from "../support/serve.js";

// It sends no Last-Event-ID header: it adds `lastEventId` to its first URL, which may hold a stale `seq`.
for (const query of ["user=alice", "user=alice&seq=0"]) {
  test(`event-source-polyfill, opened with ${query}, resumes after a restart with no repeats`, async () => {
    const { gateway, client } = await serve();
    const source = new polyfill.EventSourcePolyfill(`${gateway.url}/ramen/receive?${query}`);
    defer(() => source.close());
    const received = new Inbox();
    source.onmessage = ({ data }) => received.push(JSON.parse(data).data);

    await client.publish(["first", "second"].map((data) => ({ user: "alice", data })));
    assert.deepEqual(await received.take(2), ["first", "second"]);
    await gateway.restart();
    await client.publish({ user: "alice", data: "third" });
    assert.equal(await received.next(), "third");
  });
}
