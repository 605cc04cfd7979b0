import assert from "node:assert/strict";
import { makeFile } from "../support/files.js";
import { assertError, expectStatus } from "../support/http.js";
import { tryPresence } from "../support/presence.js";
import { tryDeleteMessage, tryDeleteRoom, tryMarkRead } from "../support/rooms.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer } from "../support/tokens.js";

test("a key needs `users` to mark, list and delete, and `inspect` to see who is in a room", async () => {
  const scopes = ["publish", "metrics", "inspect", "users"];
  const keys = makeFile("keys", scopes.map((scope) => `${apiKey}-${scope} ${scope}\n`).join(""));
  const { client } = await serve(["--api-key-file", keys]);
  const holderOf = (scope) => client.with(bearer(`${apiKey}-${scope}`));
  const message = await holderOf("users").post("room", "john", "hello");
  const requests = [
    ["inspect", (holder) => tryPresence(holder, "chat/room")],
    ["users", (holder) => tryMarkRead(holder, "room", message, { user: "mary" })],
    ["users", (holder) => holder.get("/chat", { user: "mary" })],
    ["users", (holder) => tryDeleteMessage(holder, "room", message)],
    ["users", (holder) => tryDeleteRoom(holder, "room")],
  ];
  for (const [needed, ask] of requests)
    for (const scope of scopes.filter((each) => each !== needed))
      assertError(await ask(holderOf(scope)), 403, new RegExp(needed));
  assert.deepEqual(await holderOf("users").history("room"), [message]);
  for (const [needed, ask] of requests) expectStatus(await ask(holderOf(needed)), 200);
});
