import assert from "node:assert/strict";
import { expectStatus } from "../e2e/support/http.js";
import { test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { until } from "../e2e/support/wait.js";
import { serveWithKeys } from "./support/access.js";
import { becomes, browserSuite, crossBrowserSuite, openPage, phone } from "./support/browser.js";
import { button, comeOnline, composer, cutOff, fillIn, follow, isIn, join, joinBehindProxy, linkFor, listsRooms, numbered, openRoom, postAll, posted, reaches, say, setHidden, shows } from "./support/chat.js";
import { startProxy } from "./support/proxy.js";

const remove = (client, { message_id: id }) => client.request("DELETE", `/chat/lobby/messages/${id}`);
const here = (page, names) => becomes(() => page.locator("#people li").allTextContents(), names);
const typing = (page, text) => becomes(async () => (await page.locator("#typing").textContent()).replace(/[\u2068\u2069]/g, ""), text);
const unread = async (client) => expectStatus(await client.get("/chat", { user: "alice" }), 200).rooms[0]?.unread;

crossBrowserSuite("the chat's rooms", () => {
  test("rooms are history entries, and each shows only its own messages", async () => {
    const { gateway, client } = await serve();
    await postAll(client, ["in the lobby"]);
    await postAll(client, ["in the café"], "café");
    const page = await join(gateway.url, "alice", "lobby");
    await openRoom(page, " cafe\u0301 ");
    await isIn(page, "café");
    await postAll(client, ["also in the lobby"]);
    await say(page, "elsewhere");
    await shows(page, ["in the café", "elsewhere"]);
    await page.goBack();
    await shows(page, ["in the lobby", "also in the lobby"]);
    await page.goForward();
    await shows(page, ["in the café", "elsewhere"]);
    await page.getByRole("link", { name: "lobby" }).click();
    await page.reload();
    await shows(page, ["in the lobby", "also in the lobby"]);
  });

  test("my rooms count what is unread, also those that I have never opened", async () => {
    const { gateway, client } = await serveWithKeys();
    await client.grants("PUT", "alice", "chat/crew");
    await postAll(client, numbered(2), "crew");
    await postAll(client, numbered(3), "kitchen");
    await postAll(client, numbered(4));
    const page = await follow(linkFor(gateway.url, "alice", { topics: ["chat/lobby", "chat/kitchen"] }));
    await listsRooms(page, ["crew, 2 unread", "kitchen, 3 unread", "lobby"]);
    assert.equal(await page.title(), "(5) lobby · Ramen Chat");
    await page.getByRole("link", { name: "crew" }).click();
    await listsRooms(page, ["crew", "kitchen, 3 unread", "lobby"]);
    await postAll(client, ["news"]);
    await listsRooms(page, ["crew", "kitchen, 3 unread", "lobby, 1 unread"]);
  });

  test("it shows who is here and who is typing", async () => {
    const { gateway, client } = await serve();
    const carol = await client.join("lobby", { user: "carol" });
    const alice = await join(gateway.url, "alice", "lobby");
    await here(alice, ["alice (you)", "carol"]);
    await carol.leave();
    const bob = await join(gateway.url, "bob", "lobby");
    await composer(bob).pressSequentially("Ram");
    await typing(alice, "bob is typing…");
    await typing(bob, "");
    await bob.keyboard.press("Enter");
    await shows(alice, ["Ram"]);
    assert.equal(await alice.locator("#typing").textContent(), "");
    await here(alice, ["alice (you)", "bob"]);
    assert.equal(await alice.locator("#people-count").textContent(), "2 here");
  });

  test("I can delete my own message after a confirmation, and it goes for everyone", async () => {
    const { gateway, client } = await serve();
    const alice = await join(gateway.url, "alice", "lobby");
    const bob = await join(gateway.url, "bob", "lobby");
    await say(alice, "regretted", "kept");
    await shows(bob, ["regretted", "kept"]);
    assert.equal(await button(bob, "Delete").count(), 0);
    await button(alice, "Delete").last().click();
    await button(alice, "Cancel").click();
    await button(alice, "Delete").first().click();
    await alice.getByRole("dialog").getByText("regretted").waitFor();
    await button(alice.getByRole("dialog"), "Delete").click();
    for (const page of [alice, bob]) await shows(page, ["kept"]);
    await posted(client, ["kept"]);
    assert.equal(await bob.locator(".posted:not(.continued) .day:visible").count(), 1);
  });

  test("deletions that were missed show without a reload, also those that newer posts follow", async () => {
    const { gateway, client } = await serve();
    const [first, , third] = await postAll(client, ["first", "second", "third"]);
    const proxy = await startProxy(gateway);
    const page = await join(proxy.url, "alice", "lobby");
    const whileAway = async (change) => {
      const mend = cutOff(proxy);
      proxy.cut();
      await reaches(page, "Reconnecting…");
      await change();
      mend();
      await comeOnline(page);
    };
    await whileAway(async () => {
      await remove(client, first);
      await remove(client, third);
      await postAll(client, ["fourth"]);
    });
    await shows(page, ["second", "fourth"]);
    await postAll(client, ["fifth"]);
    await shows(page, ["second", "fourth", "fifth"]);

    await whileAway(() => client.request("DELETE", "/chat/lobby"));
    await shows(page, []);
  });

  test("a deleted room empties and says so, and starts afresh", async () => {
    const { gateway, client } = await serve();
    await postAll(client, ["old"]);
    const page = await join(gateway.url, "alice", "lobby");
    await client.request("DELETE", "/chat/lobby");
    await page.getByRole("alert").getByText("This room and its messages were deleted").waitFor();
    await shows(page, []);
    await say(page, "afresh");
    await shows(page, ["afresh"]);
  });
});

browserSuite("the chat's rooms, in Chromium alone", () => {
  test("the read mark moves only for what could be seen", async () => {
    const { gateway, client } = await serve();
    const texts = numbered(30);
    await postAll(client, texts);
    const page = await openPage(`${gateway.url}/`, phone);
    await page.clock.install();
    await fillIn(page, "alice", "lobby");
    const scrollUp = () => page.locator("#scroller").evaluate((box) => void (box.scrollTop = 0)).then(() => page.locator("#newest").waitFor());
    const waysToMiss = {
      "a hidden tab": [() => setHidden(page, true), () => setHidden(page, false)],
      "scrolled up": [scrollUp, () => page.locator("#newest").tap()],
      "the drawer": [() => button(page, "Rooms").tap(), () => button(page, "Close").tap()],
    };
    for (const [way, [lookAway, lookBack]] of Object.entries(waysToMiss)) {
      await becomes(() => unread(client), 0);
      await lookAway();
      await postAll(client, [way]);
      texts.push(way);
      await shows(page, texts);
      await page.clock.runFor(5000);
      await listsRooms(page, ["lobby, 1 unread"]);
      assert.equal(await unread(client), 1, way);
      await lookBack();
      await listsRooms(page, ["lobby"]);
    }
  });

  test("typing times out, several typists are named, and a cut link shows nobody", async () => {
    const { gateway, client } = await serve();
    const proxy = await startProxy(gateway);
    const page = await openPage(`${proxy.url}/`);
    await page.clock.install();
    // Before joining, as the jump would time out any request that was under way.
    await page.clock.pauseAt(await page.evaluate(() => Date.now() + 60_000));
    await fillIn(page, "alice", "lobby");
    const type = async (user) => (await client.join("lobby", { user })).send({ typing: true });
    await type("bob");
    await typing(page, "bob is typing…");
    await type("carol");
    await typing(page, "bob and carol are typing…");
    await page.clock.resume();
    await page.clock.fastForward(5000);
    await typing(page, "");
    await here(page, ["alice (you)", "bob", "carol"]);
    cutOff(proxy);
    proxy.cut();
    await here(page, []);
  });

  test("a gateway that tracks no presence in chat shows none, and is asked once", async () => {
    const { gateway } = await serve(["--presence", "games"]);
    const proxy = await startProxy(gateway);
    const page = await join(proxy.url, "alice", "lobby");
    await until("the question", () => proxy.queries("/ramen/presence").length > 0);
    await say(page, "hello");
    await shows(page, ["hello"]);
    assert.ok(await page.locator("#people").isHidden());
    assert.equal(proxy.queries("/ramen/presence").length, 1);
  });

  test("a deletion that fails says so, and can be tried again", async () => {
    const { client, proxy, page } = await joinBehindProxy();
    await say(page, "regretted");
    const mend = cutOff(proxy, /\/messages\/./);
    await button(page, "Delete").click();
    await button(page.getByRole("dialog"), "Delete").click();
    await page.getByRole("alert").getByText("It was not deleted. The chat cannot be reached.").waitFor();
    mend();
    await button(page.getByRole("dialog"), "Delete").click();
    await posted(client, []);
  });

  test("a message that is deleted while its page of history is on its way is not shown", async () => {
    const { gateway, client } = await serve();
    const texts = numbered(53);
    const messages = await postAll(client, texts);
    const proxy = await startProxy(gateway);
    const page = await join(proxy.url, "alice", "lobby");
    proxy.onAnswer = async (url) => {
      if (!url.searchParams.has("before")) return;
      for (const message of [messages[0], messages[52]]) await remove(client, message);
      await shows(page, texts.slice(3, 52));
    };
    await page.locator("#scroller").evaluate((box) => void (box.scrollTop = 0));
    await shows(page, texts.slice(1, 52));
  });
});
