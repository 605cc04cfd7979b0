import assert from "node:assert/strict";
import { startProxy } from "../browser/support/proxy.js";
import { test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { apiKey, bearer, keyFlags, makeToken } from "../e2e/support/tokens.js";
import { untilEqual } from "../e2e/support/wait.js";
import { linesOf, start } from "./support.js";

const alice = { user: "alice" };
const toAlice = (count, data) => Array.from({ length: count }, (_, index) => ({ ...alice, data: data ?? index }));

for (const transport of ["WEBSOCKET", "SSE"]) {
  test(`a connected client keeps the JVM alive, and a closed one lets it go (${transport})`, async () => {
    const { gateway, client } = await serve();
    const program = start("Lifetime", gateway.url, transport);
    await program.printed("stdout", /^idle$/m);
    await client.publish({ ...alice, data: "bye" });
    await program.printed("stdout", /^closed$/m);
    const closedAt = performance.now();
    assert.deepEqual(await linesOf(program), ["idle", "closed"]);
    assert.ok(performance.now() - closedAt < 20_000, "it waited for idle threads or connections to time out");
    assert.equal(await client.ack(alice, 0), 0);
  });

  test(`an app's OkHttp client lends its interceptors but not its limits, and stays usable (${transport})`, async () => {
    const { gateway } = await serve(keyFlags);
    const link = await startProxy(gateway);
    const token = makeToken({ sub: "alice", topics: ["news"] });
    const lines = await linesOf(start("BorrowedHttp", link.url, transport, token));
    assert.deepEqual(lines, ["open streams: 8", "intercepted: true", "the app's own call: 200"]);
    assert.equal(link.connects.length, 8);
    assert.ok(link.requests.every(({ href }) => !href.includes(token)));
  });
}

test("on a pool, handlers run one at a time, and neither the token provider nor the storage runs there", async () => {
  const { gateway, client } = await serve(keyFlags);
  await client.with(bearer(apiKey)).publish(toAlice(300));
  const lines = await linesOf(start("OnPool", gateway.url, makeToken({ sub: "alice" }), 300));
  assert.deepEqual(lines, ["in order: true", "most at once: 1", "on the pool: [handler, state, whenDone]"]);
});

for (const call of ["disconnect", "enterBackground", "signOut"]) {
  test(`after ${call}, a message that is in the executor's queue already reaches no handler`, async () => {
    const { gateway, client } = await serve();
    await client.publish(toAlice(2));
    assert.deepEqual(await linesOf(start("QueuedMessage", gateway.url, call)), ["handled 0", "stopped", "handled 1"]);
  });
}

test("an executor that has been shut down closes the client, which acknowledges nothing more", async () => {
  const { gateway, client } = await serve();
  await client.publish(toAlice(3));
  const program = start("ExecutorShutDown", gateway.url);
  assert.deepEqual(await linesOf(program), ["handled 0"]);
  assert.match(program.stderr, /the executor refused a task/);
  assert.ok((await client.ack(alice, 0)) >= 2);
});

test("a handler can wait for a call, except on the client's own thread, where that throws", async () => {
  const { gateway, client } = await serve();
  await client.publish(toAlice(1));
  await client.register({ ...alice, device: "direct" });
  await client.register({ ...alice, device: "usual" });
  const lines = await linesOf(start("WaitingHandler", gateway.url));
  assert.deepEqual(lines, ["usual: [news]", "direct: IllegalStateException"]);
});

test("large messages that wait for a slow handler are left in the mailbox before they fill the heap", async () => {
  const { gateway, client } = await serve(["--mailbox-bytes", "256MiB"]);
  await client.register(alice);
  for (let batch = 0; batch < 20; batch++) await client.publish(toAlice(25, "x".repeat(250_000)));
  assert.deepEqual(await linesOf(start("HeavyBacklog", gateway.url, 500)), ["handled 500"]);
});

for (const [user, outcome, pending] of [["alice", "signed out", 0], ["bob", "HTTP 401", 1]]) {
  test(`a handler that signs out with a revoked token asks for another, which is ${user}'s: ${outcome}`, async () => {
    const { gateway, client } = await serve(keyFlags);
    const backend = client.with(bearer(apiKey));
    await backend.publish(toAlice(1));
    const program = start("SignOutInHandler", gateway.url, makeToken({ sub: "alice", jti: "first" }), makeToken({ sub: user }));
    await program.printed("stdout", /^handling$/m);
    await backend.revoke("alice", { jti: "first" });
    assert.deepEqual(await linesOf(program), ["handling", outcome]);
    const next = { ...alice, device: "next" };
    await backend.register(next);
    assert.equal(await backend.ack(next, 0), pending);
  });
}

for (const [user, expected] of [["alice", ["first 0", "second 0"]], ["bob", ["first 0"]]]) {
  test(`when the first of two handlers starts the client again as ${user}, the calls are ${expected}`, async () => {
    const { gateway, client } = await serve(keyFlags);
    await client.with(bearer(apiKey)).publish([...toAlice(1), { user, data: "end" }]);
    const lines = await linesOf(start("RestartInHandler", gateway.url, makeToken({ sub: "alice" }), makeToken({ sub: user })));
    assert.deepEqual(lines, [...expected, 'first "end"', 'second "end"']);
  });
}

test("a refusal by the executor does not start a running handler's message again", async () => {
  const { gateway, client } = await serve();
  await client.publish(toAlice(2));
  assert.deepEqual(await linesOf(start("RefusedOnce", gateway.url, "handler")), ["[0, returned, 1]"]);
});

test("a watcher whose call the executor refused is told after the next connect", async () => {
  const { gateway } = await serve(["--presence", "room"]);
  assert.deepEqual(await linesOf(start("RefusedOnce", gateway.url, "watcher")), ["[alice]"]);
});

for (const [step, title, expected, pending] of [
  ["nothing", "its message counts as handled", ["old 0"], 0],
  ["replace", "the one that replaced it gets the message", ["old 0", "new 1"], 0],
  ["disconnect", "after a disconnect its message is kept", ["old 0"], 1],
]) {
  test(`a callback that is removed before its turn is not called, and ${title}`, async () => {
    const { gateway, client } = await serve();
    await client.publish(toAlice(2));
    const program = start("RemovedCallbacks", gateway.url, step);
    await program.printed("stdout", /^ran$/m);
    await untilEqual("the count of pending messages", () => client.ack(alice, 0), pending);
    program.endInput("");
    assert.deepEqual(await linesOf(program), [...expected, "ran"]);
    assert.equal(await client.ack(alice, 0), pending);
  });
}

test("requests on a dead link do not hold the JVM until their timeout once close() has returned", async () => {
  const { gateway, client } = await serve();
  const link = await startProxy(gateway);
  link.onAnswer = () => new Promise(() => {});
  await client.publish(toAlice(1));
  const program = start("CloseOnDeadLink", link.url);
  await program.printed("stdout", /^handled$/m);
  program.endInput("");
  const [, lingeredMs] = await linesOf(program);
  assert.ok(link.queries("/ramen/ack").length > 0);
  assert.ok(Number(lingeredMs) < 6000, `it stayed for ${lingeredMs} ms`);
});

test("a closed client remembers that the app is in the background", async () => {
  const { gateway } = await serve();
  const link = await startProxy(gateway);
  assert.deepEqual(await linesOf(start("StartInBackground", link.url)), ["PAUSED", "PAUSED"]);
  assert.equal(link.connects.length, 2);
});
