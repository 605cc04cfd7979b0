import assert from "node:assert/strict";
import { test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { assertFitsWidth, becomes, browserSuite, crossBrowserSuite, openPage, phone } from "./support/browser.js";
import { button, composer, focused, hasDraft, isIn, join, listsRooms, openRoom, postAll, posted, reaches, say, sharedLink, shows, showsUnsent } from "./support/chat.js";
import { startProxy } from "./support/proxy.js";

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

crossBrowserSuite("the chat page", () => {
  test("two people chat, one by keyboard from a shared link, under a proxy's path prefix", async () => {
    const { gateway } = await serve();
    const proxy = await startProxy(gateway, "/push");
    const alice = await join(proxy.url, "alice", "점심 & more?#");
    await say(alice, "Ramen?");
    await shows(alice, ["Ramen?"]);

    const bob = await openPage(await sharedLink(alice));
    await bob.locator("#name:focus").waitFor();
    await bob.keyboard.type(" bob \n");
    await reaches(bob, "Connected");
    await bob.keyboard.type("Yes");
    await bob.keyboard.press("Shift+Enter");
    await bob.keyboard.type("at noon\n");
    for (const page of [alice, bob]) {
      await shows(page, ["Ramen?", "Yes\nat noon"]);
      assert.deepEqual(await page.locator(".author").allTextContents(), ["alice", "bob"]);
      await showsUnsent(page, []);
    }

    await bob.reload();
    await shows(bob, ["Ramen?", "Yes\nat noon"]);
  });

  test("markup in names, rooms and content stays text, wherever it is shown", async () => {
    const { gateway, client } = await serve(["--max-chat-bytes", 200]);
    const markup = `<img src=x onerror="document.title='run'">`;
    const content = `${markup}<script>document.title="run"</script> &amp; <b>bold</b>`;
    const page = await join(gateway.url, markup, markup);
    const assertNoMarkup = async () => assert.equal(await page.locator("body :is(img[onerror], script, b)").count(), 0);
    await say(page, content, content.repeat(3));
    await shows(page, [content]);
    await button(page, "Retry").waitFor();
    (await client.join(markup, { user: "<b>bob" })).send({ typing: true });
    await page.locator("#typing").getByText("<b>bob").waitFor();
    await page.locator("#people").getByText("<b>bob").waitFor();
    for (const place of [".author", "#room-title", "#me", "#rooms bdi"]) assert.equal(await page.locator(place).textContent(), markup);
    for (const [name, text] of [["Delete", content], ["Sign out", markup]]) {
      await button(page, name).click();
      await page.getByRole("dialog").getByText(text).waitFor();
      await assertNoMarkup();
      await button(page, "Cancel").click();
    }
    assert.match((await page.reload()).headers()["content-security-policy"], /^default-src 'none'; script-src 'self';/);
  });

  test("Enter during a composition does not send, in any browser's order of events", async () => {
    const { gateway, client } = await serve();
    const page = await join(gateway.url, "앨리스", "lobby");
    const start = ["compositionstart", {}];
    const end = ["compositionend", { data: "녕" }];
    const orders = {
      "Chrome and Firefox": [start, ["keydown", { key: "Enter", keyCode: 229, isComposing: true }], end],
      "Korean on macOS": [start, ["keydown", { key: "Enter", keyCode: 13, isComposing: true }], end],
      Safari: [start, end, ["keydown", { key: "Enter", keyCode: 229, isComposing: false }]],
    };
    await composer(page).fill("안녕");
    for (const [name, events] of Object.entries(orders)) {
      const untouched = await composer(page).evaluate((input, events) => {
        const make = (type, init) => new (type === "keydown" ? KeyboardEvent : CompositionEvent)(type, { ...init, bubbles: true, cancelable: true });
        return events.every(([type, init]) => input.dispatchEvent(make(type, init)));
      }, events);
      assert.ok(untouched, `${name}: the input method lost its Enter`);
      assert.equal(await composer(page).inputValue(), "안녕", name);
    }
    await page.keyboard.press("Enter");
    await posted(client, ["안녕"]);
  });

  test("a keyboard can delete, mend a refusal, change rooms and sign out, and never loses its focus", async () => {
    const { gateway, client } = await serve(["--max-chat-bytes", 8]);
    const page = await join(gateway.url, "alice", "lobby");
    await page.keyboard.type("one\ntwo\nthree\n");
    await shows(page, ["one", "two", "three"]);
    await press(page, "Shift+Tab", "ArrowUp");
    await postAll(client, ["four"]);
    await shows(page, ["one", "two", "three", "four"]);
    await press(page, "Enter");
    await becomes(() => focused(page), "Cancel");
    await press(page, "Shift+Tab", "Enter");
    await shows(page, ["one", "three", "four"]);
    assert.equal(await focused(page), "scroller");

    await press(page, "Tab", "Tab");
    await page.keyboard.type("far too long\n");
    await button(page, "Edit").waitFor();
    await press(page, "Shift+Tab", "Shift+Tab", "Enter");
    await hasDraft(page, "far too long");
    assert.equal(await focused(page), "content");
    await press(page, "Enter");
    await button(page, "Discard").waitFor();
    await press(page, "Shift+Tab", "Enter");
    assert.equal(await focused(page), "scroller");

    await press(page, "Shift+Tab", "Shift+Tab", "Shift+Tab", "Shift+Tab");
    await page.keyboard.type("other\n");
    await isIn(page, "other");
    assert.equal(await focused(page), "content");
    await press(page, "Shift+Tab", "Shift+Tab", "Shift+Tab", "Enter");
    await page.locator("#name:focus").waitFor();
  });
});

// Firefox can be given neither an input method, nor a touch screen, nor a theme.
browserSuite("the chat page, in Chromium alone", () => {
  test("Enter during a real composition does not send", async () => {
    const { gateway } = await serve();
    const page = await join(gateway.url, "앨리스", "lobby");
    const input = await page.context().newCDPSession(page);
    await page.keyboard.insertText("안");
    await input.send("Input.imeSetComposition", { text: "녕", selectionStart: 1, selectionEnd: 1 });
    await input.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 13 });
    await input.send("Input.insertText", { text: "녕" });
    assert.equal(await composer(page).inputValue(), "안녕");
    await page.keyboard.press("Enter");
    await shows(page, ["안녕"]);
  });

  test("everything fits a phone of 320 px, with long names, in the dark theme", async () => {
    const { gateway, client } = await serve(["--max-chat-bytes", 300]);
    const long = "w".repeat(200);
    await client.post(long, `b${long}`, long);
    const page = await join(gateway.url, long, long, { ...phone, viewport: { width: 320, height: 568 }, colorScheme: "dark" });
    for (const text of [long, long + long]) {
      await composer(page).fill(text);
      await button(page, "Send").tap();
    }
    await shows(page, [long, long]);
    await button(page, "Retry").waitFor();
    (await client.join(long, { user: `b${long}` })).send({ typing: true });
    await page.getByText("is typing").waitFor();
    await page.getByText("2 here").waitFor();
    await assertFitsWidth(page);
    const clipped = await page.locator("header :is(button, #state, #people-count)").evaluateAll((parts) =>
      parts.filter((part) => part.scrollWidth > part.clientWidth || part.getBoundingClientRect().right > innerWidth).map((part) => part.id),
    );
    assert.deepEqual(clipped, []);

    await button(page, "Rooms").tap();
    assert.ok(await page.locator("#side").evaluate((box) => box.scrollWidth <= box.clientWidth));
    await button(page, "Sign out").tap();
    await page.getByRole("dialog").waitFor();
    await assertFitsWidth(page);
    for (const part of ["#chat", "#side", "dialog[open]"]) {
      const background = await page.locator(part).evaluate((box) => getComputedStyle(box).backgroundColor);
      assert.ok(background.match(/\d+/g).every((channel) => channel < 64), `${part}: ${background}`);
    }
    await button(page, "Cancel").tap();

    await button(page, "Rooms").tap();
    await openRoom(page, "other");
    await listsRooms(page, ["other", `${long}, 1 unsent`]);
    assert.ok(await page.locator("#side").isHidden());
    assert.equal(await page.locator("#menu-unread").textContent(), "!");
  });
});
