// The console's look-ups of users and topics.

import assert from "node:assert/strict";
import { untilState } from "../e2e/support/fates.js";
import { test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { until } from "../e2e/support/wait.js";
import { App, changeGrant, gate } from "./support/app.js";
import { becomes, browserSuite } from "./support/browser.js";
import {
  answer,
  assertOnScreen,
  button,
  click,
  deviceBox,
  editAnswers,
  figure,
  lookUp,
  narrowPhone,
  openConsole,
  rows,
  shows,
} from "./support/console-page.js";
import { startProxy } from "./support/proxy.js";

const many = (count, message) => Array.from({ length: count }, (_, data) => ({ ...message, data }));

browserSuite("the console's look-up", () => {
  test("a user has devices, grants, and mailboxes with priority, topic and expiry", async () => {
    const { gateway, client } = await serve();
    await client.register({ user: "alice", device: "phone", topic: "news" });
    await client.subscriptions("PUT", { user: "alice", device: "watch" }, "sport");
    await changeGrant(client, "PUT", "orders/5");
    await client.publish([
      { topic: "news/uk", type: "story", priority: "low", ttl: "2d", data: 1 },
      { user: "alice", type: "offer", priority: "high", data: 1 },
    ]);
    const page = await openConsole(gateway);
    await editAnswers(page, "**/alice/devices", ({ devices }) => (devices.find(({ device }) => device === "phone").rtt_ms = 41.26));
    assert.equal(await lookUp(page, { user: "alice" }), "alice has 2 devices, none with an open stream. Messages: 2 still waiting.");

    const phone = deviceBox(page, "phone");
    const [offer, story] = await rows(phone, "Mailbox", 5);
    const { pending } = await client.mailbox({ user: "alice", device: "phone" });
    const expiry = await page.evaluate((time) => new Date(time).toLocaleString(), pending[1].expires_at);
    assert.deepEqual(
      [offer.slice(0, 4), story],
      [
        ["offer", "high", "–", "no"],
        ["story", "low", "news/uk", "no", expiry],
      ],
    );
    assert.deepEqual(
      [await figure(phone, "Topics"), await figure(page, "Round trip"), await figure(page, "Grants")],
      ["news", "41.3 ms", "orders/5"],
    );
    assert.equal(await figure(deviceBox(page, "watch"), "Last heard from"), "never");
  });

  test("thousands of replacements hide no loss, and are folded away", async () => {
    const { gateway, client } = await serve();
    await client.register({ user: "alice" });
    const id = await client.publish({ user: "alice", type: "offer", ttl: 1, data: 1 });
    await untilState(client, id, "alice", "expired");
    for (let batch = 0; batch < 3; batch++) await client.publish(many(900, { user: "alice", type: "location", dedup: true }));
    const page = await openConsole(gateway, { query: { user: "alice" } });
    assert.match(await answer(page), /1 lost, 1 still waiting and 2,699 replaced or withdrawn\.$/);
    const [[, type, why], ...rest] = await rows(page, "Lost", 3);
    assert.deepEqual([type, rest], ["offer", []]);
    assert.match(why, /^It expired/);
    assert.deepEqual(await rows(page, "Latest losses", 2), [["offer", "expired"]]);

    assert.deepEqual(await rows(page, "Routine", 1), []);
    await page.getByText("Replaced or withdrawn · 2,699").click();
    assert.equal((await rows(page, "Routine", 1)).length, 10);
    await click(page, "Show more");
    assert.equal((await rows(page, "Routine", 1)).length, 210);
  });

  test("stray and invisible characters are marked, and ordinary names are left alone", async () => {
    const { gateway, client } = await serve();
    const shown = {
      " lead": "␣lead",
      "trail ": "trail␣",
      "two  spaces": "two␣␣spaces",
      "no\u00a0break": "no‹U+00A0›break",
      "zero\u200bwidth": "zero‹U+200B›width",
      "line\r\n": "line‹U+000D›‹U+000A›",
      "\u202ereversed": "‹U+202E›reversed",
      "Zoë's 전화": "Zoë's 전화",
    };
    for (const device of Object.keys(shown)) await client.register({ user: "alice", device });
    await client.register({ user: "bob", app: "rider ", topic: "news /uk" });
    await client.grants("PUT", "bob", "\ufefforders");
    await client.publish({ topic: "news /uk", type: "story\t", data: 1 });
    const page = await openConsole(gateway, { query: { user: "alice" } });
    assert.deepEqual((await page.locator(".device h4 bdi:first-child").allTextContents()).sort(), Object.values(shown).sort());
    assert.equal(await deviceBox(page, "trail␣").getByRole("img", { name: "space" }).count(), 1);

    await lookUp(page, { user: "bob" });
    assert.deepEqual(await rows(deviceBox(page, "default", "rider␣"), "Mailbox", 3), [["story‹U+0009›", "medium", "news␣/uk"]]);
    assert.equal(await figure(page, "Grants"), "‹U+FEFF›orders");
    await becomes(() => rows(page, "Busiest topics", 1), [["news␣/uk"]]);
  });

  test("a name that is typed or published with a slip leads to the other spelling", async () => {
    const { gateway, client } = await serve();
    await client.register({ user: "alice" });
    await client.publish({ topic: "news/uk", retain: true, data: 1 });
    const page = await openConsole(gateway);
    for (const user of ["alice ", " Alice", "ALICE", "ali\u200bce"]) {
      assert.match(await lookUp(page, { user }), /has no devices.*\nThe user alice has 1 device\. That name differs only in/);
    }
    for (const topic of ["News", "news /uk ", "/news/uk"]) assert.match(await lookUp(page, { topic }), /\nThe topic news(\/uk)? has/);
    assert.match(await lookUp(page, { user: "nobody " }), /\nnobody␣ has stray characters.* Did you mean nobody\?$/);
    assert.match(await lookUp(page, { topic: "news/*" }), /There are no patterns/);
    assert.doesNotMatch(await lookUp(page, { user: "alice" }), /\n/);

    await client.publish({ user: "alice ", data: 1 });
    assert.match(await lookUp(page, { user: "alice" }), /^alice has 1 device.*\nThe user alice␣ has messages/);
    await page.locator("#lookup-answer a").click();
    await shows(page, "#lookup-answer", /^alice␣ has no devices\. Messages: 1 still waiting/);
  });

  test("a user with a topic tells which devices are subscribed, and what they have from there", async () => {
    const { gateway, client } = await serve();
    await client.register({ user: "alice", device: "phone", topic: ["sport", "news"] });
    await client.register({ user: "alice", device: "tablet", topic: "sport/chess/live" });
    await client.register({ user: "alice", device: "tv" });
    await client.publish([
      { topic: "sport/chess", type: "move", ttl: 1, data: 1 },
      { topic: "sport/chess", type: "result", data: 1 },
      { topic: "news", data: 1 },
    ]);
    await until("an expiry", async () => (await client.mailbox({ user: "alice", device: "phone" })).undelivered.length);
    const query = { user: "alice", topic: "sport/chess" };
    const page = await openConsole(gateway, { query });
    assert.match(
      await answer(page),
      /except for (tablet and tv|tv and tablet)\. From there, the mailboxes have 1 message pending, and 1 on record as lost/,
    );
    const phone = deviceBox(page, "phone");
    await shows(page, phone, /by its own subscription to sport\./);
    assert.deepEqual([await rows(phone, "Mailbox", 1), await rows(phone, "Latest losses", 2)], [[["result"]], [["move", "expired"]]]);
    await shows(page, deviceBox(page, "tablet"), /not subscribed now; .*sport\/chess\/live, which is only a part of it/);
    await shows(page, deviceBox(page, "tv"), /not subscribed now: it holds no topic/);
    assert.match(
      await lookUp(page, { user: "alice", topic: "sports" }),
      /^No device of alice is subscribed to sports; .* sport, which differs by one typo/,
    );

    await changeGrant(client, "PUT", "sport");
    await lookUp(page, query);
    await shows(page, deviceBox(page, "tv"), /by the user's grant of sport\./);
  });

  test("a busy topic leads to its retained messages, exactly as published, and to who is present", async () => {
    const { gateway, client } = await serve(["--presence", "match"]);
    await App.open(gateway.url, { user: "bob", topics: ["match/7"] });
    const payloads = ['{"2":12345678901234567890,"1":1.10,"data":{"a":"}\\"{"}}', "-9007199254740993", "null"];
    await client.publish(`[${payloads.map((data) => `{"topic":"match/7","type":"\\",\\"data\\":{","retain":true,"data":${data}}`)}]`);
    await client.publish([{ topic: "match/7", retain: true, data_base64: "AAEC" }, ...many(47, { topic: "match/7/log", retain: true })]);
    const page = await openConsole(gateway, narrowPhone);
    await becomes(
      () => rows(page, "Busiest topics", 2),
      [
        ["match/7/log", "47"],
        ["match/7", "4"],
      ],
    );
    await page.locator("#busiest").getByRole("link", { name: "match/7", exact: true }).click();
    await shows(page, "#lookup-answer", /^match\/7 has over 50 retained messages, 1 user present and at least 51 messages published/);
    await assertOnScreen(page.locator("#lookup-answer"));
    assert.deepEqual(
      (await rows(page, "Oldest first", 3)).slice(0, 4).map((row) => row[2]),
      [...payloads, "base64: AAEC"],
    );
    await shows(page, page.getByRole("region", { name: "Present" }), /bob$/);

    await page.getByRole("link", { name: "Later messages" }).click();
    await becomes(() => rows(page, "Oldest first", 3), [["match/7/log", "–", "46"]]);
    await lookUp(page, { topic: "news" });
    assert.equal(await page.getByRole("region", { name: "Present" }).count(), 0);
  });

  test("Back, Forward and a reload bring back a look-up, whatever its names hold", async () => {
    const { gateway, client } = await serve();
    const user = "a+b&id=c#%20 /é";
    await client.register({ user });
    const page = await openConsole(gateway);
    const first = await lookUp(page, { user });
    assert.match(first, /has 1 device/);
    await lookUp(page, { topic: "news" });
    await page.goBack();
    await shows(page, "#lookup-answer", /has 1 device/);
    await page.reload();
    assert.match(await answer(page), /has 1 device/);
    assert.equal(await page.locator("#lookup-user").inputValue(), user);
    await page.goForward();
    await shows(page, "#lookup-answer", /^news has/);
  });

  test("a slow answer does not replace a later one, and a failure is not taken for an absence", async () => {
    const { gateway } = await serve();
    const proxy = await startProxy(gateway);
    const page = await openConsole(proxy);
    const slow = gate();
    proxy.onAnswer = (url) => url.pathname === "/ramen/users/alice/topics" && slow.passed;
    await page.locator("#lookup-user").fill("alice");
    await button(page, "Look up").click();
    await lookUp(page, { user: "bob" });
    slow.release();
    // By the second of the page's own readings, it has had the late answer for a while.
    for (let reading = 0; reading < 2; reading++) await page.waitForResponse("**/ramen/gateways");
    assert.match(await answer(page), /^bob has/);

    Object.assign(proxy, { failWith: 502, failPaths: /messages/ });
    assert.match(await lookUp(page, { user: "bob" }), /^The look-up failed: the answer was HTTP 502[^\n]*$/);
  });
});
