import assert from "node:assert/strict";
import { before } from "node:test";
import { pathToFileURL } from "node:url";
import ts from "typescript";
import * as source from "../../web/ramen.js";
import { makeFile } from "../e2e/support/files.js";
import { defer, suite, test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { within } from "../e2e/support/wait.js";
import { send } from "./support/app.js";

suite("the module served at /ramen.js", () => {
  let gateway, client, text;
  before(async () => {
    ({ gateway, client } = await serve());
    ({ text } = await client.get("/ramen.js"));
  });

  /** It is alone in its directory, so it can lean on no other file. */
  const importServed = () => import(pathToFileURL(makeFile("ramen.mjs", text)));

  test("imports nothing", () => {
    const { importedFiles } = ts.preProcessFile(text, true, true);
    assert.deepEqual(importedFiles, []);
  });

  test("exports the same names as the source", async () => {
    assert.deepEqual(Object.keys(await importServed()), Object.keys(source));
  });

  test("is what the pages import too", async () => {
    assert.equal((await client.get("/web/ramen.js")).text, text);
  });

  test("receives a message", async () => {
    const { RamenClient } = await importServed();
    const ramen = new RamenClient({ url: gateway.url, user: "alice" });
    defer(() => ramen.close());
    const received = new Promise((resolve) => ramen.on("message", resolve));
    ramen.connect();
    await send(client, "hello");
    assert.equal((await within("the message", received)).data, "hello");
  });
});
