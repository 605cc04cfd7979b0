import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { Program } from "../support/program.js";
import { defer, test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { until } from "../support/wait.js";

const script = fileURLToPath(new URL("read_lines.py", import.meta.url));

/** No heartbeat comes to push a message out of a buffer. */
async function serveAndRead() {
  const { gateway, client } = await serve(["--heartbeat", "10m"]);
  // Debian's own Python, since another on PATH would not see Debian's `requests`.
  const reader = new Program("/usr/bin/python3", [script, `${gateway.url}/ramen/receive?user=alice`], {
    env: { PYTHONIOENCODING: "utf-8" },
  });
  defer(() => reader.signal("SIGKILL"));
  await until("requests to connect", async () => {
    assert.ok(!reader.exit, reader.stderr);
    return (await client.device({ user: "alice" }))?.online;
  });
  return { gateway, client, reader };
}

test("Python's requests shows a small event at once", async () => {
  const { client, reader } = await serveAndRead();
  const id = await client.publish({ user: "alice", data: 1 });
  await reader.printed("stdout", new RegExp(`^id: 1\ndata: {"id":"${id}","data":1}\n\n`, "m"));
});

test("Python's requests reads the text as UTF-8, and takes a shutdown for a clean end", async () => {
  const { gateway, client, reader } = await serveAndRead();
  // Read as Latin-1, both hold U+0085, at which Python breaks a line.
  const id = await client.publish({ user: "alice", data: "Åsa ✅" });
  await reader.printed("stdout", new RegExp(id));
  await gateway.stop();
  const { code, stdout, stderr } = await reader.finished();
  assert.equal(code, 0, stderr);
  assert.ok(stdout.includes(`\ndata: {"id":"${id}","data":"Åsa ✅"}\n`), stdout);
});
