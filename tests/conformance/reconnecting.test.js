import assert from "node:assert/strict";
import { pluck, range } from "../e2e/support/values.js";
import { until } from "../e2e/support/wait.js";
import { alice } from "./support/backend.js";
import { subject } from "./support/scenario.js";

/** Timers may fire this much early by another process's clock. */
const SLACK_MS = 50;

const proxyAnswers = [
  [502, "<h1>Bad gateway</h1>"],
  [404, "<h1>Not found</h1>"],
  [200, "<h1>Sign in to use this network</h1>"],
  [401, '{"error":"unauthorized"}'],
  [403, '{"error":{"code":403,"message":"Forbidden"}}'],
  [410, '{"error":{"code":"DeploymentNotFound","message":"No such deployment"}}'],
  [408, '{"error":{"code":"request_timeout","message":"The request was too slow"}}'],
  [429, '{"error":{"code":"rate_limited","message":"Too many requests"}}'],
];

/** The time between each two requests. */
function pauses(requests) {
  return requests.slice(1).map(({ atMs }, index) => atMs - requests[index].atMs);
}

/** Gives a function that waits for the gateway's next `bye` on the link, and gives its `retry_ms` and when it passed. */
function watchForBye(link) {
  let bye;
  link.stripHeaders = ["accept-encoding"];
  link.onStreamBytes = (bytes) => {
    const match = /"retry_ms":(\d+)/.exec(bytes);
    if (match) bye ??= { retryMs: Number(match[1]), atMs: performance.now() };
  };
  return () => until("a bye", () => bye);
}

async function assertStaysAway(link, { retryMs, atMs }) {
  const next = await until("the next attempt", () => link.connects.find((request) => request.atMs > atMs));
  assert.ok(next.atMs - atMs >= retryMs - SLACK_MS, `it waited ${next.atMs - atMs} ms of ${retryMs}`);
}

subject("reconnecting", (scenario) => {
  scenario("each message is handled once across a cut", async ({ backend, link, open }) => {
    const app = await open();
    await backend.send(1, 2);
    await app.through(1);
    link.cut();
    await backend.send(3);
    assert.deepEqual(await app.through(3), [1, 2, 3]);
    await app.loses("network");
    await app.catchUp();
    assert.deepEqual(app.states.slice(0, 2), ["connecting", "open"]);
    assert.deepEqual(app.states.slice(-2), ["connecting", "open"]);
    assert.deepEqual(app.errors, []);
  });

  scenario("a message that was cut in half comes whole", async ({ backend, link, open }) => {
    const app = await open();
    await app.catchUp();
    const long = range(3000).map((index) => Math.sin(index)).join();
    const before = link.bytesToClients;
    link.bytesPerSecond = 2000;
    await backend.send(long);
    await until("a part of it to pass", () => link.bytesToClients > before + 500);
    link.bytesPerSecond = undefined;
    link.cut();
    assert.deepEqual(await app.catchUp(), [long]);
    assert.deepEqual(app.errors, []);
  });

  scenario("messages that come again after the gateway's crash are dropped by their ids", async ({ gateway, backend, link, open }) => {
    const app = await open();
    link.cutSilently("gateway");
    Object.assign(link, { failWith: 502, failPaths: /ack/ });
    const values = range(4000); // Nearly a full mailbox.
    for (const batch of range(4)) await backend.send(...values.slice(1000 * batch, 1000 * (batch + 1)));
    await app.through(values.at(-1));
    await gateway.kill();
    link.cut();
    await gateway.start();
    await backend.send("last");
    assert.deepEqual(await app.through("last"), [...values, "last"]);
  });

  scenario("a message whose handler outlasts the gateway's crash is not handled again", async ({ gateway, backend, open, gate }) => {
    const { passed, release } = gate();
    const app = await open({ ackIntervalMs: 10, handle: () => passed });
    await backend.send("first", "second");
    await app.starts("first");
    await gateway.kill();
    await gateway.start();
    await backend.untilOnline();
    release();
    await backend.untilPending(0);
    assert.deepEqual(app.started, ["first", "second"]);
  });

  scenario("after a shutdown it stays away for as long as the gateway asked, and misses nothing", async ({ gateway, backend, link, open }) => {
    const untilBye = watchForBye(link);
    const app = await open();
    await backend.send(1, 2);
    await gateway.restart();
    await backend.send(3);
    await assertStaysAway(link, await untilBye());
    assert.deepEqual(await app.through(3), [1, 2, 3]);
    assert.equal(app.causes[0], "shutdown");
  });

  const strict = { flags: ["--user-connect-rate", "1/1h"] };
  scenario("when the gateway is overloaded it stays away for as long as it was asked", strict, async ({ backend, link, start }) => {
    await backend.register(alice);
    const untilBye = watchForBye(link);
    const app = await start();
    await assertStaysAway(link, await untilBye());
    assert.equal(app.causes[0], "overloaded");
  });

  for (const [failWith, failBody] of proxyAnswers) {
    scenario(`a proxy's ${failWith} is retried without an error`, async ({ backend, link, open }) => {
      const app = await open();
      await app.catchUp();
      Object.assign(link, { failWith, failBody });
      link.cut();
      await until("two more failures", () => app.states.filter((state) => state === "waiting").length >= 3 || app.errors.length > 0);
      assert.deepEqual(app.errors, []);
      link.failWith = undefined;
      await backend.send("hello");
      assert.deepEqual(await app.through("hello"), ["hello"]);
      assert.deepEqual(app.errors, []);
    });
  }

  scenario("it waits out a Retry-After", async ({ link, start }) => {
    Object.assign(link, { failWith: 503, failHeaders: { "Retry-After": "3" } });
    await start();
    // A refused WebSocket may be followed at once by SSE, so only attempts by the first transport count.
    const attempts = () => link.connects.filter(({ pathname }) => pathname === link.connects[0].pathname);
    await until("a second attempt", () => attempts().length >= 2);
    assert.ok(pauses(attempts())[0] >= 3000 - SLACK_MS, `it waited ${pauses(attempts())} ms`);
  });

  scenario("pauses grow, and differ between clients that failed together", { over: "sse" }, async ({ link, start }) => {
    link.failWith = 502;
    const devices = range(24).map(String);
    await Promise.all(devices.map((device) => start({ device })));
    const attemptsOf = (device) => link.connects.filter(({ searchParams }) => searchParams.get("device") === device);
    await until("four attempts by each", () => devices.every((device) => attemptsOf(device).length >= 4));

    // A third pause is up to 4 s. One that did not double would be 1 s at most, and with no jitter all would be alike.
    const third = pluck(devices.map((device) => pauses(attemptsOf(device))), 2);
    assert.ok(Math.max(...third) > 2000, `the third pauses were ${third}`);
    assert.ok(Math.max(...third) - Math.min(...third) > 1000, `the third pauses were ${third}`);
  });

  scenario("close ends a pause, and no attempt follows", { over: "sse" }, async ({ link, start, untilConnects }) => {
    Object.assign(link, { failWith: 503, failHeaders: { "Retry-After": "4" } });
    const app = await start({ device: "closed" });
    await app.reaches("waiting");
    await app.close();
    const count = link.connects.length;
    // This one's pauses begin later, and two of them outlast one of the first's.
    await start({ device: "witness" });
    await untilConnects(count + 3);
    assert.deepEqual(link.connects.slice(count, count + 3).map(({ searchParams }) => searchParams.get("device")), Array(3).fill("witness"));
    assert.equal(app.states.at(-1), "closed");
  });
});
