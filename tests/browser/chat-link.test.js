import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { until } from "../e2e/support/wait.js";
import { browserSuite, crossBrowserSuite, openPage } from "./support/browser.js";
import { comeOnline, cutOff, fillIn, join, numbered, postAll, reaches, say, shows, tells } from "./support/chat.js";
import { startProxy } from "./support/proxy.js";

/** Alice in the lobby, behind a proxy, after bob has posted these. */
async function behindProxy(texts = [], flags = []) {
  const { gateway, client } = await serve(flags);
  const messages = await postAll(client, texts);
  const proxy = await startProxy(gateway);
  const page = await openPage(`${proxy.url}/`);
  await page.clock.install();
  return { gateway, client, proxy, messages, page: await fillIn(page, "alice", "lobby") };
}

/** Hurries the page through its checks of the socket. Each is answered first, as a request that timed out would end the socket too. */
async function runClockUntilNextSocket(page, proxy) {
  await page.evaluate(() => {
    const { fetch } = window;
    window.underWay = [];
    window.fetch = (...request) => {
      const answer = fetch(...request);
      window.underWay.push(answer.then((response) => response.clone().text()).catch(() => {}));
      return answer;
    };
  });
  await until("another socket", async () => {
    await page.clock.fastForward(5000);
    await page.evaluate(() => Promise.all(window.underWay.splice(0)));
    return proxy.queries("/chat/lobby/ws").length > 1;
  });
}

crossBrowserSuite("the chat's link", () => {
  test("it says that it is cut off, and resumes after a restart with no gap or repeat", async () => {
    const { gateway, client, proxy, page } = await behindProxy(["before"]);
    const mend = cutOff(proxy);
    await gateway.restart();
    await reaches(page, "Reconnecting…");
    await comeOnline(page);
    await tells(page, "cannot be reached. This page keeps trying");
    await say(page, "written offline", "and this");
    const missed = numbered(60);
    await postAll(client, missed);
    mend();
    await comeOnline(page);
    await shows(page, ["before", ...missed, "written offline", "and this"]);
    await reaches(page, "Connected");
    assert.equal(await page.getByRole("alert").count(), 0);
  });
});

browserSuite("the chat's link, in Chromium alone", () => {
  test("it notices a silently cut link, even in a room that was empty", async () => {
    const { client, proxy, page } = await behindProxy();
    proxy.cutSilently();
    await postAll(client, ["one", "two"]);
    await shows(page, ["one", "two"]);
  });

  test("a deletion gets past a silently cut link, though no post follows", async () => {
    const { client, proxy, messages, page } = await behindProxy(["kept", "regretted"]);
    proxy.cutSilently();
    await client.request("DELETE", `/chat/lobby/messages/${messages[1].message_id}`);
    await runClockUntilNextSocket(page, proxy);
    await shows(page, ["kept"]);
  });

  for (const status of [401, 404, 410]) {
    test(`a proxy's ${status} neither ends the visit, nor loses a post or what is shown`, async () => {
      const { client, proxy, page } = await behindProxy();
      const texts = numbered(60);
      await postAll(client, texts);
      await shows(page, texts);
      proxy.failWith = status;
      proxy.cut();
      await say(page, "meanwhile");
      await page.getByText("Will be sent when the connection is back.").waitFor();
      await tells(page, "cannot be reached");
      proxy.failWith = undefined;
      await shows(page, [...texts, "meanwhile"]);
    });
  }

  test("a proxy's 410 is not taken for the start of the room", async () => {
    const { proxy, page } = await behindProxy(numbered(60));
    proxy.failWith = 410;
    await page.locator("#scroller").evaluate((box) => (box.scrollTop = 0));
    await page.getByRole("button", { name: "Earlier messages did not load" }).waitFor();
  });

  test("after a shutdown it stays away for a random time of up to six seconds", async () => {
    const { gateway, proxy, page } = await behindProxy();
    await page.evaluate(() => void (Math.random = () => 0.9));
    const stoppedAt = performance.now();
    await gateway.restart();
    await until("a second socket", () => proxy.queries("/chat/lobby/ws").length > 1);
    const awayMs = performance.now() - stoppedAt;
    assert.ok(awayMs >= 5500, `it was back after ${awayMs} ms`);
  });

  test("a message that is slow to come over both the socket and HTTP arrives", async () => {
    const { client, proxy, page } = await behindProxy(["first"]);
    const long = "long ".repeat(1700).trim();
    proxy.bytesPerSecond = 1000;
    proxy.cutSilently();
    await postAll(client, [long]);
    await shows(page, ["first", long]);
  });

  test("a message comes through sockets that are all too slow for it", async () => {
    const { client, proxy, page } = await behindProxy(["first"]);
    // Random, or the socket would compress it to nothing.
    const long = randomBytes(7500).toString("hex");
    proxy.socketBytesPerSecond = 50;
    await postAll(client, [long]);
    await shows(page, ["first", long]);
  });

  test("it starts afresh when the room no longer has its last message", async () => {
    const { gateway, client, page } = await behindProxy(["forgotten"], ["--store", "memory"]);
    await gateway.restart();
    await postAll(client, ["new"]);
    await shows(page, ["new"]);
  });

  test("it connects to a room that has lost its first message, and has no post left", async () => {
    const { gateway, client } = await serve(["--room-messages", 2]);
    for (const { message_id: id } of (await postAll(client, numbered(3))).slice(1)) await client.request("DELETE", `/chat/lobby/messages/${id}`);
    assert.equal((await client.tryHistory("lobby", { after: "start" })).status, 410);
    const page = await join(gateway.url, "alice", "lobby");
    await postAll(client, ["new"]);
    await shows(page, ["new"]);
  });

  test("it reads the Android app's frames too", async () => {
    const { page } = await behindProxy([], ["--chat-frames", "android"]);
    await say(page, "안녕");
    await shows(page, ["안녕"]);
  });
});
