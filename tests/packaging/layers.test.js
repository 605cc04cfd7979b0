import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { makeDirectory } from "../e2e/support/files.js";
import { test } from "../e2e/support/scope.js";

const script = fileURLToPath(new URL("../../tools/check-layers", import.meta.url));
const layers = "# A comment\nbase:\nnet: base\napi/http: net\napi/grpc: net\n";

function check(files) {
  const cwd = makeDirectory();
  for (const [name, text] of Object.entries({ "layers.txt": layers, ...files })) {
    const path = join(cwd, "gateway", name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  return spawnSync(script, { cwd, encoding: "utf8" });
}

const including = (...paths) => paths.map((path) => `#include "${path}"\n`).join("");

test("the layer check lets a folder include itself, core, and all that lies below it", () => {
  const text = including("gateway/api/http/a.hpp", "gateway/net/b.hpp", "gateway/base/c.hpp", "core/d.hpp");
  const { status, stderr } = check({ "api/http/a.cpp": text });
  assert.deepEqual({ status, stderr }, { status: 0, stderr: "" });
});

for (const [what, files, complaint] of [
  ["an include that points up", { "base/a.hpp": `\n${including("gateway/net/b.hpp")}` }, /base\/a.hpp:2: base may not/],
  ["one that points sideways", { "api/http/a.cpp": including("gateway/api/grpc/b.hpp") }, /api\/http may not include/],
  ["one in angle brackets", { "base/a.cpp": "#include <gateway/net/b.hpp>\n" }, /may not include gateway\/net\/b.hpp/],
  ["one by a relative path", { "base/a.cpp": including("../net/b.hpp") }, /may not include \.\.\/net\/b.hpp/],
  ["a folder that is no layer", { "new/a.cpp": "" }, /new\/a.cpp: its folder is not in/],
  ["a cycle in the layers", { "layers.txt": "base: net\nnet: base\n" }, /base uses net, which is not on a line above/],
]) {
  test(`the layer check fails on ${what}`, () => {
    const { status, stderr } = check(files);
    assert.match(stderr, complaint);
    assert.equal(status, 1);
  });
}
