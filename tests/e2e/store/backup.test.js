import assert from "node:assert/strict";
import { chownSync, existsSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { assertFailsInOneLine } from "../support/failure.js";
import { makeDirectory, makeFile } from "../support/files.js";
import { binary, runGateway } from "../support/gateway.js";
import { outline } from "../support/outline.js";
import { outputOf, run } from "../support/program.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { websocket } from "../support/transports.js";
import { KiB, pluck, range } from "../support/values.js";
import { copyOfVersion1, filesIn, sqlite, storeOf } from "./store_files.js";

const user = "alice";

const newPath = (name = "backup.db") => join(makeDirectory(), name);
const copy = (command, store, file) => outputOf(binary, [command, "--store", store, file]);
const tryCopy = (command, store, file) => runGateway([command, "--store", store, file]);

async function backlogIn(path, query = { user }) {
  const { client } = await serve(["--store", path]);
  return outline(await (await client.connect(websocket, query)).rest());
}

/** The path of a store in which a device has one message. */
async function makeStore(ending = "stop", data = "kept") {
  const { gateway, client } = await serve();
  await client.register({ user });
  await client.publish({ user, data });
  await gateway[ending]();
  return storeOf(gateway);
}

test("a backup finishes under steady writes, and has all that was accepted before it", async () => {
  const { gateway, client } = await serve(["--sync", "normal", "--mailbox-messages", 1_000_000]);
  await client.register({ user });
  // Enough for the copy to take several steps.
  for (const i of range(3)) await client.publish(range(24).map(() => ({ user: `away${i}`, data: "x".repeat(200 * KiB) })));
  const post = await client.post("room", "john", "hello");
  let accepted = 0;
  const write = () => client.publish({ user, data: accepted }).then(() => accepted++);
  while (accepted < 10) await write();

  const backup = newPath();
  let copying = true;
  const writeSteadily = async () => {
    while (copying) await write();
  };
  await Promise.all([copy("backup", storeOf(gateway), backup).finally(() => (copying = false)), writeSteadily()]);
  assert.deepEqual(readdirSync(dirname(backup)), ["backup.db"]);
  assert.equal(statSync(backup).mode & 0o777, 0o600);
  assert.equal(await sqlite(backup, "PRAGMA journal_mode; PRAGMA integrity_check"), "delete\nok\n");

  await gateway.stop();
  await copy("restore", storeOf(gateway), backup);
  await gateway.start();
  const [gap, ...kept] = outline(await (await client.connect(websocket, { user })).rest());
  assert.deepEqual([gap, kept], ["reset", range(Math.max(kept.length, 10))]);
  assert.deepEqual(await client.history("room"), [post]);
});

for (const ending of ["stop", "kill"]) {
  for (const format of [1, 2]) {
    test(`${ending}: a store of format ${format} is backed up without being changed`, async () => {
      const store = format === 1 ? copyOfVersion1(ending) : await makeStore(ending, "late sun");
      // Beside a log, any reader builds its index.
      const files = () => ({ ...filesIn(dirname(store)), ...(ending === "kill" && { "ramen.db-shm": null }) });
      const before = files();
      const backup = newPath("odd ?#%41.db");
      await copy("backup", store, backup);
      assert.deepEqual(files(), before);

      const restored = newPath();
      await copy("restore", restored, backup);
      const received = await backlogIn(restored, { user: format === 1 ? "erin" : user });
      assert.deepEqual([received[0], received.at(-1)], ["reset", "late sun"]);
    });
  }
}

test("the store may be named by a file of settings, and through a link", async () => {
  const link = newPath("link.db");
  symlinkSync(await makeStore("kill"), link);
  const config = makeFile("ramen.toml", `store = "${link}"\nthreads = 2\n`);
  const backup = newPath();
  await outputOf(binary, ["backup", "--config", config, backup]);
  await outputOf(binary, ["restore", "--config", config, backup]);
  assert.deepEqual(readdirSync(dirname(link)), ["link.db"]);
  assert.deepEqual(await backlogIn(link), ["reset", "kept"]);
});

test("a backup that fails leaves the earlier one, and one that succeeds replaces it", async () => {
  const backup = newPath();
  await copy("backup", await makeStore("stop", "earlier"), backup);
  const before = filesIn(dirname(backup));
  const store = await makeStore("stop", "later");
  const result = await run("prlimit", [`--fsize=${8 * KiB}`, binary, "backup", "--store", store, backup]);
  assertFailsInOneLine(result, 1, /backup\.db: .*disk/);
  assert.deepEqual(filesIn(dirname(backup)), before);
  await copy("backup", store, backup);
  assert.deepEqual(await backlogIn(backup), ["reset", "later"]);
});

test("a backup replaces neither a store nor any other file", async () => {
  const backup = newPath();
  await copy("backup", await makeStore(), backup);
  for (const path of [await makeStore("stop"), await makeStore("kill"), makeFile("notes.txt", "Buy noodles.\n")]) {
    const before = readFileSync(path);
    assertFailsInOneLine(await tryCopy("backup", backup, path), 1, /not one that this command made|not a Ramen/);
    assert.deepEqual(readFileSync(path), before);
  }
});

test("both commands refuse a store that is not a file, and print no password", async () => {
  for (const command of ["backup", "restore"]) {
    assertFailsInOneLine(await tryCopy(command, "memory", newPath()), 2, /--store is memory/);
    const result = await tryCopy(command, "redis://:hunter2@redis.invalid", newPath());
    assertFailsInOneLine(result, 2, /Redis/);
    assert.doesNotMatch(result.stderr, /hunter2/);
  }
});

test("what is missing, foreign or newer is neither backed up nor restored", async () => {
  const [missing, foreign, newer] = [newPath(), newPath(), await makeStore()];
  await sqlite(foreign, "PRAGMA journal_mode = WAL; CREATE TABLE recipes (name)");
  await sqlite(newer, "PRAGMA user_version = 99");
  for (const [path, reason] of [
    [missing, /No such file/],
    [makeFile("empty.db", ""), /not a Ramen/],
    [makeFile("notes.txt", "Buy noodles.\n".repeat(100)), /not a Ramen/],
    [foreign, /not a Ramen/],
    [newer, /newer.*99/],
  ]) {
    const before = filesIn(dirname(path));
    const target = newPath();
    for (const result of [await tryCopy("backup", path, target), await tryCopy("restore", target, path)]) {
      assertFailsInOneLine(result, 1, reason);
      assert.ok(result.stderr.includes(path), result.stderr);
    }
    assert.deepEqual(filesIn(dirname(path)), before);
    assert.deepEqual(filesIn(dirname(target)), {});
  }
});

test("a backup is not written over the store, a folder or another gateway's store", async () => {
  const store = await makeStore();
  const link = newPath();
  symlinkSync(store, link);
  const before = filesIn(dirname(store));
  for (const [destination, reason] of [
    [store, /the store itself/],
    [link, /the store itself/],
    [`${store}-wal`, /the store itself/],
    [makeDirectory(), /folder/],
    [join(newPath("absent"), "backup.db"), /No such file/],
    [storeOf((await serve()).gateway), /in use/],
  ]) {
    assertFailsInOneLine(await tryCopy("backup", store, destination), 1, reason);
  }
  assert.deepEqual(filesIn(dirname(store)), before);
});

test("a store that is in use, or another program's file, is not restored over", async () => {
  const backup = await makeStore();
  const { gateway, client } = await serve();
  const id = await client.publish({ user, data: 1 });
  assertFailsInOneLine(await tryCopy("restore", storeOf(gateway), backup), 1, /in use/);
  await gateway.restart();
  assert.deepEqual(pluck(await (await client.connect(websocket, { user })).rest(), "id"), [id]);

  const notes = makeFile("notes.txt", "Buy noodles.\n");
  assertFailsInOneLine(await tryCopy("restore", notes, backup), 1, /not a Ramen/);
  assert.equal(readFileSync(notes, "utf8"), "Buy noodles.\n");
});

test("a corrupt backup is refused, and a corrupt store is replaced", async () => {
  const good = await makeStore();
  const bytes = readFileSync(good);
  const cut = makeFile("cut.db", bytes.subarray(0, bytes.length / 2));
  const blanked = makeFile("blanked.db", Buffer.from(bytes).fill(0, bytes.length - 8 * KiB));
  for (const corrupt of [cut, blanked]) {
    assertFailsInOneLine(await tryCopy("restore", good, corrupt), 1, /damaged|malformed/);
    assert.deepEqual(filesIn(dirname(good)), { "ramen.db": bytes });
    await copy("restore", corrupt, good);
    assert.deepEqual(await backlogIn(corrupt), ["reset", "kept"]);
  }
});

test("restoring removes a killed store's log, and keeps the file's owner", async () => {
  const store = await makeStore("kill", "lost");
  assert.ok(existsSync(`${store}-wal`));
  if (process.getuid() === 0) chownSync(store, 12345, 12345);
  const ownerOf = ({ uid, gid }) => [uid, gid];
  const owner = ownerOf(statSync(store));
  await copy("restore", store, await makeStore());
  assert.deepEqual(readdirSync(dirname(store)), ["ramen.db"]);
  assert.deepEqual(ownerOf(statSync(store)), owner);
  assert.deepEqual(await backlogIn(store), ["reset", "kept"]);
});

test("a store that a disk's snapshot put back is marked by restoring it from itself", async () => {
  const store = await makeStore("kill");
  await copy("restore", store, store);
  assert.deepEqual(await backlogIn(store), ["reset", "kept"]);
});
