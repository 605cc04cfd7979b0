import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { codeBlocks, shown } from "../support/docs.js";
import { makeDirectory } from "../support/files.js";
import { binary } from "../support/gateway.js";
import { outputOf } from "../support/program.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";

test("the examples in docs/users.md run in order, as written", async () => {
  const { gateway } = await serve();
  const cwd = makeDirectory();
  symlinkSync(binary, join(cwd, "ramen-gateway"));
  const env = { PATH: `${cwd}:${process.env.PATH}`, RAMEN_URL: gateway.url };
  const sessions = codeBlocks("users.md", "console").join("").replaceAll("localhost:8080", `127.0.0.1:${gateway.port}`);
  const commands = sessions.match(/(?<=^\$ ).+/gm).join("\n");
  assert.match(await outputOf("sh", ["-ec", commands], { cwd, env }), shown(sessions.replace(/^\$ .+\n/gm, "")));
});
