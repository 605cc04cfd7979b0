// The console as a whole: its key and scopes, and its use by keyboard, on a phone and in the dark.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { makeFile } from "../e2e/support/files.js";
import { test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { until } from "../e2e/support/wait.js";
import { apiKey, serveWithKeys, tokenFor } from "./support/access.js";
import { changeGrant } from "./support/app.js";
import { assertFitsWidth, becomes, browserSuite, openPage } from "./support/browser.js";
import { answer, assertOnScreen, button, click, enterKey, figure, lookUp, narrowPhone, openConsole, shows } from "./support/console-page.js";
import { startProxy } from "./support/proxy.js";

/** A console under a key with only these scopes, and the gateway's refusals of its requests. */
async function openWithScopes(scopes) {
  const key = "a-key-with-few-scopes";
  const { gateway, client } = await serveWithKeys(["--api-key", `${key} ${scopes}`]);
  await client.register({ user: "alice" });
  await changeGrant(client, "PUT", "orders/5");
  const id = await client.publish({ user: "alice", data: 1 });
  const page = await openPage(`${gateway.url}/console`);
  const forbidden = [];
  page.on("response", (response) => response.status() === 403 && forbidden.push(response.url()));
  await enterKey(page, key);
  return { page, client, id, forbidden };
}

const focused = (page) =>
  page.evaluate(() => (document.activeElement.matches("a, button") ? document.activeElement.textContent : document.activeElement.id));

async function tabTo(page, pattern) {
  for (let presses = 0; !pattern.test(await focused(page)); presses++) {
    assert.ok(presses < 60, `Tab never reaches ${pattern}`);
    await page.keyboard.press("Tab");
  }
}

/** The least contrast between any visible text and what is behind it, and the page's own lightness from 0 to 1. */
function measureColours() {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (const colour of colours) Object.assign(canvas, { fillStyle: colour }).fillRect(0, 0, 1, 1);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const backgrounds = (box) => (box ? [...backgrounds(box.parentElement), getComputedStyle(box).backgroundColor] : []);
  const texts = [...document.querySelectorAll("body *")].filter(
    (box) => box.checkVisibility() && [...box.childNodes].some((node) => node.nodeValue?.trim()),
  );
  const contrasts = texts.map((box) => {
    const pair = [luminance(backgrounds(box)), luminance([getComputedStyle(box).color])];
    return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
  });
  return { contrast: Math.min(...contrasts), lightness: luminance(backgrounds(document.body)) };
}

browserSuite("the console", () => {
  test("it asks for the API key, and keeps it until told to forget", async () => {
    const { gateway } = await serveWithKeys();
    const page = await openPage(`${gateway.url}/console`);
    for (const wrong of ["wrong", "틀림", tokenFor("alice")]) {
      await enterKey(page, wrong);
      await page.getByText("The key was refused").waitFor();
    }
    await enterKey(page, ` ${apiKey} `);
    await shows(page, "#health", /All is well/);
    await page.reload();
    await click(page, "Forget key");
    await page.getByLabel("API key").waitFor();
    assert.ok(await page.locator("#console").isHidden());
  });

  test("a shared link to /console/ opens its look-up, behind a prefix and after the key is given", async () => {
    const { gateway, client } = await serveWithKeys();
    await client.register({ user: "alice" });
    const proxy = await startProxy(gateway, "/push");
    const page = await openPage(`${proxy.url}/console/#user=alice`);
    await enterKey(page, apiKey);
    assert.match(await answer(page), /^alice has 1 device/);
    assert.equal(page.url(), `${proxy.url}/console#user=alice`);
  });

  test("a key that only publishes may publish and withdraw, and is told what the rest needs", async () => {
    const { page, client, id, forbidden } = await openWithScopes("publish");
    await shows(page, "#traffic-note", /needs the scope metrics/);
    assert.ok(await page.locator("#totals").isHidden());
    await shows(page, "#busiest", /needs the scope inspect/);
    await shows(page, "#practice-scope", /needs the scope users/);
    assert.ok(await button(page, "Start").isDisabled());
    for (const query of [{ user: "alice" }, { topic: "news" }, { user: "alice", id }])
      assert.match(await lookUp(page, query), /needs the scope inspect/);
    await click(page, "Withdraw");
    await click(page.getByRole("alertdialog"), "Withdraw");
    await shows(page, "#lookup-answer", /^Withdrew/);
    await page.getByLabel("Recipient").fill("bob");
    await click(page, "Publish");
    await shows(page, "#publish-result", /^Accepted as/);
    assert.equal((await client.devices("bob")).waiting, 1);
    assert.deepEqual(forbidden, []);
  });

  test("a key that only inspects sees everything of a user, and is offered no change", async () => {
    const { page, id, forbidden } = await openWithScopes("inspect");
    assert.match(await lookUp(page, { user: "alice" }), /1 still waiting/);
    await shows(page, "#lookup-details", /Forget needs the scope users.*Revoke needs the scope users/s);
    await lookUp(page, { id });
    await shows(page, "#lookup-details", /Withdraw needs the scope publish/);
    await shows(page, "#publish-scope", /needs the scope publish/);
    assert.ok(await button(page, "Publish").isDisabled());
    assert.deepEqual(forbidden, []);
  });

  test("a key for users and metrics gets grants, revoking, traffic and the practice device", async () => {
    const { page, forbidden } = await openWithScopes("users metrics");
    assert.match(await lookUp(page, { user: "alice" }), /needs the scope inspect/);
    assert.equal(await figure(page, "Grants"), "orders/5");
    assert.ok(await button(page, "Revoke").isEnabled());
    await click(page, "Start");
    await shows(page, "#practice-state", /Online/);
    await shows(page, "#practice-scope", /needs the scope publish.*needs the scope inspect/);
    await becomes(() => figure(page.locator("#totals"), "Devices"), "2");
    assert.deepEqual(forbidden, []);
  });

  test("what a key had found goes when it loses the scope, or is removed", async () => {
    const key = "a-key-that-is-in-a-file";
    const file = makeFile("keys", key);
    const { gateway, client } = await serveWithKeys(["--api-key-file", file]);
    const reloadWith = (line) => {
      writeFileSync(file, line);
      gateway.program.signal("SIGHUP");
    };
    await client.register({ user: "alice", device: "secret-phone" });
    const page = await openConsole(gateway, { key, query: { user: "alice" } });
    const hasDevice = async () => (await page.locator("body").textContent()).includes("secret-phone");
    // Only the date moves, as hurried timers would time requests out.
    let nowMs = Date.now();
    for (const [line, expected] of [
      [`${key} metrics`, false],
      [key, true],
    ]) {
      reloadWith(line);
      await becomes(() => page.clock.setFixedTime((nowMs += 30_000)).then(hasDevice), expected);
    }
    // Back at the start, only a refusal can make it ask about the key.
    await page.clock.setFixedTime(Date.now() - 60_000);
    reloadWith(`${key}-new`);
    await page.getByText("The key was refused").waitFor();
    assert.equal(await hasDevice(), false);
  });

  test("it asks for the scopes and the busiest topics far less often than for the gateways' state", async () => {
    const proxy = await startProxy((await serve()).gateway);
    const page = await openConsole(proxy);
    await page.clock.install();
    await page.clock.pauseAt(Date.now() + 60_000);
    await page.reload();
    await shows(page, "#health", /All is well/);
    const counts = () => ["gateways", "key", "topics"].map((route) => proxy.queries(`/ramen/${route}`).length);
    const before = counts();
    let seconds = 0;
    await until("ten readings", async () => {
      await page.clock.runFor(1000);
      seconds++;
      return counts()[0] >= before[0] + 10;
    });
    const [, ...others] = counts().map((count, index) => count - before[index]);
    assert.ok(Math.max(...others) <= 2 + seconds / 5, `${others} in ${seconds} s`);
  });

  test("a keyboard alone finds a message and withdraws it, and never loses its place", async () => {
    const { gateway, client } = await serve();
    await client.register({ user: "alice" });
    const id = await client.publish({ user: "alice", data: 1 });
    const page = await openConsole(gateway);
    await page.keyboard.type("alice\n");
    await answer(page);
    await tabTo(page, new RegExp(id.slice(-8)));
    await page.keyboard.press("Enter");
    await shows(page, "#lookup-answer", /^It waits for/);
    assert.equal(await focused(page), "lookup-answer");

    await tabTo(page, /^Withdraw$/);
    await page.keyboard.press("Enter");
    assert.equal(await focused(page), "Cancel");
    await page.keyboard.press("Escape");
    assert.equal(await focused(page), "Withdraw");
    for (const key of ["Enter", "Tab", "Enter"]) await page.keyboard.press(key);
    await shows(page, "#lookup-answer", /It was withdrawn/);
    assert.equal(await focused(page), "lookup-answer");
  });

  test("a busy topic keeps the focus as the list changes its order", async () => {
    const { gateway, client } = await serve();
    await client.publish({ topic: "quiet", data: 1 });
    const page = await openConsole(gateway);
    await page.locator("#busiest").getByRole("link", { name: "quiet" }).focus();
    await client.publish([1, 2, 3].map((data) => ({ topic: "busy", data })));
    await becomes(() => page.locator("#busiest a").allTextContents(), ["busy", "quiet"]);
    assert.equal(await focused(page), "quiet");
  });

  for (const [colorScheme, screen] of [
    ["dark", narrowPhone],
    ["light", { viewport: { width: 1100, height: 700 } }],
  ]) {
    test(`every view keeps markup as text, fits ${screen.viewport.width} px, and can be read in the ${colorScheme} theme`, async () => {
      const { gateway, client } = await serveWithKeys(["--presence", "t"]);
      const markup = `<img src=x onerror=alert(1)>"'&#?${"w".repeat(60)} `;
      const [user, topic] = [`a/${markup}`, `t/${markup}`];
      await client.register({ user, device: markup, app: markup, topic, platform: markup });
      const [id, topicId] = await client.publish([
        { user, type: markup, data: 1 },
        { topic, type: markup, retain: true, data: markup },
        { user, device: `${markup}x`, data: 1 },
      ]);
      const page = await openConsole(gateway, { key: apiKey, colorScheme, ...screen });
      await assertOnScreen(button(page, "Look up"));
      await shows(page, "#busiest", /<img/);
      const check = async (where) => {
        assert.match(await page.locator(where).textContent(), /<img src=x/);
        assert.equal(await page.locator("main img, dialog img").count(), 0);
        await assertFitsWidth(page);
        const { contrast, lightness } = await page.evaluate(measureColours);
        assert.ok(contrast >= 4.5, `a contrast of ${contrast}`);
        assert.equal(lightness < 0.5, colorScheme === "dark");
      };
      for (const query of [{ id }, { topic }, { user, topic }, { user, id: topicId }, { user }]) {
        await lookUp(page, query);
        await check("#lookup-details");
      }
      await click(page, "Forget");
      await check("dialog");
    });
  }
});
