import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { outline } from "../support/outline.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { websocket } from "../support/transports.js";
import { pluck } from "../support/values.js";
import { until } from "../support/wait.js";
import { sqlite, storeOf } from "./store_files.js";

const damageError = / error .*damaged/;

/** Changes the bytes wherever they are in the file, as a bad disk would. */
function replaceInFile(gateway, from, to) {
  const text = readFileSync(storeOf(gateway), "latin1");
  assert.ok(text.includes(from) && from.length === to.length);
  writeFileSync(storeOf(gateway), text.replaceAll(from, to), "latin1");
}

/** Flips a bit in the middle of a column of the first row that matches. */
async function flipBit(gateway, table, column, where = "1") {
  const row = await sqlite(storeOf(gateway), `SELECT hex(${column}) FROM ${table} WHERE ${where} LIMIT 1`);
  const bytes = Buffer.from(row.trim(), "hex");
  assert.notEqual(bytes.length, 0, `${table} has no such row`);
  bytes[bytes.length >> 1] ^= 1;
  const change = `SET ${column} = x'${bytes.toString("hex")}' WHERE ${where} AND ${column} = x'${row.trim()}'`;
  await sqlite(storeOf(gateway), `UPDATE ${table} ${change}`);
}

/** A stopped gateway, where alice has "pay 100" between two others, and bob has one of his own. */
async function stoppedWithMail(recipient = { user: "alice" }, flags = []) {
  const { gateway, client } = await serve(["--threads", 2, ...flags]);
  await client.register({ user: "alice", topic: "bills" });
  await client.register({ user: "bob" });
  await client.publish(["before", "pay 100", "after"].map((data) => ({ ...recipient, data })));
  await client.publish({ user: "bob", data: "for bob" });
  await gateway.stop();
  const backlog = async (user) => outline(await (await client.connect(websocket, { user })).rest());
  return { gateway, client, backlog };
}

for (const recipient of [{ user: "alice" }, { topic: "bills" }]) {
  for (const flags of [[], ["--payload-cache-bytes", 1]]) {
    test(`a changed payload becomes a gap, and its neighbours arrive: ${[...Object.keys(recipient), ...flags].join(" ")}`, async () => {
      const { gateway, backlog } = await stoppedWithMail(recipient, flags);
      replaceInFile(gateway, "pay 100", "pay 900");
      await gateway.start();
      const received = await backlog("alice");
      assert.deepEqual(received.filter((each) => each !== "reset"), ["before", "after"]);
      assert.ok(received.slice(0, -1).includes("reset"), String(received));
      assert.deepEqual(await backlog("bob"), ["for bob"]);
      await gateway.program.printed("stderr", damageError);
    });
  }
}

test("several damaged payloads give one gap", async () => {
  const { gateway, backlog } = await stoppedWithMail();
  replaceInFile(gateway, '"before"', '"bafore"');
  replaceInFile(gateway, '"after"', '"aftor"');
  await gateway.start();
  assert.deepEqual(await backlog("alice"), ["reset", "pay 100"]);
});

async function assertNextStartIsQuiet(gateway) {
  await gateway.program.printed("stderr", damageError);
  await gateway.restart();
  await gateway.stop();
  assert.doesNotMatch(gateway.stderr, /damaged/);
  await gateway.start();
}

test("a device whose record is damaged is kept, with a gap, and others are untouched", async () => {
  const { gateway, client, backlog } = await stoppedWithMail();
  await flipBit(gateway, "devices", "record", "CAST(owner AS TEXT) = 'alice'");
  await gateway.start();
  await assertNextStartIsQuiet(gateway);
  assert.equal((await client.devices("alice")).devices.length, 1);
  assert.equal((await backlog("alice"))[0], "reset");
  assert.deepEqual(await backlog("bob"), ["for bob"]);
});

for (const [table, column, recipient] of [
  ["log", "headers", { user: "alice" }],
  ["users", "record", { user: "alice" }],
  ["topics", "record", { topic: "bills" }],
]) {
  test(`damage to ${table}.${column} gives every device a gap, and the gateway goes on`, async () => {
    // A log has a record only once something has left it.
    const { gateway, client, backlog } = await stoppedWithMail(recipient, ["--mailbox-messages", 2]);
    await flipBit(gateway, table, column);
    await gateway.start();
    await assertNextStartIsQuiet(gateway);
    await client.publish([
      { topic: "bills", data: "new" },
      { user: "bob", data: "new" },
    ]);
    assert.match(String(await backlog("alice")), /^(reset|overflow),.*new$/);
    assert.match(String(await backlog("bob")), /^reset,.*new$/);
  });
}

