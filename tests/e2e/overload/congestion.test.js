import assert from "node:assert/strict";
import { hasGrpc } from "../support/gateway.js";
import { allTransports, grpc } from "../support/grpc_stream.js";
import { openRaw } from "../support/raw.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer, keyFlags, makeToken } from "../support/tokens.js";
import { KiB, MiB, pluck, range } from "../support/values.js";
import { until } from "../support/wait.js";

// The write timeout is past any test's deadline, so only congestion can close a stream as slow.
const flags = ["--max-buffered-bytes", "8MiB", "--max-payload-bytes", "1MiB", "--write-timeout", "10m", "--threads", 1];

for (const transport of allTransports) {
  test(`${transport.name}: streams that do not read are closed once they congest the buffers, and others go on`, async () => {
    const { gateway, client } = await serve([...keyFlags, ...flags], { grpc: hasGrpc });
    const backend = client.with(bearer(apiKey));
    const queryOf = (sub, topic) => ({ token: makeToken({ sub, topics: [topic] }), topic });
    const slowCloses = () => backend.metric('ramen_closes_total{reason="slow"}');
    const isOnline = async (user) => (await backend.device({ user }))?.online;

    const reader = await client.connect(transport, queryOf("reader", "news"));
    const stalled = range(16).map((i) => `stalled${i}`);
    for (const user of stalled) {
      if (transport === grpc) (await client.connect(grpc, queryOf(user, "bulk"))).call.pause();
      else await openRaw(gateway.url, transport.rawRequest(queryOf(user, "bulk")), { reading: false });
      await until(`the stream of ${user}`, () => isOnline(user));
    }

    // Each stalled stream is left holding most of a large message: together, well over all of the buffers.
    // A paused gRPC client still takes in 16 frames, which the small ones use up.
    const bulk = await backend.publish([...range(20), "x".repeat(MiB - 2)].map((data) => ({ topic: "bulk", data })));

    const news = [];
    await until("a slow close", async () => {
      // Only a large request needs room in the buffers.
      const messages = [{ topic: "news", data: 1 }, { topic: "unheard", data: "x".repeat(200 * KiB) }];
      news.push((await backend.publish(messages))[0]);
      return (await slowCloses()) > 0;
    });
    assert.deepEqual(pluck(await reader.take(news.length), "id"), news);
    assert.equal(await isOnline("reader"), true);

    const closed = await until("a stalled device to be offline", async () => {
      const online = await Promise.all(stalled.map(isOnline));
      return stalled[online.indexOf(false)];
    });
    assert.deepEqual(pluck((await backend.mailbox({ user: closed })).pending, "id"), bulk);
  });
}
