import assert from "node:assert/strict";
import { test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { apiKey, bearer, keyFlags, makeToken } from "../e2e/support/tokens.js";
import { linesOf, start } from "./support.js";

const alice = { user: "alice" };

test("a sign-out before the next user's token has come is that user's", async () => {
  const { gateway, client } = await serve(keyFlags);
  const backend = client.with(bearer(apiKey));
  await backend.register({ user: "bob" });
  await linesOf(start("SignOutBeforeToken", gateway.url, makeToken({ sub: "alice" }), makeToken({ sub: "bob" })));
  assert.ok(await backend.device(alice));
  assert.equal(await backend.device({ user: "bob" }), undefined);
});

test("a sign-out that cannot erase deletes the device and fails, and a repeat erases", async () => {
  const { gateway, client } = await serve();
  const program = start("StubbornStorage", gateway.url);
  await program.printed("stdout", /^storage_failed\nleft: \[.+\]$/m);
  assert.equal(await client.device(alice), undefined);
  program.endInput("");
  assert.equal((await linesOf(program)).at(-1), "left: []");
});

test("a storage's keys have the URL, but not its login", async () => {
  const { gateway } = await serve();
  const program = start("StubbornStorage", gateway.url.replace("//", "//name:secret@"));
  const [, key] = await program.printed("stdout", /^left: \[(.+)\]$/m);
  assert.equal(key, `ramen:state:${gateway.url}/?user=alice&app=default&device=default`);
});

test("a handler that throws after the sign-out has acknowledged its message is reported as skipped", async () => {
  const { gateway, client } = await serve();
  await client.publish({ ...alice, data: 0 });
  assert.deepEqual(await linesOf(start("LateThrow", gateway.url)), ["message_skipped"]);
});
