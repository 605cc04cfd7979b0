import assert from "node:assert/strict";
import { test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { until } from "../e2e/support/wait.js";
import { becomes, browserSuite, crossBrowserSuite } from "./support/browser.js";
import { button, comeOnline, composer, cutOff, fillIn, hasDraft, join, joinBehindProxy, listsRooms, numbered, openRoom, openTab, postAll, posted, reaches, say, shows, showsUnsent, tells, traces } from "./support/chat.js";

const POSTS = /\/message$/;
const three = ["one", "two", "three"];
const everything = (page) => page.locator("#scroller .content").allTextContents();
const tries = (proxy) => proxy.queries("/chat/lobby/message").length;

const secondTab = async (page, url) => fillIn(await openTab(page, `${url}/`), "alice", "lobby");

crossBrowserSuite("what the chat has not sent", () => {
  test("messages and a draft from while the gateway was down survive a reload, and are posted once, in order", async () => {
    const { gateway, client } = await serve();
    const page = await join(gateway.url, "alice", "lobby");
    await gateway.stop();
    await say(page, ...three);
    await composer(page).fill("half-writ");
    await page.goto("about:blank");
    await gateway.start();
    await page.goto(`${gateway.url}/?room=lobby`);
    await shows(page, three);
    await hasDraft(page, "half-writ");
    await showsUnsent(page, []);
    await posted(client, three);
  });

  test("they are shown after a reload that is still cut off, and outlast their tab", async () => {
    const { client, proxy, page } = await joinBehindProxy();
    const mend = cutOff(proxy);
    await say(page, ...three);
    await composer(page).fill("half-writ");
    await page.reload();
    await showsUnsent(page, three);
    await hasDraft(page, "half-writ");

    const tab = await openTab(page, "about:blank");
    await page.close({ runBeforeUnload: true });
    await until("the tab to close", () => page.isClosed());
    mend();
    await tab.goto(`${proxy.url}/`);
    await fillIn(tab, "alice", "lobby");
    await posted(client, three);
    await hasDraft(tab, "half-writ");
  });

  test("three messages are posted in order after a day offline", async () => {
    const { client, proxy, page } = await joinBehindProxy({ prepare: (page) => page.clock.install() });
    const mend = cutOff(proxy, POSTS);
    await say(page, ...three);
    for (const time of ["06:00", "24:00:00"]) {
      const before = tries(proxy);
      await until("another try", async () => {
        await page.clock.fastForward(time);
        return tries(proxy) > before;
      });
    }
    assert.equal(await page.getByText("Not sent").count(), 0);
    mend();
    await comeOnline(page);
    await posted(client, three);
    await becomes(() => everything(page), three);
  });

  test("a post whose answer was lost is shown once, though its repeat never gets through", async () => {
    const { client, proxy, page } = await joinBehindProxy({ prepare: (page) => page.clock.install() });
    proxy.cutSilently();
    proxy.onAnswer = (url) => POSTS.test(url.pathname) && cutOff(proxy) && proxy.cut();
    await say(page, "once");
    await page.getByText("Will be sent when the connection is back.").waitFor();
    await page.clock.fastForward("06:00");
    cutOff(proxy, POSTS);
    await comeOnline(page);
    await shows(page, ["once"]);
    await showsUnsent(page, []);
    await posted(client, ["once"]);
  });

  test("nor is it posted again when the room has moved on by more than a page", async () => {
    const { client, proxy, page } = await joinBehindProxy();
    proxy.cutSilently();
    proxy.onAnswer = (url) => POSTS.test(url.pathname) && cutOff(proxy) && proxy.cut();
    await say(page, "once", "next");
    await posted(client, ["once"]);
    await page.goto("about:blank");
    const later = numbered(55);
    await postAll(client, later);
    Object.assign(proxy, { onAnswer() {}, failWith: undefined });
    await page.goto(`${proxy.url}/?room=lobby`);
    await becomes(async () => (await everything(page)).slice(-2), ["message 54", "next"]);
    await showsUnsent(page, []);
    assert.deepEqual((await client.history("lobby", { limit: 100 })).map(({ content }) => content), ["once", ...later, "next"]);
  });

  test("two tabs keep each other's messages in order, and each its own draft", async () => {
    const { client, proxy, page } = await joinBehindProxy();
    await composer(page).fill("not for the second tab");
    const tab = await secondTab(page, proxy.url);
    await showsUnsent(tab, ["not for the second tab"]);
    await hasDraft(tab, "");
    const mend = cutOff(proxy, POSTS);
    const texts = numbered(6);
    for (const [index, text] of texts.entries()) await say([page, tab][index % 2], text);
    await composer(page).fill("first's");
    await composer(tab).fill("second's");
    await showsUnsent(page, [...texts, "second's"]);
    for (const each of [page, tab]) await each.reload();
    await hasDraft(page, "first's");
    await hasDraft(tab, "second's");

    mend();
    await comeOnline(page, tab);
    for (const each of [page, tab]) await shows(each, texts);
    await posted(client, texts);
    await showsUnsent(page, ["second's"]);
    await button(page, "Edit").click();
    await hasDraft(page, "second's\nfirst's");
    await hasDraft(tab, "");
  });

  test("two tabs that load at once show each other's draft once", async () => {
    const { proxy, page } = await joinBehindProxy();
    const tab = await secondTab(page, proxy.url);
    await composer(page).fill("own");
    await composer(tab).fill("draft");
    await showsUnsent(page, ["draft"]);
    // So that the first tab starts while the second is taking up its draft.
    await page.addInitScript(() => {
      for (const end = Date.now() + 400; Date.now() < end; );
    });
    await tab.addInitScript(() => {
      const { removeItem } = Storage.prototype;
      Storage.prototype.removeItem = function (key) {
        removeItem.call(this, key);
        for (const end = Date.now() + 700; Date.now() < end; );
      };
    });
    await Promise.all([page.reload(), tab.reload()]);
    await hasDraft(tab, "draft");
    await composer(tab).fill("changed");
    await showsUnsent(page, ["changed"]);
    await button(page, "Edit").click();
    await hasDraft(tab, "");
  });

  test("a room that was left keeps its draft, and its messages still go out", async () => {
    const { client, proxy, page } = await joinBehindProxy();
    const mend = cutOff(proxy, /lobby\/message$/);
    await say(page, ...three);
    await composer(page).fill("half-writ");
    await openRoom(page, "other");
    await listsRooms(page, ["lobby, 3 unsent", "other"]);
    await hasDraft(page, "");
    await say(page, "not held up");
    await becomes(() => everything(page), ["not held up"]);
    mend();
    await comeOnline(page);
    await posted(client, three);
    await listsRooms(page, ["lobby, draft", "other"]);
    await page.goBack();
    await hasDraft(page, "half-writ");
  });

  test("a refused paste stays in its place, holds nothing up, and can be retried, edited and discarded", async () => {
    const { gateway, client, page } = await joinBehindProxy();
    const [paste, second, third] = ["x", "y", "z"].map((letter) => letter.repeat(17_000));
    const actOn = (text, name) => button(page.locator(".unsent").filter({ hasText: text.slice(0, 9) }), name).click();
    await say(page, "before", paste, "after");
    await posted(client, ["before", "after"]);
    await postAll(client, ["newer"]);
    await becomes(() => everything(page), ["before", paste, "after", "newer"]);
    await page.reload();
    await becomes(() => everything(page), ["before", paste, "after", "newer"]);
    assert.equal(await page.locator(".note").textContent(), "Not sent. This message is too long: about 16,384 characters fit. Edit it, and send it in parts.");

    await say(page, second, third);
    await composer(page).fill("typed since");
    await actOn(second, "Edit");
    await hasDraft(page, `${second}\ntyped since`);
    await actOn(third, "Discard");
    await showsUnsent(page, [paste]);
    await gateway.restart(["--max-chat-bytes", 20_000]);
    await actOn(paste, "Retry");
    await posted(client, ["before", "after", "newer", paste]);
    await page.reload();
    await becomes(() => everything(page), ["before", "after", "newer", paste]);
  });

  test("where storage is denied it works, says so, and keeps the text in the tab", async () => {
    const deny = () => {
      const get = () => {
        throw new DOMException("denied", "SecurityError");
      };
      for (const name of ["localStorage", "sessionStorage"]) Object.defineProperty(window, name, { get });
    };
    const { client, proxy, page } = await joinBehindProxy({ prepare: (page) => page.addInitScript(deny).then(() => page.reload()) });
    const mend = cutOff(proxy, POSTS);
    await say(page, ...three);
    await composer(page).fill("half-writ");
    await tells(page, "not saving what you write");
    await openRoom(page, "other");
    await page.goBack();
    await hasDraft(page, "half-writ");
    mend();
    await say(page, "whole");
    await comeOnline(page);
    await posted(client, [...three, "whole"]);
    await page.locator("#unsaved").waitFor({ state: "hidden" });
  });
});

browserSuite("what the chat has not sent, in Chromium alone", () => {
  test("where storage is full, leaving the page is questioned until the text is safe", async () => {
    const { proxy, page } = await joinBehindProxy();
    await page.evaluate(() => {
      for (let size = 1 << 22; size >= 1; size >>= 1) {
        try {
          localStorage.filler = (localStorage.filler ?? "") + "x".repeat(size);
        } catch {
          // The next piece is smaller.
        }
      }
    });
    cutOff(proxy, POSTS);
    await say(page, "precious");
    await tells(page, "not saving what you write");
    const asked = page.waitForEvent("dialog");
    await page.close({ runBeforeUnload: true });
    assert.equal((await asked).type(), "beforeunload");
    await (await asked).dismiss();

    await page.evaluate(() => localStorage.removeItem("filler"));
    await say(page, "more");
    await page.locator("#unsaved").waitFor({ state: "hidden" });
    await page.reload();
    await showsUnsent(page, ["precious", "more"]);
  });

  test("a draft comes back to its tab after the page was ended with no warning", async () => {
    const deafen = () => addEventListener("pagehide", (event) => event.stopImmediatePropagation());
    const { page } = await joinBehindProxy({ prepare: (page) => page.addInitScript(deafen).then(() => page.reload()) });
    await composer(page).fill("half-writ");
    await page.reload();
    await hasDraft(page, "half-writ");
    await showsUnsent(page, []);
  });

  test("a rate is a delay, which holds the later messages back", async () => {
    const { client, page } = await joinBehindProxy({ flags: ["--user-chat-rate", "1/h"] });
    await say(page, ...three);
    await page.getByText("You are sending quickly").first().waitFor();
    await showsUnsent(page, ["two", "three"]);
    assert.equal(await page.getByText("Not sent").count(), 0);
    await posted(client, ["one"]);
  });

  test("a delayed message can be discarded, which lets the next one go", async () => {
    const { client, proxy, page } = await joinBehindProxy();
    await page.route("**/message?*", (route) => (route.request().postData().includes("stuck") ? route.abort() : route.continue()));
    await say(page, "stuck", "next");
    await becomes(() => button(page, "Discard").count(), 2);
    assert.equal(tries(proxy), 0);
    await button(page, "Discard").first().click();
    await posted(client, ["next"]);
    assert.doesNotMatch(await traces(page), /stuck/);
  });

  test("a refused message keeps its place when the socket is behind the answers", async () => {
    const { proxy, page } = await joinBehindProxy({ flags: ["--max-chat-bytes", 8] });
    await say(page, "first");
    await shows(page, ["first"]);
    proxy.cutSilently();
    await say(page, "before", "far too long", "after");
    await button(page, "Retry").waitFor();
    proxy.cut();
    await shows(page, ["first", "before", "after"]);
    await becomes(() => everything(page), ["first", "before", "far too long", "after"]);
  });

  test("a proxy's limit and a limit on rooms are refusals, in plain words", async () => {
    const { proxy, page } = await joinBehindProxy();
    Object.assign(proxy, { failWith: 413, failPaths: POSTS });
    await say(page, "huge");
    await page.getByText("Not sent. This message is too long.").waitFor();
    Object.assign(proxy, { failWith: 403, failBody: JSON.stringify({ error: { code: "too_many_rooms", message: "--max-user-rooms" } }) });
    await button(page, "Retry").click();
    await page.getByText("Not sent. You have started as many rooms as you may.").waitFor();
  });

  test("another gateway on the same origin is given neither the texts nor the member", async () => {
    const { proxy, page } = await joinBehindProxy();
    await composer(page).fill("for the first gateway");
    await page.route("**/second/**", async (route) => route.fulfill({ response: await route.fetch({ url: route.request().url().replace("/second/", "/") }) }));
    await page.goto(`${proxy.url}/second/?room=lobby`);
    await page.getByLabel("Name").fill("alice");
    await page.keyboard.press("Enter");
    await page.getByText("No messages yet").waitFor();
    await hasDraft(page, "");
    await showsUnsent(page, []);
    await page.goto(`${proxy.url}/?room=lobby`);
    await reaches(page, "Connected");
    await hasDraft(page, "for the first gateway");
  });
});
