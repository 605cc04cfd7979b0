import assert from "node:assert/strict";
import { test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { pluck, range } from "../e2e/support/values.js";
import { until } from "../e2e/support/wait.js";
import { serveWithKeys, tokenFor } from "./support/access.js";
import { send } from "./support/app.js";
import { becomes, browserSuite, crossBrowserSuite, openPage } from "./support/browser.js";
import { connect, hasHandled, reaches, read } from "./support/page-app.js";
import { startProxy } from "./support/proxy.js";

const news = { topics: ["news"] };
const deviceOf = (page) => read(page, "device");
const devicesOf = async (client, user = "alice") => pluck((await client.devices(user)).devices, "device").sort();
const stored = (page) => page.evaluate(() => [localStorage, sessionStorage].flatMap(Object.keys).sort());

/** One browser profile. `script` runs first in each of its pages. */
async function profile(url, script) {
  const first = await openPage("about:blank");
  if (script) await first.context().addInitScript(script);
  const blank = async () => {
    const page = await first.context().newPage();
    await page.goto(`${url}/healthz`);
    return page;
  };
  return { blank, tab: async (options) => connect(await blank(), url, options) };
}

/** Closes the tab, or crashes it, and waits until the gateway has noticed. Gives its device. */
async function end(page, client, { crash = false, user = "alice" } = {}) {
  const device = await deviceOf(page);
  if (crash) await Promise.all([page.waitForEvent("crash"), page.goto("chrome://crash").catch(() => {})]);
  else await Promise.all([page.waitForEvent("close"), page.close({ runBeforeUnload: true })]);
  await until("the tab to be offline", async () => !(await client.device({ user, device }))?.online);
  return device;
}

const origins = { "with Web Locks": undefined, "without Web Locks": () => delete Navigator.prototype.locks };

for (const [name, script] of Object.entries(origins)) {
  crossBrowserSuite(`tabs ${name}`, () => {
    test("a new tab gets what was published since the only one closed, and nothing that it had handled", async () => {
      const { gateway, client } = await serve();
      const proxy = await startProxy(gateway);
      Object.assign(proxy, { failWith: 502, failPaths: /ack/ });
      const { tab } = await profile(proxy.url, script);
      const first = await tab({ ...news, transport: "sse" });
      await send(client, "seen");
      await hasHandled(first, ["seen"]);
      const device = await end(first, client);
      await client.publish([{ user: "alice", data: "to the user" }, { topic: "news", data: "to the topic" }]);
      await hasHandled(await tab(news), ["to the user", "to the topic"]);
      assert.deepEqual(await devicesOf(client), [device]);
    });

    test("a new tab gets a gap if the gateway has forgotten the closed one, and has its topics again", async () => {
      const { gateway, client } = await serve(["--ephemeral-ttl", "1s"]);
      const { tab } = await profile(gateway.url, script);
      await end(await tab(news), client);
      await becomes(() => devicesOf(client), []);
      const next = await tab(news);
      await client.publish({ topic: "news", data: "later" });
      await hasHandled(next, [{ gap: "reset" }, "later"]);
    });

    test("tabs that open at once share out the closed ones' devices, and none replaces another", async () => {
      const { gateway, client } = await serve();
      const { blank, tab } = await profile(gateway.url, script);
      const [open, ...others] = [await tab(news), await tab(news), await tab(news)];
      for (const each of others) await end(each, client);
      const pages = await Promise.all(range(4).map(blank));
      await Promise.all(pages.map((page) => connect(page, gateway.url, news)));
      await client.publish({ topic: "news", data: "to all" });
      for (const page of [open, ...pages]) await becomes(() => page.evaluate(() => [window.handled.at(-1), window.errors]), ["to all", []]);
      assert.equal(new Set(await Promise.all([open, ...pages].map(deviceOf))).size, 5);
    });

    test("a reload keeps its own device, though another tab has closed since", async () => {
      const { gateway, client } = await serve();
      const { tab } = await profile(gateway.url, script);
      const [page, other] = [await tab(), await tab()];
      const device = await deviceOf(page);
      await page.reload();
      await end(other, client);
      assert.equal(await deviceOf(await connect(page, gateway.url)), device);
    });

    test("a closed client whose device another tab has taken gets a gap, and leaves that tab alone", async () => {
      const { gateway, client } = await serve();
      const { tab } = await profile(gateway.url, script);
      const first = await tab(news);
      const device = await deviceOf(first);
      await first.evaluate(() => window.ramen.close());
      await client.publish({ topic: "news", data: "missed" });
      const second = await tab(news);
      await first.evaluate(() => window.ramen.connect());
      await reaches(first, "open");
      await client.publish({ topic: "news", data: "both" });
      await hasHandled(first, [{ gap: "reset" }, "both"]);
      await hasHandled(second, ["missed", "both"]);
      assert.equal(await deviceOf(second), device);
    });
  });
}

crossBrowserSuite("tabs", () => {
  test("a device is left for a page with the same user and topics", async () => {
    const { gateway, client } = await serve();
    const { tab } = await profile(gateway.url);
    const device = await end(await tab(news), client);
    await client.publish({ topic: "news", data: "for the news page" });
    for (const options of [{ topics: ["sport"] }, { ...news, user: "bob" }]) assert.notEqual(await deviceOf(await tab(options)), device);
    await hasHandled(await tab(news), ["for the news page"]);
  });

  test("the name that is read before connecting is the one that it connects with", async () => {
    const { gateway, client } = await serve();
    const { tab } = await profile(gateway.url);
    const closed = await end(await tab(), client);
    for (const isTakenOver of [true, false]) {
      const page = await tab({ readsDevice: true });
      assert.equal(await page.evaluate(() => window.earlyDevice), await deviceOf(page));
      assert.equal((await deviceOf(page)) === closed, isTakenOver);
    }
  });

  test("a new client in the same page goes on from a closed one", async () => {
    const { gateway, client } = await serve();
    const page = await (await profile(gateway.url)).tab(news);
    await page.evaluate(() => void window.ramen.close());
    await client.publish({ topic: "news", data: "between" });
    await hasHandled(await connect(page, gateway.url, news), ["between"]);
  });

  test("signing out forgets the devices of all the user's tabs, and leaves nothing in the browser", async () => {
    const { gateway, client } = await serveWithKeys();
    const as = (user, options) => ({ user: undefined, token: tokenFor(user, news), ...options });
    const { tab } = await profile(gateway.url);
    const bob = await tab(as("bob"));
    const bobs = await stored(bob);
    const [page, open, closed] = [await tab(as("alice")), await tab(as("alice")), await tab(as("alice", news))];
    await end(closed, client);
    await send(client, "private");
    await Promise.all([page, open].map((each) => hasHandled(each, ["private"])));

    await page.evaluate(() => window.ramen.signOut());
    await reaches(open, "closed");
    assert.deepEqual(await devicesOf(client), []);
    for (const each of [page, open]) await becomes(() => stored(each), bobs);
    await page.evaluate(() => window.ramen.connect());
    await reaches(page, "open");
    await send(client, "afresh");
    await hasHandled(page, ["private", "afresh"]);
  });

  test("signing out also stops a tab that is reconnecting", async () => {
    const { gateway, client } = await serve();
    const proxy = await startProxy(gateway);
    const { tab } = await profile(proxy.url);
    const [page, away] = [await tab(), await tab()];
    Object.assign(proxy, { failWith: 502, failPaths: /ws|receive/ });
    proxy.cut();
    await reaches(away, "waiting");
    await page.evaluate(() => window.ramen.signOut());
    await reaches(away, "closed");
    assert.deepEqual([pluck(await away.evaluate(() => window.errors), "code"), await devicesOf(client)], [["revoked"], []]);
    await becomes(() => stored(away), []);
  });

  test("signing out with no token to be had fails, but leaves nothing in the browser", async () => {
    const { gateway } = await serveWithKeys();
    const page = await (await profile(gateway.url)).tab({ user: undefined, token: tokenFor("alice") });
    await page.reload();
    const code = await page.evaluate(async () => {
      const { RamenClient } = await import("/ramen.js");
      return new RamenClient({ token: () => Promise.reject(new Error("signed out")) }).signOut().catch(({ code }) => code);
    });
    assert.deepEqual([code, await stored(page)], ["token_failed", []]);
  });

  test("a tab keeps its device from page to page, whatever their topics", async () => {
    const { gateway, client } = await serve();
    const page = await (await profile(gateway.url)).tab({ topics: ["news", "old"] });
    await send(client, "once");
    await hasHandled(page, ["once"]);
    await page.reload();
    await client.publish({ topic: "news", data: "between" });
    await hasHandled(await connect(page, gateway.url, { topics: ["news", "sport"] }), ["between"]);
    assert.deepEqual(await read(page, "topics"), ["news", "sport"]);
  });

  test("two clients in one page each find their own device after a reload", async () => {
    const { gateway } = await serve();
    const page = await (await profile(gateway.url)).blank();
    const open = async (topic) => deviceOf(await connect(page, gateway.url, { topics: [topic] }));
    const devices = [await open("a"), await open("b")];
    await page.reload();
    assert.deepEqual([await open("a"), await open("b")], devices);
    assert.notEqual(...devices);
  });

  test("a reloaded tab asks again for what it had subscribed to, if its device was forgotten", async () => {
    const { gateway, client } = await serve();
    const page = await (await profile(gateway.url)).tab();
    await page.evaluate(() => window.ramen.subscribe("news"));
    const device = await deviceOf(page);
    await page.reload();
    await client.forget({ user: "alice", device });
    assert.deepEqual(await read(await connect(page, gateway.url), "topics"), ["news"]);
  });

  test("after the app has cleared localStorage, a reload still gets its mail", async () => {
    const { gateway, client } = await serve();
    const page = await (await profile(gateway.url)).tab(news);
    await page.evaluate(() => localStorage.clear());
    await page.reload();
    await client.publish({ topic: "news", data: "between" });
    await hasHandled(await connect(page, gateway.url, news), [{ gap: "reset" }, "between"]);
  });

  test("a closed client neither changes a device that another tab has taken, nor keeps one", async () => {
    const { gateway, client } = await serve();
    const { blank, tab } = await profile(gateway.url);
    const first = await tab(news);
    await first.evaluate(() => window.ramen.close());
    await (await blank()).evaluate(async (options) => {
      const { RamenClient } = await import("/ramen.js");
      await new RamenClient({ user: "alice", ...options }).publish({ topic: "news", data: "from a page that only publishes" });
    }, news);
    const second = await tab(news);
    await first.evaluate(() => window.ramen.unsubscribe("news"));
    await client.publish({ topic: "news", data: "still" });
    await hasHandled(second, ["from a page that only publishes", "still"]);
  });

  test("a name that was read before the user was known does not leave that user's mail behind", async () => {
    const { gateway, client } = await serveWithKeys();
    const { blank, tab } = await profile(gateway.url);
    for (const user of ["alice", "bob"]) await end(await tab({ ...news, user: undefined, token: tokenFor(user, news) }), client, { user });
    await client.publish({ topic: "news", data: "waiting" });
    const data = await (await blank()).evaluate(async ([token, options]) => {
      const ramen = new (await import("/ramen.js")).RamenClient({ ...options, token: () => token });
      window.early = ramen.device;
      ramen.connect();
      return new Promise((resolve) => ramen.on("message", ({ data }) => resolve(data)));
    }, [tokenFor("alice", news), news]);
    assert.equal(data, "waiting");
  });

  test("a page that never connected can sign out", async () => {
    const { gateway, client } = await serve();
    const { blank, tab } = await profile(gateway.url);
    await end(await tab(news), client);
    const page = await blank();
    await page.evaluate(async () => new (await import("/ramen.js")).RamenClient({ user: "alice" }).signOut());
    assert.deepEqual([await devicesOf(client), await stored(page)], [[], []]);
  });

  test("the storage keeps no more than 32 closed tabs", async () => {
    const { gateway } = await serve();
    const page = await (await profile(gateway.url)).blank();
    for (const number of range(36)) {
      await page.evaluate(() => sessionStorage.clear());
      await connect(page, gateway.url, { topics: [`order/${number}`] });
      await page.evaluate(() => window.ramen.close());
    }
    assert.equal(await page.evaluate(() => localStorage.length), 3 * 32);
  });

  const broken = {
    denied: () => ["localStorage", "sessionStorage"].forEach((name) => Object.defineProperty(window, name, { get() { throw new DOMException("denied", "SecurityError"); } })),
    full: () => (Storage.prototype.setItem = () => { throw new DOMException("full", "QuotaExceededError"); }),
  };
  for (const [name, script] of Object.entries(broken)) {
    test(`where storage is ${name}, a client still resumes after a close`, async () => {
      const { gateway, client } = await serve();
      const page = await (await profile(gateway.url, script)).blank();
      await connect(page, gateway.url, news);
      await page.evaluate(() => window.ramen.close());
      await client.publish({ topic: "news", data: "between" });
      await page.evaluate(() => window.ramen.connect());
      await hasHandled(page, ["between"]);
      assert.deepEqual(pluck(await page.evaluate(() => window.errors), "code"), name === "full" ? ["storage_failed"] : []);
    });
  }
});

// WebDriver BiDi, which drives Firefox, can neither crash a tab nor freeze one.
browserSuite("tabs that crash or freeze, in Chromium", () => {
  test("a crashed tab's device is taken over, ahead of one that closed earlier", async () => {
    const { gateway, client } = await serve();
    const { tab } = await profile(gateway.url);
    const [crashing, closing] = [await tab(news), await tab(news)];
    await end(closing, client);
    await send(client, "seen");
    await until("the ack", async () => (await client.device({ user: "alice", device: await deviceOf(crashing) })).pending === 0);
    await end(crashing, client, { crash: true });
    await client.publish({ topic: "news", data: "after the crash" });
    await hasHandled(await tab(news), ["after the crash"]);
  });

  test("a page that is back from the back/forward cache does not replace the tab that took its device", async () => {
    const { gateway, client } = await serve();
    const { tab } = await profile(gateway.url);
    const first = await tab();
    const fire = (type) => first.evaluate((name) => dispatchEvent(new PageTransitionEvent(name, { persisted: true })), type);
    await fire("pagehide");
    await fire("pageshow");
    await reaches(first, "open");
    await send(client, "alone");
    await hasHandled(first, ["alone"]);

    // A page in that cache is frozen, and its socket is cut.
    const debugging = await first.context().newCDPSession(first);
    await debugging.send("Debugger.enable");
    const paused = new Promise((resolve) => debugging.once("Debugger.paused", resolve));
    const returned = first.evaluate(`
      dispatchEvent(new PageTransitionEvent("pagehide", { persisted: true }));
      new Promise((resolve) => setTimeout(resolve)).then(() => { debugger; dispatchEvent(new PageTransitionEvent("pageshow", { persisted: true })); })`);
    await paused;
    const second = await tab();
    await debugging.send("Debugger.resume");
    await returned;
    await hasHandled(first, ["alone", { gap: "reset" }]);
    await send(client, "both");
    await hasHandled(second, ["both"]);
    await hasHandled(first, ["alone", { gap: "reset" }, "both"]);
  });
});
