// The JavaScript client's own options, in Node.
import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";
import { parseExactly, stringifyExactly } from "../../web/client/json.js";
import { defer, test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { range, seededRandom } from "../e2e/support/values.js";
import { until } from "../e2e/support/wait.js";
import { serveWithKeys, tokenFor } from "./support/access.js";
import { App, send } from "./support/app.js";
import { startProxy } from "./support/proxy.js";

for (const transport of ["sse", "ws"]) {
  test(`${transport}: with bigint, large integers are exact both ways, and nothing else changes`, async () => {
    const { gateway } = await serve();
    const app = await App.open(gateway.url, { transport, topics: ["news"], bigint: true });
    const data = { id: 9007199254740993n, low: -(10n ** 30n), safe: 9007199254740991, ratio: 0.1234567890123456, text: '"9007199254740993"' };
    await app.ramen.publish({ topic: "news", data });
    await app.ramen.publish({ topic: "news", data: "last" });
    assert.deepEqual(await app.through("last"), [data, "last"]);
  });
}

test("any value comes back the same from exact JSON", () => {
  const random = seededRandom(Number(process.env.RAMEN_TEST_SEED ?? 1));
  const text = () => range(random(6)).map(() => ['"', "\\", "12345678901234567890", ",", "라", "\n"][random(6)]).join("");
  const makers = [text, () => 2n ** 53n + BigInt(random(1e9)), () => random(1e9) / 7, () => random(1e9) * 1e30, () => null];
  const value = (depth) => (depth === 0 ? makers[random(makers.length)]() : { [text()]: range(random(4)).map(() => value(random(depth))) });
  for (const each of range(500).map(() => value(4))) assert.deepEqual(parseExactly(stringifyExactly(each)), each);
});

test("an async storage is waited for", async () => {
  const { gateway, client } = await serve();
  const proxy = await startProxy(gateway);
  Object.assign(proxy, { failWith: 502, failPaths: /ack/ });
  const items = new Map();
  const later = (method) => async (...values) => setImmediate().then(() => items[method](...values));
  const storage = { getItem: later("get"), setItem: later("set"), removeItem: later("delete") };
  const options = { transport: "sse", storage };
  const stuck = await App.open(proxy.url, { ...options, handle: ({ data }) => data === 3 && stuck.ramen.close().then(() => new Promise(() => {})) });
  await send(client, 1, 2, 3);
  await stuck.reaches("closed");
  assert.deepEqual(await (await App.open(proxy.url, options)).through(3), [3]);
});

test("a sign-out that cannot erase the storage still deletes the device, fails, and may be repeated", async () => {
  const { gateway, client } = await serve();
  const items = new Map();
  const storage = { getItem: (key) => items.get(key), setItem: (key, value) => items.set(key, value), removeItem: () => Promise.reject(new Error("read-only")) };
  const app = await App.open(gateway.url, { storage });
  await assert.rejects(app.ramen.signOut(), { code: "storage_failed" });
  assert.deepEqual([items.size, await client.device({ user: "alice" })], [2, undefined]);
  storage.removeItem = (key) => items.delete(key);
  await app.ramen.signOut();
  assert.equal(items.size, 0);
});

test("a handler that closes and connects again is not given the message twice for the sake of the next", async () => {
  const { gateway, client } = await serveWithKeys();
  const token = () => setImmediate(tokenFor("alice"));
  const app = await App.open(gateway.url, { token, handle: ({ data }) => data === 1 && void (app.ramen.close(), app.ramen.connect()) });
  const second = [];
  app.ramen.on("message", ({ data }) => second.push(data));
  await send(client, 1, 2);
  await until("the second handler", () => second.includes(2));
  assert.deepEqual([app.handled, second], [[1, 2], [1, 2]]);
});

test("a publish is given up before the gateway forgets its key, even if the timers stood still", async () => {
  const { gateway } = await serve();
  const proxy = await startProxy(gateway);
  const app = await App.open(proxy.url, { transport: "sse" });
  Object.assign(proxy, { failWith: 502, failPaths: /publish/ });
  const outcomes = Promise.allSettled([1, 2].map((data) => app.ramen.publish({ topic: "news", data })));
  await until("a try", () => proxy.queries("/ramen/publish").length > 0);
  const { now } = Date;
  defer(() => (Date.now = now));
  Date.now = () => now() + 241_000;
  assert.deepEqual((await outcomes).map(({ reason }) => reason.code), ["timeout", "timeout"]);
});
