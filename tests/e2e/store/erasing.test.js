import assert from "node:assert/strict";
import { Churn, leaksIn, seed } from "../support/churn.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { filesIn, sqlite, storeOf } from "./store_files.js";

/** The files of a gateway that have something of a user's, each with what it has. */
function tracesOf(gateway, user) {
  const traces = Object.entries(filesIn(gateway.directory)).map(([name, bytes]) => [
    name,
    leaksIn(bytes.toString("latin1"), user),
  ]);
  return Object.fromEntries(traces.filter(([, leaks]) => leaks.length > 0));
}

for (const ending of ["stop", "kill"]) {
  test(`${ending}: nothing of an erased user's is in the file or its -wal, and others' mail is whole (seed ${seed})`, async () => {
    const { gateway, client } = await serve(["--threads", 4]);
    const churn = new Churn(client);
    const erased = [];
    async function eraseSome() {
      for (const user of churn.users.filter((_, i) => i % 6 === 0)) {
        assert.ok(
          Object.values(tracesOf(gateway, user))
            .flat()
            .some((leak) => leak.endsWith("data.")),
        );
        await churn.erase(user);
        erased.push(user);
        assert.deepEqual(tracesOf(gateway, user), {});
      }
    }

    await churn.run(20);
    await eraseSome();
    await churn.run(10);
    await gateway[ending]();
    await gateway.restart(["--threads", 3]);
    await eraseSome();
    await churn.assertWhole({ crashed: ending === "kill" });

    await gateway[ending]();
    for (const user of erased) assert.deepEqual(tracesOf(gateway, user), {});
    assert.equal(await sqlite(storeOf(gateway), "PRAGMA integrity_check"), "ok\n");
  });
}
