import assert from "node:assert/strict";
import { deleteAndMark } from "../support/chat_scenes.js";
import { assertError } from "../support/http.js";
import { deleteMessage, deleteRoom, postAll } from "../support/rooms.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { KiB, range } from "../support/values.js";
import { serveRestartable } from "./restartable.js";

for (const ending of ["stop", "kill"]) {
  test(`${ending}: deletions and read marks survive`, async () => {
    const { client, restart } = await serveRestartable(ending);
    const assertKept = await deleteAndMark(client);
    await restart();
    await assertKept(client);
  });

  test(`${ending}: a deleted room's place stays free`, async () => {
    const { client, restart } = await serveRestartable(ending, ["--max-rooms", 2]);
    for (const room of ["a", "b"]) await client.post(room, "john", "hello");
    await deleteRoom(client, "a");
    await restart();
    await client.post("c", "john", "hello");
    assertError(await client.tryPost("a", "john", { content: "hello" }), 503, /max-rooms/);
  });
}

for (const store of ["memory", "ramen.db"]) {
  test(`${store}: deleting a room frees one place of --max-rooms`, async () => {
    const { client } = await serve(["--store", store, "--max-rooms", 2]);
    const assertFull = async () =>
      assertError(await client.tryPost("d", "john", { content: "hello" }), 503, /max-rooms/);
    for (const room of ["a", "b"]) await client.post(room, "john", "hello");
    await assertFull();
    for (const room of ["a", "a", "unknown"]) await deleteRoom(client, room);
    await client.post("c", "john", "hello");
    await assertFull();
  });

  test(`${store}: what is deleted no longer counts against --max-history-bytes`, async () => {
    const { client } = await serve(["--store", store, "--max-history-bytes", "64KiB"]);
    const large = "x".repeat(10 * KiB);
    const kept = await postAll(client, "kept", [large, large, large, large]);
    for (const i of range(5)) {
      await deleteMessage(client, "room", await client.post("room", "john", large));
      await client.post(`room${i}`, "john", large);
      await deleteRoom(client, `room${i}`);
    }
    assert.deepEqual(await client.history("kept"), kept);
  });
}
