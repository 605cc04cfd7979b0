import assert from "node:assert/strict";
import { assertError } from "../support/http.js";
import { assertPeakWithin, isSanitized } from "../support/memory.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { sse } from "../support/transports.js";
import { KiB, MiB, range } from "../support/values.js";

async function sizingOf(gateway) {
  const [, memory, flags] = await gateway.program.printed("stderr", /and (\d+) MiB of memory: (.*)/);
  const pairs = [...flags.matchAll(/--(\S+) (\d+)([KMG]iB)?/g)];
  const units = { KiB, MiB, GiB: KiB * MiB };
  return {
    memory: memory * MiB,
    ...Object.fromEntries(pairs.map(([, name, number, unit]) => [name, number * (units[unit] ?? 1)])),
  };
}

test("the default limits, at the manual's costs, add up to less than the memory", async () => {
  for (const store of ["memory", "ramen.db"]) {
    for (const memory of [128, 512, 4096]) {
      const sizing = await sizingOf((await serve(["--memory", `${memory}MiB`, "--store", store])).gateway);
      const held = store === "memory" ? ["max-stored-bytes", "max-history-bytes"] : ["max-resident-bytes", "payload-cache-bytes"];
      const bytes = sizing[held[0]] + sizing[held[1]] + sizing["max-buffered-bytes"];
      const sum = 64 * MiB + bytes + sizing["max-devices"] * 2 * KiB + sizing["max-connections"] * 16 * KiB;
      assert.ok(memory * MiB * 0.5 < sum && sum < memory * MiB, `${store}: ${sum} of ${memory} MiB`);
    }
  }
});

test("a file's --max-stored-bytes is not lowered to fit the memory", async () => {
  assert.equal((await sizingOf((await serve(["--memory", "128MiB"])).gateway))["max-stored-bytes"], 2048 * MiB);
});

test("a limit that is given stays as it is", async () => {
  const { gateway } = await serve(["--memory", "128MiB", "--max-resident-bytes", "1GiB"]);
  assert.equal((await sizingOf(gateway))["max-resident-bytes"], 1024 * MiB);
});

test("with 512 MiB to use and no setting, a flood of publishes is refused, and does not end the process", async (context) => {
  if (isSanitized((await serve()).gateway)) return context.skip("a sanitizer cannot start under a limit");
  const { gateway, client } = await serve(["--threads", 2], { launcher: ["prlimit", `--data=${512 * MiB}`] });
  assert.equal((await sizingOf(gateway)).memory, 512 * MiB);
  const batch = (round) => range(1000).map((i) => ({ user: `user-${round}-${i}`, data: "x".repeat(KiB) }));
  let answer;
  for (let round = 0; !answer || answer.status === 202; round++) answer = await client.tryPublish(batch(round));
  assertError(answer, 503, /--max-resident-bytes/);
  assertPeakWithin(context, gateway, 256 * MiB);

  await gateway.kill();
  await gateway.start();
  assert.equal((await (await client.connect(sse, { user: "user-0-0" })).next()).data.length, KiB);
  assertPeakWithin(context, gateway, 512 * MiB);
});
