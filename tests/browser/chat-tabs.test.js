import assert from "node:assert/strict";
import { Redis, serveOn } from "../e2e/support/redis.js";
import { test } from "../e2e/support/scope.js";
import { pluck } from "../e2e/support/values.js";
import { until } from "../e2e/support/wait.js";
import { serveWithKeys } from "./support/access.js";
import { becomes, browserSuite, crossBrowserSuite } from "./support/browser.js";
import { button, comeOnline, cutOff, fillIn, follow, isIn, join, joinBehindProxy, linkFor, listsRooms, numbered, openRoom, openTab, posted, reaches, say, shows, showsUnsent, tells, traces } from "./support/chat.js";
import { startProxy } from "./support/proxy.js";

/** From the tab's next page on, a timer that is due waits. Gives the function that runs those, once the 500 ms ones are due. */
async function holdTimers(tab) {
  await tab.addInitScript(() => {
    const { setTimeout } = window;
    let release;
    const released = new Promise((resolve) => (release = resolve));
    window.setTimeout = (task, delayMs) => setTimeout(() => released.then(task), delayMs);
    window.releaseTimers = () => new Promise((resolve) => setTimeout(() => resolve(release()), 500));
  });
  return () => tab.evaluate(() => window.releaseTimers());
}

crossBrowserSuite("the chat in several tabs", () => {
  test("Sign out reaches a tab that is showing another page", async () => {
    const { gateway } = await serveWithKeys();
    const page = await follow(linkFor(gateway.url, "alice"));
    const tab = await openTab(page, linkFor(gateway.url, "alice"));
    await reaches(tab, "Connected");
    await tab.goto(`${gateway.url}/web/icon.svg`);
    await button(page, "Sign out").click();
    await page.locator("#token").waitFor();
    await until("the other tab's storage to follow", () => tab.evaluate(() => localStorage.length === 0));
    await tab.goBack();
    await tab.locator("#token").waitFor();
    assert.doesNotMatch(await traces(tab), /eyJ|alice/);
  });

  test("Sign out reaches a tab that was loading, and got no event for it", async () => {
    const { gateway } = await serveWithKeys();
    const page = await follow(linkFor(gateway.url, "alice"));
    const tab = await openTab(page, linkFor(gateway.url, "alice"));
    await reaches(tab, "Connected");
    await tab.addInitScript(() => addEventListener("storage", (event) => event.stopImmediatePropagation()));
    const release = await holdTimers(tab);
    // With no room in the address, it asks the gateway before it lets the member in.
    await tab.addInitScript(() => {
      const { fetch } = window;
      const allowed = new Promise((resolve) => (window.allowFetches = resolve));
      window.fetch = (...args) => allowed.then(() => fetch(...args));
    });
    await tab.goto(`${gateway.url}/`);
    await button(page, "Sign out").click();
    await until("the other tab's storage to follow", () => tab.evaluate(() => localStorage.length === 0));
    await tab.evaluate(() => window.allowFetches());
    await reaches(tab, "Connected");
    await release();
    await tab.locator("#token").waitFor();
    assert.doesNotMatch(await traces(tab), /eyJ|alice/);
  });

  test("Sign out reaches a tab that went to another page while the gateway had yet to let it in", async () => {
    const { gateway } = await serveWithKeys();
    const page = await follow(linkFor(gateway.url, "alice"));
    const tab = await openTab(page, linkFor(gateway.url, "alice"));
    await reaches(tab, "Connected");
    await tab.addInitScript(() => {
      if (location.search === "?unanswered") window.fetch = () => new Promise(() => {});
    });
    await tab.goto(`${gateway.url}/?unanswered`);
    await until("the sign-in to begin", () => tab.evaluate(() => Object.keys(sessionStorage).some((key) => key.includes("offered"))));
    await tab.goto(`${gateway.url}/web/icon.svg`);
    await button(page, "Sign out").click();
    await until("the other tab's storage to follow", () => tab.evaluate(() => localStorage.length === 0));
    await tab.goto(`${gateway.url}/`);
    await tab.locator("#token").waitFor();
    assert.doesNotMatch(await traces(tab), /eyJ|alice/);
  });

  test("another page that clears the storage just after loading neither signs out nor loses a message", async () => {
    const { client, proxy, page } = await joinBehindProxy();
    const mend = cutOff(proxy, /\/message$/);
    await say(page, "kept");
    const release = await holdTimers(page);
    await page.reload();
    await showsUnsent(page, ["kept"]);
    await page.evaluate(() => addEventListener("storage", ({ key }) => (window.isCleared ||= key === null)));
    await (await openTab(page, `${proxy.url}/web/icon.svg`)).evaluate(() => localStorage.clear());
    await until("the event", () => page.evaluate(() => window.isCleared));
    await release();
    await showsUnsent(page, ["kept"]);
    mend();
    await comeOnline(page);
    await posted(client, ["kept"]);
  });

  test("a message that another tab posts stays in view in a tab whose token has expired", async () => {
    const { gateway, client } = await serveWithKeys();
    const page = await follow(linkFor(gateway.url, "alice"));
    const tab = await openTab(page, linkFor(gateway.url, "alice"));
    await reaches(tab, "Connected");
    const error = { code: "token_expired", message: "the token has expired" };
    await page.route("**/chat/**", (route) => route.fulfill({ status: 401, json: { error } }));
    await page.reload();
    await tells(page, "Your sign-in has expired");
    await say(page, "one", "two");
    await posted(client, ["one", "two"]);
    await becomes(() => page.locator(".unsent .note").allTextContents(), ["Sent", "Sent"]);
    await showsUnsent(page, ["one", "two"]);
    await shows(tab, ["one", "two"]);
    await showsUnsent(tab, []);
  });
});

browserSuite("the chat in several rooms and gateways, in Chromium alone", () => {
  test("a message that went out to a room that was left, and then deleted, is not shown as sent", async () => {
    const { client, proxy, page } = await joinBehindProxy();
    const mend = cutOff(proxy, /\/message$/);
    await say(page, "regretted");
    await openRoom(page, "other");
    await listsRooms(page, ["lobby, 1 unsent", "other"]);
    mend();
    await comeOnline(page);
    await listsRooms(page, ["lobby", "other"]);
    await posted(client, ["regretted"]);
    await client.request("DELETE", "/chat/lobby");
    await page.goBack();
    await isIn(page, "lobby");
    await reaches(page, "Connected");
    await showsUnsent(page, []);
  });

  test("behind a balancer, a gateway's crash loses, repeats and reorders nothing", async () => {
    const redis = await Redis.start();
    const [a, b] = [await serveOn(redis), await serveOn(redis)];
    const proxy = await startProxy([a.gateway, b.gateway]);
    const page = await join(proxy.url, "alice", "lobby");
    const tab = await fillIn(await openTab(page, `${proxy.url}/`), "alice", "lobby");
    const texts = numbered(9);
    await say(page, ...texts.slice(0, 3));
    await Promise.all([say(page, ...texts.slice(3, 6)), a.gateway.kill()]);
    await a.gateway.start();
    await Promise.all([say(page, ...texts.slice(6)), b.gateway.restart()]);
    await comeOnline(page, tab);
    for (const each of [page, tab]) {
      await shows(each, texts);
      await showsUnsent(each, []);
    }
    assert.deepEqual(pluck(await b.client.history("lobby"), "content"), texts);
  });
});