for (const [what, from, to] of [
  ["content", "pay 100", "pay 900"],
  ["JSON", '"content":"pay', '"content";"pay'],
]) {
  test(`a chat message with damaged ${what} is a placeholder, in history and on a socket`, async () => {
    const { gateway, client } = await serve();
    const { message_id, created_at } = await client.post("room", "john", "pay 100");
    const second = await client.post("room", "john", "second");
    await gateway.stop();
    replaceInFile(gateway, from, to);
    await gateway.start();

    const expected = [{ message_id, username: "", content: "", damaged: true, created_at }, second];
    assert.deepEqual(await client.history("room"), expected);
    assert.deepEqual(await client.history("room", { after: message_id }), [second]);
    const member = await client.join("room", { after: "start" });
    expected.push(await client.post("room", "john", "third"));
    assert.deepEqual(await member.messages(3), expected);
    await gateway.program.printed("stderr", damageError);
  });
}

test("a damaged idempotency key is dropped, and the others hold", async () => {
  const { gateway, client } = await serve();
  const messages = ["first", "second"].map((key) => ({ user: "alice", data: key, idempotency_key: key }));
  const ids = await client.publish(messages);
  await gateway.stop();
  await flipBit(gateway, "idempotency_keys", "message_id", "serial = 1");
  await gateway.start();
  await assertNextStartIsQuiet(gateway);
  const again = await client.publish(messages);
  assert.deepEqual(pluck(await (await client.connect(websocket, { user: "alice" })).rest(), "id"), [...ids, again[0]]);
  assert.equal(again[1], ids[1]);
});

/** Flips a bit of a key in a table's row, and leaves the copy in its index. The rows are all on one page. */
async function damageKey(gateway, table, key) {
  const sql = `SELECT (rootpage - 1) * page_size FROM sqlite_master, pragma_page_size WHERE name = '${table}'`;
  const bytes = readFileSync(storeOf(gateway));
  const page = Number(await sqlite(storeOf(gateway), sql));
  const firstRow = page + bytes.readUInt16BE(page + 8);
  bytes[bytes.indexOf(key, firstRow) + key.length - 1] ^= 1;
  writeFileSync(storeOf(gateway), bytes);
}

test("a device's record with a damaged key does not stop writes", async () => {
  const { gateway, client } = await serve();
  await client.register({ user: "alice" });
  await gateway.stop();
  await damageKey(gateway, "devices", "alice");
  await gateway.start();
  await client.publish({ user: "bob", data: 1 });
  await assertNextStartIsQuiet(gateway);
  assert.equal(await sqlite(storeOf(gateway), "PRAGMA integrity_check"), "ok\n");
});

test("a chat message with a damaged id leaves its room in its turn", async () => {
  const { gateway, client } = await serve(["--room-messages", 1]);
  const { message_id } = await client.post("room", "john", "first");
  await gateway.stop();
  await damageKey(gateway, "chat", message_id);
  await gateway.start();
  assert.deepEqual(pluck(await client.history("room"), "damaged"), [true]);
  await until("a post", async () => (await client.tryPost("room", "john", { content: "second" })).status === 201);
  assert.deepEqual(pluck(await client.history("room"), "content"), ["second"]);
  assert.equal(await sqlite(storeOf(gateway), "PRAGMA integrity_check"), "ok\n");
});

test("a row of messages whose key has moved into another row's range is lost with a gap, and no other", async () => {
  const { gateway, client, backlog } = await stoppedWithMail();
  await sqlite(storeOf(gateway), "UPDATE log SET first_position = 3 WHERE first_position = 4");
  await gateway.start();
  await assertNextStartIsQuiet(gateway);
  assert.deepEqual(await backlog("bob"), ["reset"]);
  const stream = await client.connect(websocket, { user: "alice" });
  const received = await stream.rest();
  assert.deepEqual(outline(received), ["reset", "before", "pay 100", "after"]);
  await stream.ack(received.at(-1).seq);
  await gateway.stop();
  assert.equal((await gateway.program.finished()).code, 0);
});
