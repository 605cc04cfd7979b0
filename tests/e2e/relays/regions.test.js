import assert from "node:assert/strict";
import { makeFile } from "../support/files.js";
import { assertError } from "../support/http.js";
import { Redis } from "../support/redis.js";
import { untilRegion } from "../support/relays.js";
import { suite, test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer } from "../support/tokens.js";
import { websocket } from "../support/transports.js";
import { positionSchema, typeFlags } from "../support/types.js";
import { pluck, range } from "../support/values.js";
import { Watcher } from "../support/watcher.js";

const alice = { user: "alice" };
const urgent = { ...alice, priority: "high", data: 0 };

function serveRegion(others = [], flags = []) {
  return serve(["--threads", 2, ...others.flatMap(({ gateway }) => ["--replicate-to", gateway.url]), ...flags]);
}

/** All that a region has for a device. */
async function waitingAt({ client }, device = alice) {
  const stream = await client.connect(websocket, device);
  return stream.rest();
}

function publishSome({ client }, count) {
  return client.publish(range(count).map((data) => ({ ...urgent, data })));
}

suite("two regions", () => {
  test("once acts within each region, a fallback is judged where it was accepted, and each withdraws its own", async () => {
    const far = await serveRegion();
    const near = await serveRegion([far]);
    const watchers = await Promise.all([near, far].map(({ client }) => Watcher.on(client, "$events/unacked")));
    const phone = await far.client.connect(websocket, { ...alice, device: "phone" });
    const tablet = await far.client.connect(websocket, { ...alice, device: "tablet" });
    const [offer, other] = await near.client.publish([
      { ...urgent, once: true },
      { ...urgent, fallback_after: 1, ttl: "2d" },
    ]);
    await Promise.all([phone.take(2), tablet.take(2)]);
    await phone.ack(1);
    assert.equal((await tablet.next()).message_id, offer);
    const unacked = await Promise.all(watchers.map((watcher) => watcher.unackedWithin(2, [alice.user])));
    assert.deepEqual(unacked, [[[other]], [[]]]);
    await far.client.withdraw(other, alice);
    assert.equal((await tablet.next()).message_id, other);
    assert.deepEqual(pluck(await waitingAt(near), "id"), [offer, other]);
  });

  test("volatile and retained messages stay in their region, and a volatile one that would leave is refused", async () => {
    const far = await serveRegion();
    const near = await serveRegion([far]);
    const [here, there] = await Promise.all(
      [near, far].map(({ client }) => client.connect(websocket, { ...alice, topic: "news" })),
    );
    const refusal = await near.client.tryPublish({ ...urgent, volatile: true });
    assert.equal(assertError(refusal, 400, /volatile/).code, "invalid_volatile");
    const news = { topic: "news", priority: "high", data: 0 };
    for (const message of [{ ...alice, volatile: true, data: 0 }, { ...news, volatile: true }, { ...news, retain: true }]) {
      const id = await near.client.publish(message);
      assert.equal((await here.next()).id, id);
    }
    const id = await near.client.publish(urgent);
    assert.equal((await there.next()).id, id);
    assert.deepEqual(await far.client.retained("news"), { messages: [] });
  });

  test("a type's priority and dedup key are forwarded, and the other region's types do not act", async () => {
    const theirs = typeFlags({ offer: { schema: "position.json" } }, { "position.json": positionSchema });
    const far = await serveRegion([], theirs);
    const near = await serveRegion([far], typeFlags({ offer: { priority: "high", dedup: true } }));
    await near.client.publish({ ...alice, type: "offer", data: "old" });
    await untilRegion(near, far.gateway.url, { messages_total: 1 });
    await near.client.publish({ ...alice, type: "offer", data: "new" });
    await untilRegion(near, far.gateway.url, { messages_total: 2, losses_total: 0 });
    assert.deepEqual(pluck(await waitingAt(far), "data"), ["new"]);
  });

  test("only users' high-priority messages are forwarded, as they were, less the receipt", async () => {
    const far = await serveRegion();
    const near = await serveRegion([far]);
    const phone = { ...alice, device: "phone", app: "rider", topic: "news" };
    const stream = await far.client.connect(websocket, phone);
    const ids = await near.client.publish(`[
      {"user":"alice","data":"medium"},
      {"user":"alice","data":"low","priority":"low"},
      {"topic":"news","data":"topic","priority":"high"},
      {"user":"alice","device":"tablet","data":"other device","priority":"high"},
      {"user":"alice","app":"driver","data":"other app","priority":"high"},
      {"user":"alice","type":"a\\"b","data":{"z":1.10,"data":"한"},"priority":"high","receipt":true},
      {"users":["bob","alice"],"data_base64":"AP8K","priority":"high"}
    ]`);
    await untilRegion(near, far.gateway.url, { messages_total: 4, up: 1, losses_total: 0 });
    assert.deepEqual(pluck(await stream.rest(), "text"), [
      `{"seq":1,"id":"${ids[5]}","type":"a\\"b","data":{"z":1.10,"data":"한"}}`,
      `{"seq":2,"id":"${ids[6]}","data_base64":"AP8K"}`,
    ]);
    assert.deepEqual(pluck(await waitingAt(far, { user: "bob" }), "id"), [ids[6]]);
  });

  test("priority, dedup and idempotency keys hold in the other region", async () => {
    const far = await serveRegion();
    const near = await serveRegion([far]);
    const local = await far.client.publish({ ...alice, data: "medium" });
    const keyed = { ...urgent, idempotency_key: "k" };
    const replacing = { ...urgent, dedup: "eta" };
    const [, newer, once] = await near.client.publish([replacing, replacing, keyed]);
    assert.equal(await near.client.publish(keyed), once);
    const last = await near.client.publish(urgent);
    await untilRegion(near, far.gateway.url, { messages_total: 4 });
    assert.equal(await far.client.publish(keyed), once, "a backend that fails over retries there");
    assert.deepEqual(pluck(await waitingAt(far), "id"), [newer, once, last, local]);
  });

  test("regions that name each other send nothing back, and pass nothing on", async () => {
    const [east, third] = [await serveRegion(), await serveRegion()];
    const west = await serveRegion([east, third]);
    await east.gateway.restart(["--replicate-to", west.gateway.url]);
    const first = await east.client.publish(urgent);
    await untilRegion(east, west.gateway.url, { messages_total: 1 });
    const second = await west.client.publish(urgent);
    for (const { gateway } of [east, third]) await untilRegion(west, gateway.url, { messages_total: 1 });
    const last = await east.client.publish(urgent);
    await untilRegion(east, west.gateway.url, { messages_total: 2 });

    for (const region of [east, west]) assert.deepEqual(pluck(await waitingAt(region), "id"), [first, second, last]);
    assert.deepEqual(pluck(await waitingAt(third), "id"), [second]);
  });

  const stores = { SQLite: async () => [], Redis: async () => ["--store", (await Redis.start()).url] };
  for (const [name, storeFlags] of Object.entries(stores)) {
    test(`on ${name}, a region that is lost and regained gets everything, though the sender crashed`, async () => {
      const far = await serveRegion([], await storeFlags());
      const near = await serveRegion([far], await storeFlags());
      const ids = await publishSome(near, 50);
      await untilRegion(near, far.gateway.url, { messages_total: 50 });
      await far.gateway.kill();
      ids.push(...(await publishSome(near, 1000)), ...(await publishSome(near, 100)));
      await untilRegion(near, far.gateway.url, { up: 0 });
      await near.gateway.kill();
      await near.gateway.start();
      ids.push(...(await publishSome(near, 50)));
      await far.gateway.start();

      const stream = await far.client.connect(websocket, alice);
      assert.deepEqual(pluck(await stream.take(ids.length), "id"), ids);
      assert.deepEqual(await stream.rest(), []);
      await untilRegion(near, far.gateway.url, { up: 1, losses_total: 0 });
    });
  }

  test("a wrong key loses nothing if it is put right in time", async () => {
    const far = await serveRegion([], ["--api-key", apiKey]);
    const near = await serveRegion([far], ["--replicate-key", "not-the-key-0123456789"]);
    const id = await near.client.publish(urgent);
    await near.gateway.program.printed("stderr", /the region \S+ takes no messages: .*401/);
    const key = makeFile("key", `${apiKey}\n`);
    await near.gateway.restart(["--replicate-to", `${far.gateway.url}/`, "--replicate-key-file", key]);
    await untilRegion(near, far.gateway.url, { messages_total: 1 });
    assert.deepEqual(pluck(await waitingAt({ client: far.client.with(bearer(apiKey)) }), "id"), [id]);
  });

  test("whatever one region accepts, another with the same limits does", async () => {
    const limits = ["--max-payload-bytes", 1024, "--max-json-depth", 8];
    const far = await serveRegion([], limits);
    const near = await serveRegion([far], limits);
    const fullest = [
      { data: "x".repeat(1022) },
      { data: "\u0085".repeat(511) },
      { data: "\u2028\u2029".repeat(170) },
      { data: null, data_base64: Buffer.alloc(1024).toString("base64") },
      { data: [[[[[[[[]]]]]]]] },
    ];
    const ids = [];
    for (const fields of fullest) ids.push(await near.client.publish({ ...urgent, ...fields }));
    await untilRegion(near, far.gateway.url, { messages_total: ids.length, losses_total: 0 });
    assert.deepEqual(pluck(await waitingAt(far), "text"), pluck(await waitingAt(near), "text"));
  });

  test("a message that the other region refuses is dropped alone", async () => {
    const far = await serveRegion([], ["--max-payload-bytes", 1024, "--max-name-bytes", 64]);
    const near = await serveRegion([far]);
    const [large, long] = [{ data: "x".repeat(2000) }, { type: "x".repeat(100) }];
    const ids = await near.client.publish([{}, large, {}, long, {}].map((fields) => ({ ...urgent, ...fields })));
    await untilRegion(near, far.gateway.url, { messages_total: 3, losses_total: 2, up: 1 });
    await near.gateway.program.printed("stderr", /refused a message: .*413.*payload_too_large[^]*refused .*400/);
    assert.deepEqual(pluck(await waitingAt(far), "id"), [ids[0], ids[2], ids[4]]);
  });
});
