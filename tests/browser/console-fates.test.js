// What the console says of one message.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { untilState, untilStates } from "../e2e/support/fates.js";
import { test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { websocket } from "../e2e/support/transports.js";
import { unknownId } from "../e2e/support/values.js";
import { until } from "../e2e/support/wait.js";
import { App } from "./support/app.js";
import { browserSuite } from "./support/browser.js";
import { answer, deviceBox, editAnswers, figure, lookUp, openConsole, shows, steps } from "./support/console-page.js";

const SEEN = "Last sign of life from the device";
const LEFT = "The device's last stream ended";

browserSuite("a message's fate in the console", () => {
  test("an id alone, as it is pasted, gives a timeline and a verdict for each device", async () => {
    const { gateway, client } = await serve();
    await App.open(gateway.url, { device: "phone" });
    await client.register({ user: "alice", device: "tablet", app: "rider" });
    await client.connect(websocket, { user: "alice", device: "tv" });
    await client.subscriptions("PUT", { user: "alice", device: "watch" }, "news");
    const id = await client.publish({ user: "alice", type: "offer", priority: "high", receipt: true, data: 1 });
    await untilStates(client, id, "alice", { phone: "acked", tablet: "queued", tv: "sent", watch: "queued" });

    const page = await openConsole(gateway);
    const verdict = await lookUp(page, { id: ` "${id.toUpperCase()}", ` });
    assert.match(verdict, /^It reached phone, which .* Elsewhere, it awaits an ack from tv; it waits for tablet \(app rider\) and watch\.$/);
    assert.deepEqual([await figure(page, "User"), await figure(page, "Type"), await figure(page, "Priority")], ["alice", "offer", "high"]);
    assert.deepEqual(await steps(deviceBox(page, "phone")), ["Published", "Written to the device's connection", "Acknowledged by the device"]);
    const tablet = deviceBox(page, "tablet", "rider");
    const toCome = ["Queued in the mailbox, and not yet written", "Will expire, unless it is acknowledged first"];
    assert.deepEqual(
      (await steps(tablet)).filter((step) => step !== SEEN && step !== LEFT),
      ["Published", ...toCome],
    );
    assert.ok((await steps(tablet)).includes(LEFT));
    await shows(page, tablet, /It waits for tablet \(app rider\), which has been offline since/);
    await shows(page, deviceBox(page, "tv"), /written to tv, which has an open stream .*may not have arrived: .*the link may be dead/);
    await shows(page, deviceBox(page, "watch"), /It waits for watch, which has never connected\./);
    assert.deepEqual(await steps(deviceBox(page, "watch")), ["Published", ...toCome]);
  });

  test("each way of ending has its own words", async () => {
    const { gateway, client } = await serve();
    for (const user of ["late", "dedup", "recalled", "forgotten"]) await client.register({ user });
    await client.connect(websocket, { user: "deaf" });
    const unheard = await client.publish({ user: "deaf", ttl: 3, data: 1 });
    const [expired, replaced, , withdrawn, dropped] = await client.publish(
      [{ user: "late", ttl: 1 }, { user: "dedup", dedup: "k" }, { user: "dedup", dedup: "k" }, { user: "recalled" }, { user: "forgotten" }].map(
        (message) => ({ ...message, data: 1 }),
      ),
    );
    await client.withdraw(withdrawn, { user: "recalled" });
    await untilState(client, dropped, "forgotten", "queued");
    await client.forget({ user: "forgotten" });
    const page = await openConsole(gateway);
    for (const [id, user, state, pattern] of [
      [expired, "late", "expired", /^It expired at .* before it could be sent to the default device, which has been offline since/],
      [replaced, "dedup", "replaced", /^It was replaced at .* by a newer one with its dedup key/],
      [withdrawn, "recalled", "withdrawn", /^It was withdrawn at .* by a backend before/],
      [dropped, "forgotten", "dropped", /^It was dropped by .*default device, which has since been forgotten/],
      [unheard, "deaf", "expired", /^It expired at .*written to the default device, but never acknowledged, so it may not have arrived/],
    ]) {
      await untilStates(client, id, user, { default: state });
      assert.match(await lookUp(page, { id }), pattern);
    }
  });

  test("after a crash it claims neither that a message was sent nor that it was not", async () => {
    const { gateway, client } = await serve();
    await client.connect(websocket, { user: "alice" });
    const id = await client.publish({ user: "alice", data: 1 });
    await untilState(client, id, "alice", "sent");
    const page = await openConsole(gateway);
    // Whether a real crash loses the note of a write depends on when the last save was.
    await editAnswers(page, `**/messages/${id}?*`, ({ devices: [device] }) =>
      Object.assign(device, { state: "queued", sent: false, maybe_sent: true }),
    );
    assert.match(await lookUp(page, { user: "alice", id }), /a gateway crashed, so nobody can tell whether it was sent/);
    assert.ok((await steps(deviceBox(page, "default"))).includes("Perhaps written: the gateway that had the device crashed"));
  });

  test("an idle device is not said to have been offline since it was last heard from", async () => {
    const { gateway, client } = await serve();
    await client.register({ user: "alice" });
    const id = await client.publish({ user: "alice", data: 1 });
    const page = await openConsole(gateway, { timezoneId: "UTC" });
    const times = { last_seen: "2020-01-01T12:00:00.000Z", offline_since: "2020-01-05T12:00:00.000Z" };
    await editAnswers(page, "**/alice/devices", ({ devices: [device] }) => Object.assign(device, times));
    assert.match(await lookUp(page, { id }), /has been offline since 1\/5\/2020.* and was last heard from at 1\/1\/2020/);
    assert.deepEqual((await steps(deviceBox(page, "default"))).slice(0, 3), [SEEN, LEFT, "Published"]);
  });

  test("it says so when the records do not reach back to the publishing", async () => {
    const { gateway, client } = await serve();
    for (const device of ["phone", "tablet"]) await client.register({ user: "alice", device });
    const id = await client.publish({ user: "alice", data: 1 });
    const page = await openConsole(gateway, { query: { user: "alice", id } });
    assert.match(await answer(page), /^No device has acknowledged it; /);
    assert.equal(await page.getByText("Records are complete only since").count(), 0);
    await editAnswers(page, `**/messages/${id}?*`, (fate) => (fate.known_since = new Date(Date.now() + 1000).toISOString()));
    assert.match(await lookUp(page, { user: "alice", id }), /^No ack is on record; /);
    await shows(page, "#lookup-details", /Records are complete only since .*even an ack, may be missing/);
  });

  test("a message for a mistyped device or app shows the names that the user has, and the near one", async () => {
    const { gateway, client } = await serve();
    await client.register({ user: "alice", device: "phone", app: "rider" });
    await client.register({ user: "alice", device: "tablet" });
    const page = await openConsole(gateway);
    const has = "but alice has only phone (app rider) and tablet";
    for (const [address, ending] of [
      [{ device: "phnoe" }, `the device phnoe, ${has}; the publisher may have meant phone (app rider), whose name differs by one typo.`],
      [
        { device: "tablet " },
        `the device tablet␣, ${has}; the publisher may have meant tablet, whose name differs only in spaces or invisible characters.`,
      ],
      [{ app: "Rider" }, `devices in the app Rider, ${has}; the publisher may have meant phone (app rider), whose app differs only in case.`],
      [
        { device: "phone", app: "driver" },
        `the device phone in the app driver, ${has}; the publisher may have meant phone (app rider), which is in another app.`,
      ],
      [{ device: "laptop" }, `the device laptop, ${has}.`],
    ]) {
      const verdict = await lookUp(page, { id: await client.publish({ user: "alice", ...address, data: 1 }) });
      assert.equal(verdict.replace(/^It waits until .* with no device to go to: it is for /, ""), ending);
    }
    const id = await client.publish({ user: "alice", device: "phnoe", ttl: 1, data: 1 });
    await untilState(client, id, "alice", "expired");
    assert.match(await lookUp(page, { user: "alice" }), /1 lost and 5 still waiting/);
    await shows(page, page.getByRole("table", { name: "Lost" }), /It expired at .* it is for the device phnoe/);
  });

  test("a message that went to someone else says to whom", async () => {
    const { gateway, client } = await serve();
    const stray = await client.publish({ user: "alice\u00a0", data: 1 });
    const page = await openConsole(gateway, { query: { user: "alice", id: stray } });
    assert.match(await answer(page), /^It was published to the user alice‹U\+00A0›, and is not on record for alice: .*differs only in spaces/);
    await page.locator("#lookup-answer a").first().click();
    await shows(page, "#lookup-answer", /with no device to go to: alice‹U\+00A0› has none/);

    assert.match(
      await lookUp(page, { id: await client.publish({ users: ["bob", "carol"], data: 1 }) }),
      /^It was published to 2 recipients: choose one/,
    );
    await page.getByRole("link", { name: "carol" }).click();
    await shows(page, "#lookup-answer", /carol has none/);
  });

  test("an id that is unknown, or is none, says what to do next", async () => {
    const { gateway } = await serve();
    const page = await openConsole(gateway);
    assert.match(await lookUp(page, { id: unknownId }), /^No message with the id .* The id dates from 6\/\d+\/2024.* add its user or topic/);
    assert.match(await lookUp(page, { id: randomUUID() }), /The gateway makes no ids of that kind/);
    assert.match(await lookUp(page, { id: unknownId, user: "alice" }), /not on record for alice either/);
    assert.match(await lookUp(page, { id: "order-7" }), /^order-7 is not a message's id/);
  });

  test("a topic's message is followed to a user's devices", async () => {
    const { gateway, client } = await serve();
    const topic = `orders/${"7".repeat(150)}`;
    await client.register({ user: "alice", device: "phone", topic: "orders" });
    await client.register({ user: "alice", device: "tablet", topic: "Orders" });
    await client.register({ user: "bob", topic: "news" });
    await App.open(gateway.url, { user: "carol", topics: ["orders"] });
    const [id, unheard] = await client.publish([
      { topic, receipt: true, data: 1 },
      { topic: "nobody", data: 1 },
    ]);
    await until("carol's ack", async () => (await client.device({ user: "carol" })).last_ack);
    await client.register({ user: "dave", topic: "orders" });

    const page = await openConsole(gateway);
    assert.match(await lookUp(page, { id, topic: "orders" }), /^It was published to orders\/7+, which had a subscriber/);
    assert.match(await lookUp(page, { id: unheard }), /^Nothing was subscribed to nobody when it was published/);
    assert.match(await lookUp(page, { id, user: "alice", topic }), /^It waits for phone, which has been offline since/);
    await shows(page, deviceBox(page, "tablet"), /not subscribed now; there is a subscription to Orders, which differs only in case/);
    assert.match(await lookUp(page, { id, user: "alice" }), /^It waits for phone, which has been offline since/);
    assert.match(await lookUp(page, { user: "alice", topic }), /the mailboxes have 1 message pending/);
    assert.match(await lookUp(page, { id, user: "bob" }), /to which no device of bob is subscribed now\.$/);
    assert.match(await lookUp(page, { id, user: "carol" }), /a device may have acknowledged it, which is not recorded for a topic/);
    assert.match(await lookUp(page, { id, user: "dave" }), /with no ack on record since, the subscription came too late/);
    await lookUp(page, { id: (await client.post("lobby", "bob", "hello")).message_id, user: "alice" });
    await shows(page, "#lookup-details", /A chat socket is none/);
  });
});
