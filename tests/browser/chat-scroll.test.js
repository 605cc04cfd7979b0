import assert from "node:assert/strict";
import { test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { until } from "../e2e/support/wait.js";
import { browserSuite, crossBrowserSuite, openPage } from "./support/browser.js";
import { button, comeOnline, composer, cutOff, fillIn, focused, join, numbered, postAll, reaches, shows } from "./support/chat.js";
import { startProxy } from "./support/proxy.js";

const scrollToTop = (page) => page.locator("#scroller").evaluate((box) => void (box.scrollTop = 0));
const nextFrame = (page) => page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));

function inView(page, text) {
  return page.getByText(text, { exact: true }).evaluate((box) => {
    const [own, view] = [box, box.closest("#scroller")].map((each) => each.getBoundingClientRect());
    return own.top >= view.top && own.bottom <= view.bottom;
  });
}

crossBrowserSuite("the reader's place in the chat", () => {
  test("scrolling back loads earlier messages and keeps the reader's place, and a button leads back to the newest", async () => {
    const { gateway, client } = await serve();
    const texts = numbered(120);
    await postAll(client, texts);
    const page = await join(gateway.url, "alice", "lobby");
    await shows(page, texts.slice(70));
    assert.ok(await inView(page, "message 119"));
    assert.ok(await page.locator("#newest").isHidden());

    for (const [oldest, next] of [[70, 20], [20, 0]]) {
      await scrollToTop(page);
      await shows(page, texts.slice(next));
      assert.ok(await inView(page, texts[oldest]));
    }
    await page.getByText("There are no earlier messages.").waitFor();
    await button(page, "Newest message ↓").press("Enter");
    assert.ok(await inView(page, "message 119"));
    assert.equal(await focused(page), "scroller");

    await scrollToTop(page);
    await button(page, "Newest message ↓").waitFor();
    await postAll(client, ["newer", "newest"]);
    await button(page, "2 new messages ↓").waitFor();
    assert.ok(!(await inView(page, "newest")));
    await button(page, "2 new messages ↓").click();
    assert.ok(await inView(page, "newest"));
  });

  test("writing a message of many lines leaves the reader at the end", async () => {
    const { gateway, client } = await serve();
    const texts = numbered(30);
    await postAll(client, texts);
    const page = await join(gateway.url, "alice", "lobby");
    await composer(page).fill("line\n".repeat(8));
    await nextFrame(page);
    await page.keyboard.type("x");
    await nextFrame(page);
    assert.ok(await page.locator("#newest").isHidden());
    assert.ok(await inView(page, "message 29"));
  });
});

browserSuite("the reader's place in the chat, in Chromium alone", () => {
  test("a burst leaves only the newest messages in the page, and the reader at the end", async () => {
    const { gateway, client } = await serve();
    const tall = numbered(20).map((text) => "line\n".repeat(50) + text);
    await postAll(client, tall);
    const proxy = await startProxy(gateway);
    const page = await openPage(`${proxy.url}/`);
    // Whatever measures the page in mid-burst makes the browser pull the scroll position back. Here each message does.
    await page.evaluate(() => {
      window.WebSocket = class extends WebSocket {
        constructor(url) {
          super(url);
          this.addEventListener("message", () => document.body.offsetHeight);
        }
      };
    });
    await fillIn(page, "alice", "lobby");
    const mend = cutOff(proxy);
    proxy.cut();
    await reaches(page, "Reconnecting…");
    const texts = numbered(520);
    await postAll(client, texts);
    mend();
    await comeOnline(page);
    await until("the newest message to be in view", () => inView(page, "message 519"));
    await shows(page, texts.slice(81));
    await scrollToTop(page);
    await shows(page, texts.slice(31));
  });
});
