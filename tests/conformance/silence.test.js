import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { range } from "../e2e/support/values.js";
import { until, untilClock } from "../e2e/support/wait.js";
import { subject } from "./support/scenario.js";

const chatty = { flags: ["--heartbeat", "100ms"] };

/** How long after a silent cut the app gives its connection up. The last thing that it hears comes after the count begins. */
async function timeToNotice(app, link) {
  const times = app.causes.filter((cause) => cause === "silence").length + 1;
  const since = performance.now();
  await app.catchUp();
  link.cutSilently();
  await app.loses("silence", times);
  return performance.now() - since;
}

subject("silence", (scenario) => {
  scenario("by default a link is given up after 7 s of silence", { ...chatty, over: "default" }, async ({ link, open }) => {
    const elapsedMs = await timeToNotice(await open(), link);
    assert.ok(elapsedMs >= 6950 && elapsedMs < 25_000, `it took ${elapsedMs} ms`);
  });

  scenario("by default a gateway with a slower heartbeat is given longer", { flags: ["--heartbeat", "9s"] }, async ({ link, open }) => {
    const app = await open();
    await app.catchUp();
    await untilClock(Date.now() + 9500);
    await app.catchUp();
    assert.deepEqual(app.states, ["connecting", "open"]);
    assert.equal(link.connects.length, 1);
  });

  scenario("what was sent into a silent link is handled once, after it", chatty, async ({ backend, link, open }) => {
    const app = await open({ silenceMs: 1500 });
    await backend.send(1);
    await app.through(1);
    link.cutSilently();
    await backend.send(2, 3);
    assert.deepEqual(await app.through(3), [1, 2, 3]);
    assert.equal(app.causes[0], "silence");
  });

  scenario("heartbeats keep a quiet stream open past the limit", chatty, async ({ link, open }) => {
    const app = await open({ silenceMs: 4000 });
    await untilClock(Date.now() + 5000);
    await app.catchUp();
    assert.deepEqual(app.states, ["connecting", "open"]);
    assert.equal(link.connects.length, 1);
  });

  scenario("a slow handler is not taken for silence", chatty, async ({ backend, link, open }) => {
    const app = await open({ silenceMs: 4000, handle: () => untilClock(Date.now() + 5000) });
    await backend.send("slow");
    await app.through("slow");
    await app.catchUp();
    assert.equal(link.connects.length, 1);
  });

  scenario("a request for a stream that is never answered is given up", { ...chatty, over: "sse" }, async ({ link, start, gate }) => {
    const { passed } = gate();
    link.onAnswer = () => link.connects.length === 1 && passed;
    const app = await start({ silenceMs: 1500 });
    await app.catchUp();
    assert.equal(app.causes[0], "silence");
  });

  scenario("a message that takes longer than the limit to arrive still does", { ...chatty, over: ["sse", "ws", "default"] }, async ({ backend, link, open }) => {
    const app = await open({ silenceMs: 1000 });
    await app.catchUp();
    // About 3 s on the link, compressed or not.
    const long = range(400).map((index) => createHash("sha512").update(String(index)).digest("base64")).join("");
    link.bytesPerSecond = 10_000;
    await backend.send(long, "last");
    assert.deepEqual(await app.through("last"), [long, "last"]);
  });

  scenario("a socket that follows a silent one has twice the time, until it runs steadily", { ...chatty, over: "ws" }, async ({ link, open }) => {
    const app = await open({ silenceMs: 1500 });
    await app.catchUp();
    // The next two sockets carry their hello and nothing more.
    const hellos = [];
    link.onStreamBytes = (bytes) => {
      if (hellos.length === 2 || !bytes.includes("hello")) return;
      hellos.push(performance.now());
      link.cutSilently();
    };
    link.cutSilently();
    for (const [index, leastMs] of [3000, 6000].entries()) {
      const next = await until("the next attempt", () => link.connects.find(({ atMs }) => atMs > hellos[index]));
      assert.ok(next.atMs - hellos[index] >= leastMs, `it came after ${next.atMs - hellos[index]} ms, not ${leastMs}`);
    }
    await app.catchUp();
    await untilClock(Date.now() + 4000);
    const elapsedMs = await timeToNotice(app, link);
    assert.ok(elapsedMs < 12_000, `it took ${elapsedMs} ms, as if the limit had stayed doubled`);
  });
});
