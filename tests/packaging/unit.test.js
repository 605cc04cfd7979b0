// These hold the systemd unit against systemd's parser and against the program. They start no service.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { makeDirectory, makeFile } from "../e2e/support/files.js";
import { binary, runGateway } from "../e2e/support/gateway.js";
import { outputOf, Program, run } from "../e2e/support/program.js";
import { defer, test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { until } from "../e2e/support/wait.js";

const unit = readFileSync(new URL("../../packaging/ramen-gateway.service", import.meta.url), "utf8");
const setting = (name) => unit.match(new RegExp(`^${name}=(.*)$`, "m"))?.[1];
const reloaded = /no file to reload/;

test("systemd understands every line", async () => {
  const file = makeFile("ramen-gateway.service", unit.replace("/usr/bin/ramen-gateway", `"${binary}"`));
  const { code, stderr } = await run("systemd-analyze", ["verify", file]);
  assert.equal(code, 0, stderr);
  // A line that it ignores is only a warning, and the host's own units may cause others.
  assert.doesNotMatch(stderr, /ramen-gateway/);
});

test("ExecReload reloads", async () => {
  const { gateway } = await serve();
  await outputOf("sh", ["-c", setting("ExecReload")], { env: { MAINPID: gateway.pid } });
  await gateway.program.printed("stderr", reloaded);
});

test("a reload as soon as the process exists is either survived or followed by a restart", async () => {
  const gateway = new Program(binary, ["--listen", "127.0.0.1:0"], { cwd: makeDirectory() });
  defer(() => gateway.signal("SIGKILL"));
  gateway.signal("SIGHUP");
  await until("the signal to take effect", () => gateway.exit || reloaded.test(gateway.stderr));
  if (gateway.exit) assert.equal(setting("RestartForceExitStatus"), gateway.exit.signal);
});

test("a bad setting prevents a restart, and a port in use does not", async () => {
  const prevented = setting("RestartPreventExitStatus").split(" ").map(Number);
  const badSetting = await runGateway(["--config", makeFile("bad.toml", "nonsense = 1\n")]);
  assert.deepEqual(prevented, [badSetting.code]);

  const { gateway } = await serve();
  const portInUse = await runGateway(["--listen", `127.0.0.1:${gateway.port}`]);
  assert.ok(![0, ...prevented].includes(portInUse.code), portInUse.stderr);
});
