// Withdraw, Revoke and Forget in the console.

import assert from "node:assert/strict";
import { test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { pluck } from "../e2e/support/values.js";
import { apiKey, serveWithKeys, tokenFor } from "./support/access.js";
import { App, gate } from "./support/app.js";
import { browserSuite } from "./support/browser.js";
import { assertOnScreen, button, click, deviceBox, narrowPhone, openConsole, shows } from "./support/console-page.js";
import { startProxy } from "./support/proxy.js";

const dialog = (page, name) => page.getByRole("alertdialog", { name });

browserSuite("the console's actions", () => {
  test("Forget names the app, and takes only that device, and only once it is agreed to", async () => {
    const { gateway, client } = await serve();
    for (const app of ["rider", "default"]) await client.register({ user: "alice", device: "phone", app });
    const page = await openConsole(gateway, { query: { user: "alice" } });
    await click(deviceBox(page, "phone"), "Forget");
    await click(dialog(page, "Forget the device phone (app default) of alice?"), "Cancel");
    await click(deviceBox(page, "phone", "rider"), "Forget");
    await click(dialog(page, "Forget the device phone (app rider) of alice?"), "Forget");
    await shows(page, "#lookup-answer", /^Forgot the device phone \(app rider\) of alice\.alice has 1 device/);
    assert.deepEqual(pluck((await client.devices("alice")).devices, "app"), ["default"]);
  });

  test("Withdraw names the message, its recipient and the app, and takes it from that user alone", async () => {
    const { gateway, client } = await serve();
    await client.register({ user: "alice", device: "phone", app: "rider" });
    const id = await client.publish({ users: ["alice", "bob"], app: "rider", type: "offer", data: 1 });
    const page = await openConsole(gateway, { query: { user: "alice", id } });
    await click(page, "Withdraw");
    const question = dialog(page, "Withdraw this message from the user alice?");
    await shows(page, question, new RegExp(`${id}, of the type offer.*in the app rider: phone \\(app rider\\)`));
    await click(question, "Withdraw");
    await shows(page, "#lookup-answer", /It was withdrawn at/);
    assert.equal(await button(page, "Withdraw").count(), 0);
    assert.equal((await client.fate(id, { user: "bob" })).state, "waiting");
  });

  test("a retained message is withdrawn from its own topic", async () => {
    const { gateway, client } = await serve();
    await client.publish(["match/7", "match/8"].map((topic) => ({ topic, retain: true, data: 1 })));
    const page = await openConsole(gateway, { query: { topic: "match" } });
    await button(page, "Withdraw").first().click();
    await click(dialog(page, "Withdraw this message from the topic match/7?"), "Withdraw");
    await shows(page, "#lookup-answer", /match has 1 retained message/);
    assert.deepEqual(pluck((await client.retained("match")).messages, "topic"), ["match/8"]);
  });

  test("Revoke names the user and their devices' apps, and shuts out their token", async () => {
    const { gateway } = await serveWithKeys();
    const app = await App.open(gateway.url, { token: tokenFor("alice"), device: "phone", app: "rider" });
    const page = await openConsole(gateway, { key: apiKey, query: { user: "alice" } });
    await click(page, "Revoke");
    const question = dialog(page, "Revoke the user alice, in every app?");
    await shows(page, question, /on phone \(app rider\)/);
    await click(question, "Revoke");
    await shows(page, "#lookup-answer", /^Revoked alice/);
    await app.reaches("closed");
    assert.deepEqual(app.causes, ["revoked"]);
  });

  test("a failure appears in the dialog, on a phone's screen, even after Escape; and it can be tried again", async () => {
    const { gateway, client } = await serve();
    for (const device of "abcdef") await client.register({ user: "alice", device });
    const proxy = await startProxy(gateway);
    const page = await openConsole(proxy, { ...narrowPhone, query: { user: "alice" } });
    const slow = gate();
    const failLate = (route) => slow.passed.then(() => route.fulfill({ status: 502 }));
    await page.route("**/devices/*", failLate, { times: 1 });
    await click(deviceBox(page, "f"), "Forget");
    const question = dialog(page, "Forget the device f");
    await click(question, "Forget");
    for (let press = 0; press < 3; press++) await page.keyboard.press("Escape");
    slow.release();
    await shows(page, question.getByRole("alert"), /^Forget failed: the answer was HTTP 502/);
    await assertOnScreen(question.getByRole("alert"));

    await click(question, "Forget");
    await shows(page, "#lookup-answer", /alice has 5 devices/);
    await assertOnScreen(page.getByText("Forgot the device"));
  });
});
