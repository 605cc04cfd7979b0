import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { assertFailsInOneLine } from "../support/failure.js";
import { makeDirectory, makeFile } from "../support/files.js";
import { runGateway } from "../support/gateway.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { websocket } from "../support/transports.js";
import { KiB, MiB, range } from "../support/values.js";
import { until } from "../support/wait.js";
import { filesIn, sqlite, storeOf } from "./store_files.js";

function bytesIn(directory) {
  return readdirSync(directory).reduce((sum, name) => sum + statSync(join(directory, name)).size, 0);
}

async function assertRefusedUntouched(path, reason) {
  const before = filesIn(dirname(path));
  const result = await runGateway(["--listen", "127.0.0.1:0", "--store", path]);
  assertFailsInOneLine(result, 1, reason);
  assert.ok(result.stderr.includes(path), result.stderr);
  assert.deepEqual(filesIn(dirname(path)), before);
}

/** The path of a store that holds one message, and that no gateway has open. */
async function makeStore() {
  const { gateway, client } = await serve();
  await client.publish({ user: "alice", data: 1 });
  await gateway.stop();
  return storeOf(gateway);
}

test("the store is a sound SQLite file of format version 2, for its owner only", async () => {
  const path = await makeStore();
  assert.equal(await sqlite(path, "PRAGMA user_version; PRAGMA integrity_check"), "2\nok\n");
  assert.equal(statSync(path).mode & 0o077, 0);
});

test("a file of a newer format is refused untouched", async () => {
  const path = await makeStore();
  await sqlite(path, "PRAGMA user_version = 99");
  await assertRefusedUntouched(path, /newer.*99/);
});

test("another program's database is refused untouched", async () => {
  const path = join(makeDirectory(), "recipes.db");
  await sqlite(path, "PRAGMA journal_mode = WAL; PRAGMA user_version = 1; CREATE TABLE recipes (name)");
  await assertRefusedUntouched(path, /not a Ramen/);
});

test("a file that is no database is refused untouched", async () => {
  await assertRefusedUntouched(makeFile("notes.txt", "Buy noodles.\n"), /not a Ramen/);
});

test("a file that another gateway has open is refused untouched, and that one carries on", async () => {
  const { gateway, client } = await serve();
  await gateway.program.pause(); // So that any change would be the second one's.
  try {
    await assertRefusedUntouched(storeOf(gateway), /in use/);
  } finally {
    gateway.program.resume();
  }
  await client.publish({ user: "alice", data: 1 });
});

test("a topic message is written once, however many devices it reaches", async () => {
  const { gateway, client } = await serve(["--threads", 4]);
  await Promise.all(range(100).map((i) => client.subscriptions("PUT", { user: `user${i}` }, "news")));
  await client.publish(range(5).map(() => ({ topic: "news", data: "x".repeat(200 * KiB) })));
  await gateway.stop();
  const bytes = bytesIn(gateway.directory);
  assert.ok(1000 * KiB < bytes && bytes < 2 * MiB, `${bytes} bytes`);
});

test("the files stop growing under steady load, though one old message stays pending", async () => {
  const { gateway, client } = await serve(["--room-messages", 10]);
  await client.publish({ user: "absent", data: "kept", ttl: "30m" });
  const stream = await client.connect(websocket, { user: "alice" });
  const batch = JSON.stringify(range(16).map(() => ({ user: "alice", data: "x".repeat(16 * KiB) })));

  const hasLetGo = async () => Number(await sqlite(storeOf(gateway), "SELECT sum(length(payloads)) FROM log")) < MiB;

  // Space comes back with the next save, so without that wait a faster machine would have larger files.
  async function bytesAfter(bursts) {
    for (let burst = 0; burst < bursts; burst++) {
      for (const round of range(32)) {
        await client.publish(batch);
        await client.post("room", "john", String(round).padEnd(16 * KiB));
        await stream.ack((await stream.take(16)).at(-1).seq);
      }
      await until("the acknowledged messages to leave the file", hasLetGo);
    }
    return bytesIn(gateway.directory);
  }

  const warm = await bytesAfter(2);
  const growth = (await bytesAfter(6)) - warm;
  assert.ok(growth < 12 * MiB, `50 MiB more of messages grew the files from ${warm} bytes by ${growth}`);
});
