import assert from "node:assert/strict";
import { test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { pluck, range } from "../e2e/support/values.js";
import { until } from "../e2e/support/wait.js";
import { apiKey, serveWithKeys, tokenFor } from "./support/access.js";
import { assertFitsWidth, becomes, browserSuite, openPage, phone } from "./support/browser.js";
import { startProxy } from "./support/proxy.js";

const composer = (page) => page.getByRole("textbox", { name: "Message" });
const contents = (page) => page.locator("#messages .content").allTextContents();
const shows = (page, expected) => becomes(() => contents(page), expected);
const reaches = (page, state) => page.getByRole("status").getByText(state, { exact: true }).waitFor();

async function join(url, name, room, options) {
  const page = await openPage(`${url}/`, options);
  await page.getByLabel("Name").fill(name);
  await page.getByLabel("Room", { exact: true }).fill(room);
  await page.getByRole("button", { name: "Join" }).click();
  await reaches(page, "Connected");
  return page;
}

async function say(page, text) {
  await composer(page).fill(text);
  await composer(page).press("Enter");
}

async function sharedLink(page) {
  await page.getByRole("button", { name: "Share" }).click();
  const link = await page.getByLabel("Link to this room").inputValue();
  await page.keyboard.press("Escape");
  return link;
}

async function postAll(client, texts) {
  for (const text of texts) await client.post("lobby", "bob", text);
}

const numbered = (count) => range(count).map((index) => `message ${index}`);

browserSuite("the chat page", () => {
  test("it keeps its place through typing and deletions, and starts afresh in a deleted room", async () => {
    const { gateway, client } = await serve();
    const page = await join(gateway.url, "alice", "lobby");
    const { message_id: id } = await client.post("lobby", "bob", "regretted");
    await shows(page, ["regretted"]);
    (await client.join("lobby", { user: "bob" })).send({ typing: true });
    await client.request("DELETE", `/chat/lobby/messages/${id}`);
    await gateway.restart();
    await postAll(client, ["next"]);
    await shows(page, ["regretted", "next"]);

    await client.request("DELETE", "/chat/lobby");
    await gateway.restart();
    await postAll(client, ["afresh"]);
    await shows(page, ["afresh"]);
  });

  test("two people chat, one by keyboard from a shared link, under a proxy's path prefix", async () => {
    const { gateway } = await serve();
    const proxy = await startProxy(gateway, "/push");
    const alice = await join(proxy.url, "alice", "점심 & more?#");
    await say(alice, "Ramen?");
    await shows(alice, ["Ramen?"]);

    const bob = await openPage(await sharedLink(alice));
    await bob.locator("#name:focus").waitFor();
    await bob.keyboard.type("bob\n");
    await reaches(bob, "Connected");
    await bob.keyboard.type("Yes");
    await bob.keyboard.press("Shift+Enter");
    await bob.keyboard.type("at noon\n");
    for (const page of [alice, bob]) {
      await shows(page, ["Ramen?", "Yes\nat noon"]);
      assert.deepEqual(await page.locator(".author").allTextContents(), ["alice", "bob"]);
      await becomes(() => page.locator("#outbox .message").count(), 0);
    }

    await bob.reload();
    await shows(bob, ["Ramen?", "Yes\nat noon"]);
  });

  test("leaving for another room leaves its messages behind", async () => {
    const { gateway, client } = await serve();
    await postAll(client, ["in the lobby"]);
    const page = await join(gateway.url, "alice", "lobby");
    await page.getByRole("button", { name: "Leave" }).click();
    for (const [room, problem] of [["a/b", /slash/], ["..", /cannot put the name/], ["x".repeat(300), /256/]]) {
      await page.getByLabel("Room", { exact: true }).fill(room);
      await page.keyboard.press("Enter");
      await page.getByRole("alert").getByText(problem).waitFor();
    }
    await page.getByLabel("Room", { exact: true }).fill("other");
    await page.keyboard.press("Enter");
    await reaches(page, "Connected");
    await postAll(client, ["also in the lobby"]);
    await say(page, "elsewhere");
    await shows(page, ["elsewhere"]);
  });

  test("markup in names, rooms and content stays text", async () => {
    const { gateway } = await serve();
    const markup = `<img src=x onerror="document.title='run'">`;
    const content = `${markup}<script>document.title="run"</script> &amp; <b>bold</b>`;
    const page = await join(gateway.url, markup, markup);
    await say(page, content);
    await shows(page, [content]);
    assert.equal(await page.locator(".author").textContent(), markup);
    assert.equal(await page.locator("#room-title").textContent(), markup);
    assert.equal(await page.locator("#scroller :is(img, script, b)").count(), 0);
    assert.match((await page.reload()).headers()["content-security-policy"], /^default-src 'none'; script-src 'self';/);
  });

  test("Enter during IME composition does not send", async () => {
    const { gateway } = await serve();
    const page = await join(gateway.url, "앨리스", "lobby");
    const input = await page.context().newCDPSession(page);
    await page.keyboard.insertText("안");
    await input.send("Input.imeSetComposition", { text: "녕", selectionStart: 1, selectionEnd: 1 });
    await input.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 13 });
    await input.send("Input.insertText", { text: "녕" });
    // Safari's order: the composition has ended, and only the key code tells.
    await input.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 229 });
    assert.equal(await composer(page).inputValue(), "안녕");
    await page.keyboard.press("Enter");
    await shows(page, ["안녕"]);
  });

  test("scrolling back loads earlier messages and keeps the reader's place", async () => {
    const { gateway, client } = await serve();
    const texts = numbered(120);
    await postAll(client, texts);
    const page = await join(gateway.url, "alice", "lobby");
    const inView = (text) =>
      page.getByText(text, { exact: true }).evaluate((box) => {
        const { top, bottom } = box.getBoundingClientRect();
        return top >= 0 && bottom <= innerHeight;
      });
    await shows(page, texts.slice(70));
    assert.ok(await inView("message 119"));

    for (const [oldest, next] of [[70, 20], [20, 0]]) {
      await page.locator("#scroller").evaluate((box) => (box.scrollTop = 0));
      await shows(page, texts.slice(next));
      assert.ok(await inView(texts[oldest]));
    }
    await page.getByText("There are no earlier messages.").waitFor();

    await postAll(client, ["newest"]);
    assert.ok(!(await inView("newest")));
    await page.getByRole("button", { name: "New messages" }).click();
    assert.ok(await inView("newest"));
  });

  test("a busy room keeps only its newest messages in the page", async () => {
    const { gateway, client } = await serve();
    const page = await join(gateway.url, "alice", "lobby");
    const texts = numbered(520);
    await postAll(client, texts);
    await shows(page, texts.slice(20));
    await page.locator("#scroller").evaluate((box) => (box.scrollTop = 0));
    await shows(page, texts);
  });

  test("it resumes after a restart with no gap or repeat, and sends what was written meanwhile", async () => {
    const { gateway, client } = await serve();
    const proxy = await startProxy(gateway);
    const page = await join(proxy.url, "alice", "lobby");
    await say(page, "before");
    await shows(page, ["before"]);
    proxy.failWith = 502;
    await gateway.restart();
    await reaches(page, "Reconnecting…");
    await say(page, "written offline");
    await say(page, "and this");
    const missed = numbered(60);
    await postAll(client, missed);
    proxy.failWith = undefined;
    await shows(page, ["before", ...missed, "written offline", "and this"]);
  });

  test("it notices a silently cut link, even in a room that was empty", async () => {
    const { gateway, client } = await serve();
    const proxy = await startProxy(gateway);
    const page = await join(proxy.url, "alice", "lobby");
    proxy.cutSilently();
    await postAll(client, ["one", "two"]);
    await shows(page, ["one", "two"]);
  });

  for (const status of [401, 404, 410]) {
    test(`a proxy's ${status} neither ends the visit, nor loses a post or what is shown`, async () => {
      const { gateway, client } = await serve();
      const proxy = await startProxy(gateway);
      const page = await join(proxy.url, "alice", "lobby");
      const texts = numbered(60);
      await postAll(client, texts);
      await shows(page, texts);
      proxy.failWith = status;
      await say(page, "meanwhile");
      await page.getByText(`Waiting to send: the answer was HTTP ${status}`).waitFor();
      await reaches(page, "Reconnecting…");
      const asked = proxy.queries("/chat/lobby/messages").length;
      await until("another try", () => proxy.queries("/chat/lobby/messages").length > asked);
      proxy.failWith = undefined;
      await shows(page, [...texts, "meanwhile"]);
    });
  }

  test("a proxy's 410 is not taken for the start of the room", async () => {
    const { gateway, client } = await serve();
    await postAll(client, numbered(60));
    const proxy = await startProxy(gateway);
    const page = await join(proxy.url, "alice", "lobby");
    proxy.failWith = 410;
    await page.locator("#scroller").evaluate((box) => (box.scrollTop = 0));
    await page.getByRole("button", { name: "Earlier messages did not load" }).waitFor();
  });

  test("after a shutdown it stays away for a random time of up to six seconds", async () => {
    const { gateway } = await serve();
    const proxy = await startProxy(gateway);
    const page = await join(proxy.url, "alice", "lobby");
    await page.evaluate(() => void (Math.random = () => 0.9));
    const stoppedAt = performance.now();
    await gateway.restart();
    await until("a second socket", () => proxy.queries("/chat/lobby/ws").length > 1);
    const awayMs = performance.now() - stoppedAt;
    assert.ok(awayMs >= 5500, `it was back after ${awayMs} ms`);
  });

  test("a message that is slow to come over both the socket and HTTP arrives", async () => {
    const { gateway, client } = await serve();
    await postAll(client, ["first"]);
    const proxy = await startProxy(gateway);
    const page = await join(proxy.url, "alice", "lobby");
    const long = "long ".repeat(1700).trim();
    proxy.bytesPerSecond = 1000;
    proxy.cutSilently();
    await postAll(client, [long]);
    await shows(page, ["first", long]);
  });

  test("a message comes through sockets that are all too slow for it", async () => {
    const { gateway, client } = await serve();
    await postAll(client, ["first"]);
    const proxy = await startProxy(gateway);
    const page = await join(proxy.url, "alice", "lobby");
    const long = "long ".repeat(3000).trim();
    proxy.socketBytesPerSecond = 500;
    await postAll(client, [long]);
    await shows(page, ["first", long]);
  });

  test("what one person left unsent is kept for them, and not shown to the next", async () => {
    const { gateway } = await serve();
    const page = await join(gateway.url, "alice", "lobby");
    await composer(page).fill("private");
    for (const [name, text] of [["alice", "private"], ["bob", ""]]) {
      await page.getByRole("button", { name: "Leave" }).click();
      await page.getByLabel("Name").fill(name);
      await page.keyboard.press("Enter");
      assert.equal(await composer(page).inputValue(), text);
    }
  });

  test("a post refused for too many rooms says so, and the visit goes on", async () => {
    const { gateway, client } = await serve();
    const proxy = await startProxy(gateway);
    const page = await join(proxy.url, "alice", "lobby");
    const error = { code: "too_many_rooms", message: "this token has opened too many rooms" };
    Object.assign(proxy, { failWith: 403, failPaths: /\/message$/, failBody: JSON.stringify({ error }) });
    await say(page, "hello");
    await page.getByText(`Not sent: ${error.message}`).waitFor();
    await postAll(client, ["still here"]);
    await shows(page, ["still here"]);
  });

  test("a post whose answer was lost is not posted twice", async () => {
    const { gateway, client } = await serve();
    const proxy = await startProxy(gateway);
    const page = await join(proxy.url, "alice", "lobby");
    proxy.answersToLose = 1;
    await say(page, "once");
    await say(page, "next");
    await shows(page, ["once", "next"]);
    assert.equal(proxy.queries("/chat/lobby/message").length, 3);
    assert.deepEqual(pluck(await client.history("lobby"), "content"), ["once", "next"]);
  });

  test("it starts afresh when the room no longer has its last message", async () => {
    const { gateway, client } = await serve(["--store", "memory"]);
    await postAll(client, ["forgotten"]);
    const page = await join(gateway.url, "alice", "lobby");
    await gateway.restart();
    await postAll(client, ["new"]);
    await shows(page, ["new"]);
  });

  test("a refused message says why, and can be edited", async () => {
    const { gateway } = await serve(["--max-chat-bytes", 8]);
    const page = await join(gateway.url, "alice", "lobby");
    await say(page, "far too long");
    await page.getByText(/Not sent: content is 12 bytes/).waitFor();
    await page.getByRole("button", { name: "Edit" }).click();
    assert.equal(await composer(page).inputValue(), "far too long");
  });

  test("it reads the Android app's frames too", async () => {
    const { gateway } = await serve(["--chat-frames", "android"]);
    const page = await join(gateway.url, "alice", "lobby");
    await say(page, "안녕");
    await shows(page, ["안녕"]);
  });

  test("a token in the fragment names the user, and stays out of the address and the link", async () => {
    const { gateway } = await serveWithKeys();
    const token = tokenFor("alice", { topics: ["chat/lobby"], name: "앨리스" });
    const page = await openPage(`${gateway.url}/?room=lobby#token=${token}`);
    await say(page, "hello");
    await shows(page, ["hello"]);
    assert.equal(await page.locator(".mine .author").textContent(), "앨리스");
    assert.equal(page.url(), `${gateway.url}/?room=lobby`);
    assert.equal(await sharedLink(page), `${gateway.url}/?room=lobby`);
  });

  test("with keys it asks for a token, says why one is refused, and asks again when it expires", async () => {
    const { gateway } = await serveWithKeys();
    const page = await openPage(`${gateway.url}/`);
    const problem = (text) => page.getByRole("alert").getByText(text).waitFor();
    const enter = async (token) => {
      await page.getByLabel("Token").fill(token);
      await page.keyboard.press("Enter");
    };
    await page.getByLabel("Name").fill("alice");
    await page.keyboard.press("Enter");
    await problem("needs a token");
    await enter(tokenFor("alice", { topics: ["chat/other"] }));
    await problem("Cannot join");
    await enter(tokenFor("alice", { topics: ["chat"], seconds: 3 }));
    await problem("The token was refused");
    await enter(apiKey);
    await say(page, "hello");
    await shows(page, ["hello"]);
  });

  test("long names and words fit a phone, in dark mode", async () => {
    const { gateway, client } = await serve();
    const long = "w".repeat(200);
    await client.post(long, `b${long}`, long);
    const page = await join(gateway.url, long, long, { ...phone, colorScheme: "dark" });
    await composer(page).fill(long);
    await page.getByRole("button", { name: "Send" }).tap();
    await until("both messages", async () => (await contents(page)).length === 2);
    await assertFitsWidth(page);
    const background = await page.locator("#chat").evaluate((box) => getComputedStyle(box).backgroundColor);
    assert.ok(background.match(/\d+/g).every((channel) => channel < 64), background);
  });
});
