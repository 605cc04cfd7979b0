import assert from "node:assert/strict";
import { assertError } from "../support/http.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { assertOneRoom, decomposedFile } from "./decomposed.js";
import { sqlite } from "./store_files.js";

for (const [name, isBoth] of [
  ["a decomposed room is renamed", false],
  ["both forms of a room are merged in the order of time", true],
]) {
  for (const isKilled of [false, true]) {
    test(`${name}, with its subscriptions and their mail${isKilled ? ", and a kill undoes nothing" : ""}`, async () => {
      const path = await decomposedFile({ isBoth });
      const { gateway, client } = await serve(["--store", path, "--threads", 3, "--max-rooms", 2]);
      if (isKilled) {
        await gateway.kill();
        await gateway.restart();
      }
      await client.post("second", "john", "hello");
      assertError(await client.tryPost("third", "john", { content: "hello" }), 503, /max-rooms/);
      await assertOneRoom(client, { isBoth, user: "erin", queued: ["snow"] });
      await gateway.stop();
      assert.doesNotMatch(gateway.stderr, /damaged/);
      assert.equal(await sqlite(path, "PRAGMA integrity_check"), "ok\n");
    });
  }
}
