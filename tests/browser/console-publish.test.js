// The console's publish form and practice device.

import assert from "node:assert/strict";
import { makeFile } from "../e2e/support/files.js";
import { outputOf } from "../e2e/support/program.js";
import { test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { pluck } from "../e2e/support/values.js";
import { until } from "../e2e/support/wait.js";
import { apiKey, serveWithKeys } from "./support/access.js";
import { App } from "./support/app.js";
import { becomes, browserSuite } from "./support/browser.js";
import { button, click, enterKey, figure, openConsole, rows, shows } from "./support/console-page.js";
import { startProxy } from "./support/proxy.js";

const field = (page, label) => page.locator("#publish").getByLabel(label);
const published = async (client) => (await client.fates({ user: "alice" })).messages.length;

async function fill(page, values) {
  for (const [label, value] of Object.entries(values)) await (value === true ? field(page, label).check() : field(page, label).fill(value));
}

/** Presses Publish, and gives the request's body once the page has dealt with the answer. */
async function publish(page, press = () => click(page, "Publish")) {
  const [request] = await Promise.all([page.waitForRequest("**/ramen/publish"), press()]);
  await page.locator('#publish-button[aria-disabled="false"]').waitFor();
  return request.postDataJSON();
}

/** A form that is addressed to alice, behind a proxy. */
async function openForm(flags) {
  const { gateway, client } = await serve(flags);
  const proxy = await startProxy(gateway);
  const page = await openConsole(proxy);
  await fill(page, { Recipient: "alice" });
  return { page, proxy, client };
}

async function startPractice(page) {
  await click(page, "Start");
  await shows(page, "#practice-state", /Online/);
  return page.locator("#practice-user").textContent();
}

browserSuite("the console's publish form", () => {
  test("it publishes data as typed, and its curl does the same in a shell", async () => {
    const { gateway } = await serveWithKeys();
    const awkward = `it's "$HOME" \`id\` \\n!`;
    const got = [];
    await App.open(gateway.url, { user: awkward, token: apiKey, handle: ({ type, dataJson }) => got.push([type, dataJson]) });
    const page = await openConsole(gateway, { key: apiKey });
    assert.ok(await field(page, "Recipient").evaluate((input) => input.validity.valueMissing));
    const data = `[12.50,\n12345678901234567891,${JSON.stringify(awkward)}]`;
    await fill(page, { Recipient: awkward, Type: awkward, Data: data });
    await publish(page);

    const command = await page.locator("#curl").textContent();
    assert.ok(!command.includes(apiKey), command);
    await outputOf("sh", ["-c", command], { env: { RAMEN_API_KEY: apiKey } });
    await becomes(() => got, Array(2).fill([awkward, data.replace("\n", "")]));
  });

  test("it offers and sends only the fields that fit the recipient, or a volatile message", async () => {
    const { page } = await openForm();
    const always = { type: "trip.offer", ttl: "2m", data: { fare: 12.5 } };
    const stored = { ...always, priority: "low", dedup: "d", idempotency_key: "k", receipt: true };
    await fill(page, {
      Device: "phone",
      App: "rider",
      TTL: " 2 M ",
      "Dedup key": "d",
      "Fallback after": "30s",
      "Idempotency key": "k",
      Receipt: true,
      Once: true,
    });
    await field(page, "Priority").selectOption("low");
    const accepts = async (expected) => {
      assert.deepEqual(await publish(page), expected);
      await shows(page, "#publish-result", /^Accepted as/);
    };
    assert.ok(await field(page, "Retain").isHidden());
    await accepts({ ...stored, user: "alice", device: "phone", app: "rider", once: true, fallback_after: "30s" });
    await field(page, "Send to").selectOption("topic");
    await fill(page, { Retain: true });
    for (const label of ["Device", "App", "Once", "Fallback after"]) assert.ok(await field(page, label).isHidden(), label);
    await accepts({ ...stored, topic: "alice", retain: true });
    await fill(page, { Volatile: true });
    await accepts({ ...always, topic: "alice", volatile: true });
  });

  test("a priority that is left alone is the type's, and the result leads to the fate", async () => {
    const { page } = await openForm(["--types", makeFile("types.toml", '[[type]]\nname = "trip.offer"\npriority = "high"\n')]);
    await publish(page);
    await page.getByRole("link", { name: "See its fate" }).click();
    await shows(page, "#lookup-answer", /alice has none/);
    assert.equal(await figure(page, "Priority"), "high");
  });

  test("it shows a refusal and a stray space, and does not let data add fields", async () => {
    const { page } = await openForm();
    await fill(page, { Recipient: "alice ", TTL: "8d" });
    await shows(page, "#publish-warning", /stray characters in alice␣/);
    await publish(page);
    await shows(page, "#publish-problem", /^Refused: ttl/);
    await fill(page, { Data: '1,"receipt":true' });
    assert.match(await field(page, "Data").evaluate((input) => input.validationMessage), /one JSON value/);
  });

  test("a double click or a double Enter publishes once, however fast the answer; a later press publishes again", async () => {
    const { page, client } = await openForm();
    await page.clock.install();
    await page.clock.pauseAt(Date.now() + 60_000);
    await publish(page);
    await page.keyboard.press("Enter");
    await page.clock.runFor(1000);
    await button(page, "Publish").hover();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await page.locator('#publish-button[aria-disabled="false"]').waitFor();
    assert.equal(await published(client), 1);
    await publish(page);
    assert.equal(await published(client), 2);
  });

  test("a retry after a timeout publishes once, by the form or by its curl, and other content is another message", async () => {
    const { page, proxy, client } = await openForm();
    await page.clock.install();
    proxy.onAnswer = (url) => url.method === "POST" && new Promise(() => {});
    await click(page, "Publish");
    await becomes(() => published(client), 1);
    await page.clock.fastForward(10_000);
    await shows(page, "#publish-problem", /^It may or may not have been published/);
    proxy.onAnswer = () => {};
    await outputOf("sh", ["-c", await page.locator("#curl").textContent()]);
    assert.equal(await published(client), 1);

    await fill(page, { Data: "2" });
    await publish(page);
    await fill(page, { Data: '{"fare":12.50}' });
    await publish(page);
    await shows(page, "#publish-result", /^Accepted as/);
    assert.equal(await published(client), 2);
  });

  test("a retry that no key can make safe is asked about first", async () => {
    const { page, proxy } = await openForm();
    await page.clock.install();
    const question = page.getByRole("alertdialog", { name: "Publish it again?" });
    proxy.answersToLose = 2;
    await publish(page);
    await page.clock.fastForward("05:00");
    await click(page, "Publish");
    await shows(page, question, /only 5 minutes, so the message may arrive twice/);
    await click(question, "Cancel");

    await fill(page, { Volatile: true });
    await publish(page);
    await click(page, "Publish");
    await shows(page, question, /takes no idempotency key/);
    await publish(page, () => click(question, "Publish again"));
    await shows(page, "#publish-result", /volatile message has no fate/);
    assert.equal(proxy.queries("/ramen/publish").length, 3);
  });

  test("it says when the operator's own idempotency key has published nothing new", async () => {
    const { page, client } = await openForm();
    for (const data of ["1", "2"]) {
      await fill(page, { "Idempotency key": "k", Data: data });
      await publish(page);
    }
    await shows(page, "#publish-result", /^Nothing new was published/);
    assert.equal(await published(client), 1);
  });
});

browserSuite("the console's practice device", () => {
  test("it shows priority, TTL and dedup acting while it is offline, and data exactly", async () => {
    const { gateway, client } = await serve();
    const page = await openConsole(gateway);
    const practice = page.getByRole("region", { name: "Practice device" });
    const user = await startPractice(page);
    await click(page, "Take offline");
    await becomes(async () => pluck((await client.devices(user)).devices, "online"), [false]);
    await button(page, "Send the sample").dblclick();
    const undelivered = async () => (await rows(practice, "Undelivered", 2)).sort();
    await becomes(undelivered, [
      ["eta", "expired"],
      ["location", "replaced"],
      ["location", "replaced"],
    ]);
    assert.deepEqual(await rows(practice, "Mailbox", 2), [
      ["trip.offer", "high"],
      ["location", "medium"],
      ["promo", "low"],
    ]);

    await click(page, "Bring back");
    await becomes(() => rows(practice, "Mailbox", 1), []);
    await click(page, "Address the form to it");
    await fill(page, { Data: "[12.50,12345678901234567891]" });
    await publish(page);
    await becomes(
      () => rows(practice, "Received", 3),
      [
        ["1", "trip.offer", '"high priority, published last"'],
        ["2", "location", '"3 of 3"'],
        ["3", "promo", '"low priority, published first"'],
        ["4", "trip.offer", "[12.50,12345678901234567891]"],
      ],
    );
    await client.publish({ user, type: "typing", data: true, volatile: true });
    await becomes(async () => (await rows(practice, "Received", 3)).at(-1), ["–", "typing", "true"]);
  });

  test("it puts the key in no URL, outlasts an ephemeral device, and is the same one on each page", async () => {
    const { gateway, client } = await serveWithKeys(["--ephemeral-ttl", "1s"]);
    const proxy = await startProxy(gateway);
    const page = await openConsole(proxy, { key: apiKey });
    const user = await startPractice(page);
    await page.reload();
    await becomes(async () => pluck((await client.devices(user)).devices, "online"), [false]);
    await client.register({ user: "passer-by", ephemeral: 1 });
    await until("an ephemeral device to be forgotten", async () => !(await client.device({ user: "passer-by" })));
    assert.deepEqual(pluck((await client.devices(user)).devices, "ephemeral"), [false]);

    await client.publish({ user, data: "while away" });
    assert.equal(await startPractice(page), user);
    await shows(page, "#practice-received", /while away/);
    const otherTab = await page.context().newPage();
    await otherTab.goto(page.url());
    await enterKey(otherTab, apiKey);
    assert.equal(await startPractice(otherTab), user);
    await shows(page, "#practice-problem", /Another tab has taken/);
    assert.equal((await client.devices(user)).devices.length, 1);
    assert.ok(proxy.connects.length >= 3);
    assert.deepEqual(
      proxy.requests.filter(({ href }) => href.includes(apiKey.slice(-16))),
      [],
    );
  });
});
