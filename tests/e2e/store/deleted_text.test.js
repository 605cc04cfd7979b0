import assert from "node:assert/strict";
import { dirname } from "node:path";
import { removals, secret, spreadSecrets } from "../support/chat_scenes.js";
import { deleteMessage } from "../support/rooms.js";
import { serve } from "../support/serve.js";
import { together } from "../support/together.js";
import { websocket } from "../support/transports.js";
import { untilEqual } from "../support/wait.js";
import { copyOfVersion1, filesIn, sqlite, storeOf } from "./store_files.js";

function filesWith(text, { directory }) {
  return Object.entries(filesIn(directory)).flatMap(([name, bytes]) => (bytes.includes(text) ? [name] : []));
}

/** `remove` must rid the files of `text`, which they have until then. Gives what it gave. */
async function assertWipes(text, gateway, remove) {
  assert.notDeepEqual(filesWith(text, gateway), []);
  const result = await remove();
  await untilEqual("the files with the text", () => filesWith(text, gateway), []);
  return result;
}

together("deleted text leaves the file and its -wal", (test) => {
  for (const [what, remove] of Object.entries(removals)) {
    for (const ending of ["running", "stop", "kill"]) {
      test(`${ending}: that of the ${what}, wherever it was, and the rest is whole`, async () => {
        const { gateway, client } = await serve(["--threads", 2]);
        const posted = await spreadSecrets(client, "room");
        const remaining = await assertWipes(secret, gateway, async () => {
          const history = await remove(client, "room", posted);
          if (ending !== "running") {
            await gateway[ending]();
            await gateway.restart();
          }
          return history;
        });
        assert.deepEqual(await client.history("room"), remaining);
        await gateway.stop();
        assert.deepEqual(filesWith(secret, gateway), []);
        assert.equal(await sqlite(storeOf(gateway), "PRAGMA integrity_check"), "ok\n");
      });
    }

    test(`that of the ${what}, posted before a kill`, async () => {
      const { gateway, client } = await serve(["--threads", 2]);
      const posted = await spreadSecrets(client, "room");
      await gateway.kill();
      await gateway.restart();
      await assertWipes(secret, gateway, () => remove(client, "room", posted));
    });
  }

  test("that of a message which every device had acknowledged, among mail that stays", async () => {
    const { gateway, client } = await serve(["--threads", 1]);
    const stream = await client.connect(websocket, { user: "alice", topic: "chat/room" });
    const mail = () => client.publish({ user: "away", data: "x".repeat(500) });
    const [, , message] = await Promise.all([mail(), mail(), client.post("room", "john", secret), mail(), mail()]);
    await stream.ack((await stream.next()).seq);
    await assertWipes(secret, gateway, () => deleteMessage(client, "room", message));
    assert.equal((await client.devices("away")).waiting, 4);
  });

  test("that of a message from format 1, which had an idempotency key", async () => {
    const { gateway, client } = await serve(["--threads", 1], { directory: dirname(copyOfVersion1("kill")) });
    const [hello, other] = await client.history("room");
    await assertWipes("hello", gateway, () => deleteMessage(client, "room", hello));
    assert.deepEqual(await client.history("room"), [other]);
  });
});
