import assert from "node:assert/strict";
import { outputOf } from "../e2e/support/program.js";
import { defer, test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { pluck } from "../e2e/support/values.js";
import { until } from "../e2e/support/wait.js";
import { apiKey, serveWithKeys } from "./support/access.js";
import { App, changeGrant, send, withdraw } from "./support/app.js";
import { assertFitsWidth, becomes, browserSuite, openPage, phone } from "./support/browser.js";
import { startProxy } from "./support/proxy.js";

const click = (page, name) => page.getByRole("button", { name, exact: true }).click();
const figure = (scope, name) => scope.locator(`dt:text-is("${name}") + dd`).textContent();

/** The first `count` cells of each row. */
function rows(scope, table, count) {
  return scope
    .getByRole("table", { name: table })
    .locator("tbody tr")
    .evaluateAll((all, count) => all.map((row) => [...row.cells].slice(0, count).map((cell) => cell.textContent)), count);
}

/** Passes the gateway's answers to `pattern` through `edit`. */
function editAnswers(page, pattern, edit) {
  defer(() => page.unrouteAll({ behavior: "ignoreErrors" }));
  return page.route(pattern, async (route) => {
    const response = await route.fetch();
    await route.fulfill({ contentType: response.headers()["content-type"], body: edit(await response.text()) });
  });
}

async function enterKey(page, key) {
  await page.getByLabel("API key").fill(key);
  await page.keyboard.press("Enter");
}

async function lookUp(page, user) {
  await page.getByRole("textbox", { name: "User" }).fill(user);
  await click(page, "Look up");
}

browserSuite("the console", () => {
  test("it asks for the API key, and keeps it until told to forget", async () => {
    const { gateway } = await serveWithKeys();
    const page = await openPage(`${gateway.url}/console`);
    for (const wrong of ["wrong", "틀림"]) {
      await enterKey(page, wrong);
      await page.getByText("The key was refused").waitFor();
    }
    await enterKey(page, apiKey);
    await page.getByText("Ready", { exact: true }).waitFor();
    await page.reload();
    await click(page, "Forget key");
    await page.getByLabel("API key").waitFor();
    assert.ok(await page.locator("#console").isHidden());
  });

  test("a key is kept where it lacks a scope, and each part says so", async () => {
    const key = "a-key-that-only-publishes";
    const { gateway, client } = await serveWithKeys(["--api-key", `${key} publish`]);
    const page = await openPage(`${gateway.url}/console`);
    await enterKey(page, key);
    await page.locator("#traffic-problem").getByText(/lacks a scope: .*metrics/).waitFor();
    assert.ok(await page.locator("#charts").isHidden());
    await lookUp(page, "alice");
    await page.locator("#lookup").getByText(/lacks a scope: .*inspect/).waitFor();
    await click(page, "Start");
    await page.locator("#practice").getByText(/lacks a scope: .*users/).waitFor();
    await page.getByLabel("Recipient").fill("alice");
    await click(page, "Publish");
    await page.getByText(/^Accepted as/).waitFor();
    assert.equal((await client.devices("alice")).waiting, 1);
  });

  test("the practice device runs under a key that may neither publish nor inspect", async () => {
    const key = "a-key-for-users-and-metrics";
    const { gateway } = await serveWithKeys(["--api-key", `${key} users metrics`]);
    const page = await openPage(`${gateway.url}/console`);
    await enterKey(page, key);
    await click(page, "Start");
    await page.locator("#practice-mailbox").getByText(/lacks a scope: .*inspect/).waitFor();
    await click(page, "Send the sample");
    await page.locator("#practice-problem").getByText(/lacks a scope: .*publish/).waitFor();
    assert.equal(await page.locator("#gateway-state").textContent(), "Ready");
  });

  test("a proxy's 403 or stand-in page is not taken for the gateway's answer", async () => {
    const { gateway } = await serveWithKeys();
    const proxy = await startProxy(gateway);
    const page = await openPage(`${proxy.url}/console`);
    await enterKey(page, apiKey);
    for (const status of [403, 200]) {
      await page.getByText("Ready", { exact: true }).waitFor();
      proxy.failWith = status;
      await page.getByText("Not answering").waitFor();
      proxy.failWith = undefined;
    }
  });

  test("what a refused key had found is gone for the next key", async () => {
    const { gateway, client } = await serveWithKeys();
    await client.register({ user: "alice" });
    const page = await openPage(`${gateway.url}/console`);
    await enterKey(page, apiKey);
    await lookUp(page, "alice");
    await page.getByText("has 1 device").waitFor();
    await gateway.restart(["--api-key", `${apiKey}-new`]);
    await enterKey(page, `${apiKey}-new`);
    await page.getByText("Ready", { exact: true }).waitFor();
    assert.equal(await page.locator("#lookup-summary, #lookup-devices").allTextContents().then((texts) => texts.join("")), "");
  });

  test("the form names no recipient until one is given", async () => {
    const { gateway } = await serve();
    const page = await openPage(`${gateway.url}/console`);
    assert.ok(await page.getByLabel("Recipient").evaluate((field) => field.validity.valueMissing));
  });

  test("its charts follow connections, rates and latency, and outlast a restart", async () => {
    const { gateway, client } = await serve();
    const proxy = await startProxy(gateway, "/push");
    const page = await openPage(`${proxy.url}/console`, phone);
    await App.open(gateway.url, { transport: "sse" });
    await becomes(() => figure(page, "SSE"), "1");
    await until("a rate and a latency", async () => {
      await send(client, "tick");
      return parseFloat(await figure(page, "Published")) > 0 && /\d [µm]?s$/.test(await figure(page, "Send p99"));
    });
    const sseLine = page.getByRole("img", { name: /^Connections/ }).locator("path.hue-1");
    await until("a line through two readings", async () => /^M[\d. ]+h0L/.test(await sseLine.getAttribute("d")));
    await assertFitsWidth(page);

    await gateway.stop();
    await page.getByText("Not answering").waitFor();
    assert.equal(await figure(page, "SSE"), "–");
    await gateway.start();
    await becomes(() => figure(page, "SSE"), "1");
  });

  test("it charts every transport", async () => {
    const { gateway } = await serve();
    const page = await openPage(`${gateway.url}/console`);
    await becomes(() => figure(page, "Devices"), "0");
    await editAnswers(page, "**/metrics", (text) => {
      const kept = text.replace(/^ramen_connections\b.*\n/gm, "");
      return `${kept}ramen_connections{transport="grpc"} 2\nramen_connections{transport="transistor"} 3\n`;
    });
    await becomes(() => figure(page, "Connections"), "5");
    assert.deepEqual([await figure(page, "gRPC"), await figure(page, "Transistor")], ["2", "3"]);
  });

  test("a look-up shows a round trip only where one was measured", async () => {
    const { gateway, client } = await serve();
    const roundTrips = { measured: 41.26, unmeasured: null };
    for (const device of Object.keys(roundTrips)) await client.register({ user: "alice", device });
    const page = await openPage(`${gateway.url}/console`);
    await editAnswers(page, "**/devices", (text) => {
      const answer = JSON.parse(text);
      for (const device of answer.devices) device.rtt_ms = roundTrips[device.device];
      return JSON.stringify(answer);
    });
    await lookUp(page, "alice");
    assert.equal(await figure(page.getByRole("article", { name: "measured", exact: true }), "Round trip"), "41.3 ms");
    assert.equal(await page.getByText("Round trip").count(), 1);
  });

  test("a look-up shows devices, mailboxes and undelivered messages as text, and fits a phone", async () => {
    const { gateway, client } = await serve();
    const markup = "<img src=x onerror=alert(1)>";
    const identity = { user: `a/b?${markup}`, device: markup };
    await client.register({ ...identity, topic: markup, platform: "w".repeat(200) });
    await client.publish([1, 2].map((data) => ({ user: identity.user, type: markup, dedup: true, data })));
    const page = await openPage(`${gateway.url}/console`, phone);
    await lookUp(page, identity.user);

    const device = page.getByRole("article", { name: markup });
    await becomes(() => rows(device, "Mailbox", 2), [[markup, "no"]]);
    assert.deepEqual(await rows(device, "Undelivered", 3), [[markup, "replaced", "no"]]);
    assert.equal(await figure(device, "Topics"), markup);
    assert.equal(await page.locator("#lookup img").count(), 0);
    await assertFitsWidth(page);

    page.once("dialog", (dialog) => dialog.accept());
    await click(page, "Forget");
    await page.getByText("has no devices").waitFor();
    assert.deepEqual((await client.devices(identity.user)).devices, []);
  });

  test("it charts withdrawals, and a look-up shows them and the user's grants", async () => {
    const { gateway, client } = await serve();
    await client.register({ user: "alice" });
    await changeGrant(client, "PUT", "orders/5");
    const page = await openPage(`${gateway.url}/console`);
    await until("a rate of withdrawals", async () => {
      await withdraw(client, await client.publish({ user: "alice", type: "offer", data: 1 }));
      return parseFloat(await figure(page, "Withdrawn")) > 0;
    });
    await lookUp(page, "alice");
    const device = page.getByRole("article", { name: "default" });
    await becomes(async () => (await rows(device, "Undelivered", 2))[0], ["offer", "withdrawn"]);
    assert.deepEqual([await figure(device, "Topics"), await figure(device, "Granted")], ["none", "orders/5"]);
  });

  test("the form publishes, and its curl does the same in a shell", async () => {
    const { gateway } = await serveWithKeys();
    const awkward = `it's "$HOME" \`id\` \\n!`;
    const types = [];
    const app = await App.open(gateway.url, { user: awkward, token: apiKey, handle: ({ type }) => types.push(type) });
    const page = await openPage(`${gateway.url}/console`);
    await enterKey(page, apiKey);
    await page.getByLabel("Recipient").fill(awkward);
    await page.getByLabel("Type").fill(awkward);
    await page.getByLabel("Data").fill(`[12.50,\n${JSON.stringify(awkward)}]`);
    await click(page, "Publish");
    await page.getByText(/^Accepted as/).waitFor();

    const command = await page.locator("#curl").textContent();
    assert.ok(command.includes("12.50") && !command.includes(apiKey), command);
    await outputOf("sh", ["-c", command], { env: { RAMEN_API_KEY: apiKey } });
    await becomes(() => app.handled, [[12.5, awkward], [12.5, awkward]]);
    assert.deepEqual(types, [awkward, awkward]);
  });

  test("the form shows the gateway's refusal, and does not let data add fields", async () => {
    const { gateway } = await serve();
    const page = await openPage(`${gateway.url}/console`);
    await page.getByLabel("Recipient").fill("alice");
    await page.getByLabel("TTL").fill("8d");
    await click(page, "Publish");
    await page.getByRole("alert").getByText(/ttl/).waitFor();
    await page.getByLabel("Data").fill('1,"receipt":true');
    assert.match(await page.getByLabel("Data").evaluate((field) => field.validationMessage), /one JSON value/);
  });

  test("the practice device shows priority, TTL and dedup acting while it is offline", async () => {
    const { gateway, client } = await serve();
    const page = await openPage(`${gateway.url}/console`);
    const practice = page.getByRole("region", { name: "Practice device" });
    await click(page, "Start");
    await practice.getByText("Online", { exact: true }).waitFor();
    await click(page, "Take offline");
    const user = await page.locator("#practice-user").textContent();
    await becomes(async () => pluck((await client.devices(user)).devices, "online"), [false]);
    await click(page, "Send the sample");
    const undelivered = async () => (await rows(practice, "Undelivered", 2)).sort();
    await becomes(undelivered, [["eta", "expired"], ["location", "replaced"], ["location", "replaced"]]);
    assert.deepEqual(await rows(practice, "Mailbox", 1), [["trip.offer"], ["location"], ["promo"]]);

    await click(page, "Bring back");
    await becomes(() => rows(practice, "Mailbox", 1), []);
    await click(page, "Address the form to it");
    await click(page, "Publish");
    await becomes(() => rows(practice, "Received", 3), [
      ["1", "trip.offer", '"high priority, published last"'],
      ["2", "location", '"3 of 3"'],
      ["3", "promo", '"low priority, published first"'],
      ["4", "trip.offer", '{"fare":12.5}'],
    ]);
    await client.publish({ user, type: "typing", data: true, volatile: true });
    await becomes(async () => (await rows(practice, "Received", 3)).at(-1), ["–", "typing", "true"]);
  });
});
