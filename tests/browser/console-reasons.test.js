// Cases in which the most obvious reason is not the true one, or not the whole of it.

import assert from "node:assert/strict";
import { untilState, untilStates } from "../e2e/support/fates.js";
import { test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { websocket } from "../e2e/support/transports.js";
import { until } from "../e2e/support/wait.js";
import { App, changeGrant, untilPending } from "./support/app.js";
import { browserSuite } from "./support/browser.js";
import { deviceBox, lookUp, openConsole, rows, shows } from "./support/console-page.js";

const untilAck = (client, identity) => until("an ack", async () => (await client.device(identity)).last_ack);

browserSuite("the console's reasons", () => {
  test("one device's ack or wait does not hide what happened on the others", async () => {
    const { gateway, client } = await serve();
    await client.register({ user: "alice", device: "tablet" });
    await App.open(gateway.url, { device: "phone" });
    const missed = await client.publish({ user: "alice", type: "missed", data: 1 });
    const once = await client.publish({ user: "alice", once: true, data: 1 });
    await untilStates(client, once, "alice", { phone: "acked", tablet: "withdrawn" });
    await client.forget({ user: "alice", device: "tablet" });
    await untilStates(client, missed, "alice", { phone: "acked", tablet: "dropped" });

    const page = await openConsole(gateway, { query: { user: "alice" } });
    const [[, type, what], ...rest] = await rows(page, "Acknowledged by only some devices", 3);
    assert.deepEqual([type, rest], ["missed", []]);
    assert.match(what, /^It reached phone, .* Elsewhere, it was dropped with no ack from tablet\.$/);
    assert.match(await lookUp(page, { id: once }), /^It reached phone, .* Elsewhere, it was withdrawn from tablet\.$/);
    await shows(page, deviceBox(page, "tablet"), /by another device's ack if it had “once”/);
    await shows(page, "#lookup-details", /a second client that uses the same device name/);

    for (const device of ["phone", "tablet"]) await client.register({ user: "bob", device });
    const id = await client.publish({ user: "bob", data: 1 });
    await untilStates(client, id, "bob", { phone: "queued", tablet: "queued" });
    await client.forget({ user: "bob", device: "phone" });
    await untilStates(client, id, "bob", { phone: "dropped", tablet: "queued" });
    assert.match(await lookUp(page, { id }), /it waits for tablet, .* Elsewhere, it was dropped with no ack from phone\.$/);
  });

  test("what a device did after a message expired is not given as the reason", async () => {
    const { gateway, client } = await serve();
    for (const user of ["back", "passing"]) await client.register({ user });
    const users = ["back", "passing", "new"];
    const id = await client.publish({ users, ttl: 1, data: 1 });
    for (const user of users) await untilState(client, id, user, "expired");
    const page = await openConsole(gateway);
    await client.connect(websocket, { user: "back" });
    for (const user of ["passing", "new"]) await client.register({ user });

    for (const user of ["back", "passing"]) {
      assert.match(await lookUp(page, { user, id }), /^It expired at .* the default device, which was offline then, or read too slowly\.$/);
    }
    assert.match(await lookUp(page, { user: "new", id }), /^It expired at .* with no device to go to: the default device first connected only later/);
  });

  test("a message that went with a forgotten device is not lost while it is kept for the next one", async () => {
    const { gateway, client } = await serve();
    await client.register({ user: "alice", device: "tab" });
    const id = await client.publish({ user: "alice", data: 1 });
    await untilState(client, id, "alice", "queued");
    await client.forget({ user: "alice", device: "tab" });
    await untilStates(client, id, "alice", { tab: "dropped" });
    const page = await openConsole(gateway);
    assert.equal(await lookUp(page, { user: "alice" }), "alice has no devices. Messages: 1 still waiting.");
    assert.match(await lookUp(page, { id }), /been forgotten\. It is still kept until .*, for a device that connects for the first time\.$/);
  });

  test("a drop has the causes that are possible, and no others", async () => {
    const { gateway, client } = await serve(["--mailbox-messages", 2]);
    for (const user of ["alice", "bob"]) await client.register({ user });
    await changeGrant(client, "PUT", "orders");
    const granted = await client.publish({ topic: "orders/5", data: 1 });
    await untilPending(client, 1);
    await changeGrant(client, "DELETE", "orders");
    await untilPending(client, 0);
    const page = await openConsole(gateway);
    const [first] = await client.publish(["low", "high", "high"].map((priority) => ({ user: "bob", priority, data: 1 })));
    await untilStates(client, first, "bob", { default: "dropped" });

    assert.match(await lookUp(page, { user: "alice", id: granted }), /^It was dropped by .*no longer subscribed: .*the end of a grant/);
    assert.match(await lookUp(page, { id: first }), /^It was dropped by .* \(the mailbox overflowed\) before/);
    assert.match(await lookUp(page, { user: "bob" }), /1 lost and 2 still waiting/);
  });

  test("a topic's message is not said to be missed where it may have been acknowledged", async () => {
    const { gateway, client } = await serve();
    const retained = await client.publish({ topic: "scores", retain: true, receipt: true, data: 1 });
    await client.register({ user: "alice", device: "tablet", topic: "news" });
    await App.open(gateway.url, { device: "phone", topics: ["news"] });
    await App.open(gateway.url, { user: "bob", device: "phone", topics: ["news"] });
    await App.open(gateway.url, { user: "carol", device: "phone", topics: ["scores"] });
    const id = await client.publish({ topic: "news", receipt: true, data: 1 });
    const page = await openConsole(gateway);
    for (const user of ["alice", "bob", "carol"]) await untilAck(client, { user, device: "phone" });
    await client.subscriptions("DELETE", { user: "bob", device: "phone" }, "news");

    assert.match(await lookUp(page, { user: "alice", id }), /^It waits for tablet, .* It may have reached phone: a topic's acks are not recorded\.$/);
    assert.match(await lookUp(page, { user: "bob", id }), /is subscribed now\. If one was subscribed then, it may have acknowledged it/);
    assert.match(await lookUp(page, { user: "carol", id: retained }), /A device of carol may have acknowledged it since, if it was retained\.$/);
  });

  test("an id alone leads to the name that its publisher may have meant", async () => {
    const { gateway, client } = await serve();
    await client.register({ user: "alice" });
    await client.publish({ topic: "news", retain: true, data: 1 });
    const [toUser, toTopic] = await client.publish([{ user: "Alice" }, { topic: "News" }].map((recipient) => ({ ...recipient, data: 1 })));
    const page = await openConsole(gateway);
    assert.match(await lookUp(page, { id: toUser }), /Alice has none\.\nThe user alice has 1 device\. That name differs only in case/);
    assert.match(await lookUp(page, { id: toTopic }), /^Nothing was subscribed to News .*\nThe topic news has/);
  });
});
