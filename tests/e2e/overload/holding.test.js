import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { hasGrpc } from "../support/gateway.js";
import { allTransports, grpc } from "../support/grpc_stream.js";
import { isSanitized } from "../support/memory.js";
import { Program } from "../support/program.js";
import { defer, test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { transports, websocket } from "../support/transports.js";
import { KiB, pluck, range, unique } from "../support/values.js";
import { until } from "../support/wait.js";

const smallBufferReader = fileURLToPath(new URL("../support/small_buffer_reader.pl", import.meta.url));

const serveWith = (...flags) => serve(["--threads", 2, "--sync", "normal", ...flags], { grpc: hasGrpc });
const arrayOf = (count, bytes, fields) => JSON.stringify(range(count).map(() => ({ ...fields, data: "x".repeat(bytes) })));

/** The client acknowledges nothing. */
async function assertBurstArrives(client, transport, recipient, messageBytes) {
  const body = arrayOf(28, messageBytes, recipient);
  const stream = await client.connect(transport, { user: "alice", topic: "news" });
  const arrays = await Promise.all(range(16).map(() => client.publish(body)));
  const received = (await stream.rest()).map(({ id, reason }) => id ?? `a gap: ${reason}`);
  arrays.sort((a, b) => received.indexOf(a[0]) - received.indexOf(b[0]));
  assert.deepEqual(received, arrays.flat());
}

for (const recipient of [{ user: "alice" }, { topic: "news" }]) {
  const [kind] = Object.keys(recipient);

  for (const transport of allTransports) {
    test(`${transport.name}: a reader loses nothing of 16 arrays at once to a ${kind}, each past its mailbox`, async () => {
      const { client } = await serveWith("--mailbox-bytes", "256KiB");
      await assertBurstArrives(client, transport, recipient, 16 * KiB);
    });
  }

  test(`the answer for a ${kind} waits for a client that is far behind, and other answers do not`, async () => {
    const { client } = await serveWith("--mailbox-bytes", "256KiB");
    // A client that pauses counts as reading for only a moment, which a busy machine may miss.
    await until("another publish to be answered while one waits", async () => {
      const [user, topic] = [unique("user"), unique("topic")];
      const to = kind === "user" ? { user } : { topic: `${topic}/below` };
      const stream = await client.connect(websocket, { user, topic });
      stream.socket.pause();
      const answered = [];
      const publish = (name, body) => client.publish(body).then(() => answered.push(name));
      const large = publish("large", arrayOf(28, 250 * KiB, to));
      await until("the array to be queued", async () => (await client.device({ user })).pending > 0);
      const small = publish("small", { ...to, data: 1 });
      for (const data of range(5)) await publish("other", [{ user: "bob", data }, { topic: "other", data }]);
      stream.socket.resume();
      await Promise.all([large, small]);
      return answered.lastIndexOf("other") === 4 && (await stream.rest()).length === 29;
    });
  });
}

test("with the default mailbox, a reader loses nothing of 16 arrays of 7 MB at once", async () => {
  const { gateway, client } = await serveWith("--max-buffered-bytes", "512MiB", "--payload-cache-bytes", "32MiB");
  await assertBurstArrives(client, websocket, { user: "alice" }, (isSanitized(gateway) ? 60 : 244) * KiB);
});

for (const transport of hasGrpc ? [websocket, grpc] : [websocket]) {
  test(`${transport.name}: a client that stops reading gets a gap, and then holds no one`, async () => {
    const { client } = await serveWith("--mailbox-bytes", "256KiB", "--write-timeout", "10m");
    const user = "alice";
    const stream = await client.connect(transport, { user });
    const flow = stream.call ?? stream.socket;
    flow.pause();
    const body = arrayOf(28, 100 * KiB, { user });
    await until("an overflow", async () => {
      await client.publish(body);
      return pluck((await client.mailbox({ user })).undelivered, "sent").includes(false);
    });
    // Were each held for its 5 s, these would pass the deadline.
    let count = 0;
    await until("20 publishes", async () => (await client.publish(arrayOf(2, 200 * KiB, { user }))) && ++count === 20);
    flow.resume();
    const gaps = (await stream.rest()).filter(({ event }) => event === "gap");
    assert.equal(gaps[0]?.reason, "overflow");
  });
}

for (const transport of transports) {
  test(`${transport.name}: a high message overtakes the full mailbox of a slow reader`, async () => {
    const { gateway, client } = await serveWith("--mailbox-bytes", "256KiB");
    const user = "alice";
    const reader = new Program("perl", [smallBufferReader, gateway.port, transport.rawRequest({ user })], { input: null });
    defer(() => reader.signal("SIGKILL"));
    await until("the stream", async () => (await client.device({ user }))?.online);
    const low = await client.publish(arrayOf(250, 4 * KiB, { user, priority: "low" }));
    const high = await client.publish({ user, priority: "high", data: "high" });
    await until("the high one to be queued", async () => pluck((await client.mailbox({ user })).pending, "id").includes(high));
    reader.endInput();
    const { index } = await reader.printed("stdout", new RegExp(high));
    assert.ok(index < 128 * KiB, `it came after ${index} bytes`);
    await reader.printed("stdout", new RegExp(low.at(-1)));
  });
}
