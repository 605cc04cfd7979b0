import assert from "node:assert/strict";
import { symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { codeBlocks, shown } from "../support/docs.js";
import { makeDirectory } from "../support/files.js";
import { binary } from "../support/gateway.js";
import { outputOf, Program } from "../support/program.js";
import { freePort } from "../support/raw.js";
import { defer, test } from "../support/scope.js";

/** Follows a section of docs/triggers.md on free ports. Its code goes in the files `script` and `rules`. */
async function follow(heading, { script, rules, sessionCount }) {
  const ports = { 8080: await freePort(), 9000: await freePort() };
  const blocks = (language) =>
    codeBlocks("triggers.md", language, heading).map((code) => code.replace(/\b(8080|9000)\b/g, (port) => ports[port]));
  const cwd = makeDirectory();
  writeFileSync(join(cwd, script), blocks("js")[0]);
  writeFileSync(join(cwd, rules), blocks("toml")[0]);
  symlinkSync(binary, join(cwd, "ramen-gateway"));
  const env = {
    PATH: [cwd, dirname(process.execPath), process.env.PATH].join(":"),
    RAMEN_LISTEN: `127.0.0.1:${ports[8080]}`,
    RAMEN_URL: `http://127.0.0.1:${ports[8080]}`,
  };

  const [backend, gateway] = blocks("sh")[0]
    .match(/.+/g)
    .map((command) => new Program("sh", ["-c", `exec ${command}`], { cwd, env }));
  for (const program of [backend, gateway]) {
    defer(() => {
      program.signal("SIGTERM");
      return program.finished();
    });
  }
  await Promise.all([backend, gateway].map((program) => program.printed("stdout", /listening/)));

  const sessions = blocks("console");
  assert.equal(sessions.length, sessionCount);
  for (const session of sessions) {
    const commands = session.match(/(?<=^\$ ).+/gm).join("\n");
    assert.match(await outputOf("sh", ["-ec", commands], { cwd, env }), shown(session.replace(/^\$ .+\n/gm, "")));
  }
  await backend.printed("stdout", shown(blocks("text")[0]));
}

test("the ride in docs/triggers.md runs as written", () =>
  follow("A ride, step by step", { script: "backend.mjs", rules: "triggers.toml", sessionCount: 3 }));

test("the fallback to SMS in docs/triggers.md runs as written", () =>
  follow("When nobody answers", { script: "sms.mjs", rules: "fallback.toml", sessionCount: 1 }));
