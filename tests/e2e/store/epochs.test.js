import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { makeDirectory } from "../support/files.js";
import { binary } from "../support/gateway.js";
import { assertError } from "../support/http.js";
import { outline } from "../support/outline.js";
import { outputOf } from "../support/program.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { websocket } from "../support/transports.js";
import { sqlite, storeOf } from "./store_files.js";

/** Gives the stream and its epoch. */
async function greet(client, query) {
  const stream = await client.connect(websocket, query);
  const { event, epoch } = await stream.next();
  assert.equal(event, "hello");
  return { stream, epoch };
}

const command = (name) => (gateway, path) => outputOf(binary, [name, "--store", storeOf(gateway), path]);
const putBack = (gateway, path) => copyFileSync(path, storeOf(gateway));

async function copyWhileStopped(gateway, path) {
  await gateway.stop();
  copyFileSync(storeOf(gateway), path);
  await gateway.start();
}

/**
 * Two users are sent "old", a copy is taken, they are sent "lost", and the copy is put back. Then "new" is published,
 * which could take the number that "lost" had. Gives each user's cursor from before.
 */
async function goBackInTime(take, restore) {
  const { gateway, client } = await serve(["--threads", 2]);
  const users = ["alice", "bob"];
  for (const user of users) await client.register({ user });
  await client.publish({ users, data: "old" });
  const receive = async (user, count) => {
    const { stream, epoch } = await greet(client, { user, epoch: "" });
    const { seq } = (await stream.take(count)).at(-1);
    await stream.disconnect();
    return { user, seq, epoch };
  };
  for (const user of users) await receive(user, 1);
  const path = join(makeDirectory(), "copy.db");
  await take(gateway, path);
  await client.publish({ users, data: "lost" });
  const cursors = await Promise.all(users.map((user) => receive(user, 2)));
  await gateway.stop();
  await restore(gateway, path);
  await gateway.start();
  await client.publish({ users, data: "new" });
  return { gateway, client, cursors };
}

for (const [how, take, restore] of [
  ["backup and restore", command("backup"), command("restore")],
  ["backup and cp", command("backup"), putBack],
  ["cp and restore", copyWhileStopped, command("restore")],
  ["SQLite's .backup and cp", (gateway, path) => sqlite(storeOf(gateway), `.backup '${path}'`), putBack],
]) {
  test(`${how}: a device gets a new epoch and a gap, and its old number acknowledges nothing`, async () => {
    const { gateway, client, cursors } = await goBackInTime(take, restore);
    const [alice, bob] = cursors;
    assertError(await client.request("POST", "/ramen/ack", { query: alice }), 409);
    const { stream, epoch } = await greet(client, alice);
    assert.notEqual(epoch, alice.epoch);
    assert.deepEqual(outline(await stream.rest()), ["reset", "old", "new"]);

    // The gap is owed to one who names no epoch too, however late.
    await gateway.restart();
    const received = await (await client.connect(websocket, { user: bob.user, seq: bob.seq })).rest();
    assert.deepEqual(outline(received), ["reset", "old", "new"]);
    assert.ok(received[0].seq > bob.seq);
    assert.equal((await greet(client, { user: alice.user, epoch })).epoch, epoch);
  });
}

test("cp of a stopped store: a device whose number is ahead of it gets a gap", async () => {
  const { client, cursors } = await goBackInTime(copyWhileStopped, putBack);
  const [alice, bob] = cursors;
  const { stream, epoch } = await greet(client, alice);
  assert.notEqual(epoch, alice.epoch);
  for (const each of [stream, await client.connect(websocket, { user: bob.user, seq: bob.seq })]) {
    assert.deepEqual(outline(await each.rest()), ["reset", "old", "new"]);
  }
});

/** Only --sync normal records the boot. The log must stay beside the file, or the store would be taken for a copy. */
const pretendReboot = (gateway) =>
  sqlite(storeOf(gateway), "UPDATE runs SET boot = 'another' WHERE length(boot) > 0", ["-cmd", ".dbconfig no_ckpt_on_close on"]);

for (const [sync, ending, reboots, resets] of [
  ["full", "stop", false, false],
  ["full", "kill", false, false],
  ["full", "kill", true, false],
  ["normal", "kill", false, false],
  ["normal", "stop", true, false],
  ["normal", "kill", true, true],
]) {
  const outcome = resets ? "changes the epoch, with a gap" : "keeps the epoch, with no gap";
  test(`--sync ${sync}: a ${ending}${reboots ? " and a reboot" : ""} ${outcome}`, async () => {
    const { gateway, client } = await serve(["--sync", sync]);
    const user = "alice";
    const { stream, epoch } = await greet(client, { user, epoch: "" });
    await stream.disconnect();
    await client.publish({ user, data: "kept" });
    await gateway[ending]();
    if (reboots) await pretendReboot(gateway);
    await gateway.start();
    const after = await greet(client, { user, epoch });
    assert.equal(after.epoch !== epoch, resets);
    assert.deepEqual(outline(await after.stream.rest()), resets ? ["reset", "kept"] : ["kept"]);
  });
}
