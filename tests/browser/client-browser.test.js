import assert from "node:assert/strict";
import { codeBlocks } from "../e2e/support/docs.js";
import { order } from "../e2e/support/order.js";
import { outputOf } from "../e2e/support/program.js";
import { freePort } from "../e2e/support/raw.js";
import { test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { websocket } from "../e2e/support/transports.js";
import { seededRandom } from "../e2e/support/values.js";
import { until } from "../e2e/support/wait.js";
import { serveWithKeys, tokenFor } from "./support/access.js";
import { send, untilPending } from "./support/app.js";
import { becomes, crossBrowserSuite, openPage, otherOrigin } from "./support/browser.js";
import { connect, hasHandled, openApp, reaches, read, start } from "./support/page-app.js";
import { startProxy } from "./support/proxy.js";

crossBrowserSuite("ramen.js", () => {
  for (const transport of ["sse", "ws"]) {
    test(`${transport}: each message is handled once across a restart and a crash`, async () => {
      const { gateway, client } = await serve();
      const page = await openApp(gateway.url, { transport });
      await send(client, 1, 2);
      await gateway.restart();
      await send(client, 3, 4);
      await hasHandled(page, [1, 2, 3, 4]);
      await send(client, 5);
      await gateway.kill();
      await gateway.start();
      await send(client, 6);
      await hasHandled(page, [1, 2, 3, 4, 5, 6]);
    });

    test(`${transport}: each message is handled once across a silently cut link`, async () => {
      const { gateway, client } = await serve();
      const proxy = await startProxy(gateway);
      const page = await openApp(proxy.url, { transport });
      await send(client, 1);
      await hasHandled(page, [1]);
      proxy.cutSilently();
      await send(client, 2, 3);
      await hasHandled(page, [1, 2, 3]);
      assert.deepEqual(await page.evaluate(() => window.causes), ["silence"]);
    });

    test(`${transport}: bytes may arrive one at a time`, async () => {
      const { gateway, client } = await serve();
      const proxy = await startProxy(gateway);
      proxy.trickle = true;
      const values = ["라면 🍜", "a\n\ndata: b\u2028c\r", { seq: 9, event: "bye" }];
      await send(client, ...values);
      await hasHandled(await openApp(proxy.url, { transport }), values);
    });

    test(`${transport}: a 2 KB message takes at most 45% of its bytes, and the page's own large ones get through`, async () => {
      const { gateway, client } = await serve(["--heartbeat", "1h"]);
      const proxy = await startProxy(gateway);
      const page = await openPage(await otherOrigin());
      await connect(page, proxy.url, { transport, topics: ["news"] });
      const value = order(seededRandom(1), 2048);
      const before = proxy.bytesToClients;
      await send(client, value);
      await hasHandled(page, [value]);
      assert.ok(proxy.bytesToClients - before <= 0.45 * JSON.stringify(value).length, `${proxy.bytesToClients - before} bytes`);
      const own = [value, value, order(seededRandom(2), 100_000)];
      await page.evaluate((values) => Promise.all(values.map((data) => window.ramen.publish({ topic: "news", data }))), own);
      await hasHandled(page, [value, ...own]);
    });

    test(`${transport}: large integers, long text, bytes and times come through unchanged`, async () => {
      const { gateway, client } = await serve();
      const page = await openApp(gateway.url, { transport, topics: ["news"], bigint: true });
      await page.evaluate(() => window.ramen.on("message", (message) => (window.last = message)));
      const data = { id: 9007199254740993n, low: -(10n ** 30n), ratio: 0.1234567890123456, text: '"9007199254740993"🍜\n'.repeat(8000) };
      await page.evaluate((value) => window.ramen.publish({ topic: "news", data: value }), data);
      await hasHandled(page, [data]);
      const before = Date.now();
      await client.publish({ user: "alice", data_base64: "AP8=" });
      await becomes(() => page.evaluate(() => window.last.data_base64), "AP8=");
      const publishedAt = await page.evaluate(() => window.last.publishedAt.getTime());
      assert.ok(publishedAt >= before && publishedAt <= Date.now(), `published at ${publishedAt}, not just after ${before}`);
    });

    test(`${transport}: a page on another origin imports it, and uses a token`, async () => {
      const origin = await otherOrigin();
      const { gateway, client } = await serveWithKeys(["--allow-origin", origin]);
      const token = tokenFor("alice", { topics: ["news"] });
      const page = await connect(await openPage(origin), gateway.url, { transport, token, user: undefined, device: "phone" });
      assert.deepEqual(await page.evaluate(() => window.ramen.subscribe("news")), ["news"]);
      await client.publish({ topic: "news", data: "hello", receipt: true });
      await hasHandled(page, ["hello"]);
      await becomes(async () => (await client.device({ user: "alice", device: "phone" })).pending, 0);
    });
  }

  test("it falls back from WebSocket to SSE on the same sequence, and tries again on a new network", async () => {
    const { gateway, client } = await serve();
    const proxy = await startProxy(gateway);
    const page = await openApp(proxy.url);
    assert.equal(await read(page, "transport"), "ws");
    await send(client, 1, 2);
    await hasHandled(page, [1, 2]);

    proxy.blockWebSockets = true;
    await gateway.restart();
    await send(client, 3);
    await hasHandled(page, [1, 2, 3]);
    assert.equal(await read(page, "transport"), "sse");
    assert.equal(proxy.queries("/ramen/receive").at(-1).get("seq"), "2");

    proxy.blockWebSockets = false;
    await page.evaluate(() => dispatchEvent(new Event("online")));
    await becomes(() => read(page, "transport"), "ws");
  });

  test("it does not wait out its backoff when the network or the tab comes back", async () => {
    const { gateway } = await serve();
    const page = await openPage(`${gateway.url}/`);
    // With the page's timers stopped, only the event can end the pause.
    await page.evaluate(() => (window.setTimeout = () => 0));
    await connect(page, gateway.url);

    await gateway.restart();
    await reaches(page, "waiting");
    await page.context().setOffline(true);
    await page.context().setOffline(false);
    await reaches(page, "open");

    await gateway.restart();
    await reaches(page, "waiting");
    await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
    await reaches(page, "open");
  });

  test("a tab has its own ephemeral device, even when it starts with a copy of another's storage", async () => {
    const { gateway, client } = await serve();
    const first = await openApp(gateway.url);
    await first.reload();
    await connect(first, gateway.url);
    const [second] = await Promise.all([first.waitForEvent("popup"), first.evaluate(() => void open(location.href))]);
    await second.waitForLoadState();
    await connect(second, gateway.url);
    await send(client, "both");
    await hasHandled(first, ["both"]);
    await hasHandled(second, ["both"]);

    const names = [await read(first, "device"), await read(second, "device")];
    const { devices } = await client.devices("alice");
    assert.deepEqual(devices.map(({ device, ephemeral }) => [device, ephemeral]).sort(), names.sort().map((name) => [name, true]));
  });

  const goings = {
    "is closed": (page) => page.close({ runBeforeUnload: true }),
    "is left": (page) => page.goto("about:blank"),
    "goes out of view": (page) => page.evaluate(() => Object.defineProperty(document, "hidden", { value: true }).dispatchEvent(new Event("visibilitychange"))),
  };
  for (const [name, go] of Object.entries(goings)) {
    test(`a page that ${name} acknowledges what it has handled`, async () => {
      const { gateway, client } = await serve();
      const page = await connect(await openPage(await otherOrigin()), gateway.url, { transport: "sse", device: "default", ackIntervalMs: 3_600_000 });
      await send(client, 1);
      await hasHandled(page, [1]);
      await untilPending(client, 1);
      await go(page);
      await untilPending(client, 0);
    });
  }

  test("a reload resumes with nothing missed or repeated, though no ack got through", async () => {
    const { gateway, client } = await serve();
    const proxy = await startProxy(gateway);
    const page = await openApp(proxy.url, { transport: "sse" });
    const device = await read(page, "device");
    await send(client, 1);
    await hasHandled(page, [1]);
    proxy.failWith = 502;
    await page.reload();
    await until("the parting ack to fail", () => proxy.queries("/ramen/ack").length > 0);
    proxy.failWith = undefined;
    await send(client, 2);
    await connect(page, proxy.url, { transport: "sse" });
    await hasHandled(page, [2]);
    assert.equal(await read(page, "device"), device);
  });

  test("a reload as another user does not acknowledge with the first user's numbers", async () => {
    const { gateway, client } = await serveWithKeys();
    const as = (user) => ({ user: undefined, token: tokenFor(user), device: "kiosk" });
    await client.publish({ user: "bob", data: "for bob" });
    const unacknowledged = await client.connect(websocket, { user: "bob", device: "kiosk" });
    assert.equal((await unacknowledged.next()).seq, 1);
    await unacknowledged.disconnect();
    const page = await openApp(gateway.url, as("alice"));
    await send(client, "for alice");
    await hasHandled(page, ["for alice"]);
    await page.reload();
    await hasHandled(await connect(page, gateway.url, as("bob")), ["for bob"]);
  });

  test("the manual's page works as pasted, and says so if its url is wrong", async () => {
    const { gateway, client } = await serve();
    const [html] = codeBlocks("browser.md", "html");
    const at = (url, text) => text.replace("http://127.0.0.1:8080", url);
    const origin = (await otherOrigin(at(gateway.url, html))).replace("127.0.0.1", "localhost");
    const shows = (page, text) => page.getByText(text).waitFor();
    const publish = () => outputOf("sh", ["-c", at(gateway.url, codeBlocks("browser.md", "sh")[0])]);
    const page = await openPage(origin);
    await shows(page, "(open)");
    await publish();
    await shows(page, '"hello"');

    await page.goto("about:blank");
    await until("the tab to be offline", async () => !(await client.devices("alice")).devices[0].online);
    await publish();
    const next = await page.context().newPage();
    await next.goto(origin);
    await shows(next, '"hello"');

    const lost = await (await page.context().browser().newContext()).newPage();
    await lost.goto(await otherOrigin(at(`http://127.0.0.1:${await freePort()}`, html)));
    await shows(lost, "No gateway at");
    await lost.context().close();
  });

  test("a wrong url, a missing one and an origin that is not admitted are each reported, with the url", async () => {
    const origin = await otherOrigin();
    const { gateway } = await serve();
    const closed = await serveWithKeys();
    const cases = [
      [undefined, "wrong_url", `${origin}/ is not the gateway`],
      [`${gateway.url}/ramen`, "wrong_url", `${gateway.url}/ramen/ has the wrong path`],
      [closed.gateway.url, "unreachable", `--allow-origin ${origin}`],
    ];
    for (const [url, code, text] of cases) {
      const page = await openPage(origin);
      await start(page, url, { from: gateway.url });
      const [error] = await until("an error", () => page.evaluate(() => window.errors.length > 0 && window.errors));
      assert.ok(error.code === code && error.message.includes(text), JSON.stringify(error));
    }
  });

  test("a stock EventSource on another origin gets each message once across a restart", async () => {
    const origin = await otherOrigin();
    const { gateway, client } = await serveWithKeys(["--allow-origin", origin]);
    const page = await openPage(origin);
    await page.evaluate((url) => {
      window.handled = [];
      new EventSource(url).onmessage = (event) => window.handled.push(JSON.parse(event.data).data);
    }, `${gateway.url}/ramen/receive?token=${tokenFor("alice")}`);
    await send(client, 1, 2);
    await hasHandled(page, [1, 2]);
    await gateway.restart();
    await send(client, 3);
    await hasHandled(page, [1, 2, 3]);
  });

  test("a stock EventSource on an origin that is not admitted gets nothing", async () => {
    const { gateway } = await serveWithKeys();
    const page = await openPage(await otherOrigin());
    const outcome = await page.evaluate((url) => {
      const source = new EventSource(url);
      return new Promise((resolve) => (source.onopen = source.onerror = ({ type }) => resolve(type)));
    }, `${gateway.url}/ramen/receive?token=${tokenFor("alice")}`);
    assert.equal(outcome, "error");
  });
});
