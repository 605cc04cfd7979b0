import assert from "node:assert/strict";
import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before } from "node:test";
import { fileURLToPath } from "node:url";
import { codeBlocks } from "../e2e/support/docs.js";
import { makeDirectory } from "../e2e/support/files.js";
import { outputOf, Program } from "../e2e/support/program.js";
import { defer, suite, test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { until } from "../e2e/support/wait.js";
import { send } from "./support/app.js";

const root = fileURLToPath(new URL("../..", import.meta.url));

suite("the package from npm pack", () => {
  const project = makeDirectory();
  const inProject = (command, ...args) => outputOf(command, args, { cwd: project });

  before(async () => {
    // Packing writes beside the source, so it is done in a copy.
    const copy = makeDirectory();
    for (const name of ["web", "LICENSE"]) cpSync(join(root, name), join(copy, name), { recursive: true });
    symlinkSync(join(root, "node_modules"), join(copy, "node_modules"));
    await outputOf("npm", ["pack", "--offline", "--pack-destination", project], { cwd: join(copy, "web") });
    const [tarball] = readdirSync(project);
    writeFileSync(join(project, "package.json"), '{"type":"module"}');
    await inProject("npm", "install", "--offline", "--no-audit", `./${tarball}`);
  });

  test("holds the modules, their types and the licence", () => {
    const files = readdirSync(join(project, "node_modules/ramen-gateway-client"));
    assert.deepEqual(files.sort(), ["LICENSE", "client", "node", "package.json", "ramen.d.ts", "ramen.js"]);
  });

  test("has types that accept right use and refuse wrong use", async () => {
    const source = `
      import { RamenClient, type Message } from "ramen-gateway-client";
      import { fileStorage } from "ramen-gateway-client/node";
      const client = new RamenClient({ url: "/", token: async () => "token", transport: "sse", storage: fileStorage("a") });
      new RamenClient({ user: "alice", storage: localStorage });
      export const id: string = await client.publish({ topic: "news", data: 1, retain: true });
      client.watchPresence("chat/lobby", (users) => users satisfies string[]);
      client.on("topics", ({ granted }) => granted satisfies string[]);
      // @ts-expect-error
      client.publish({ topic: "news", data: 1, priority: "high" });
      client.on("message", (message) => message satisfies Message);
      export const topics: string[] = await client.subscribe("news");
      // @ts-expect-error
      client.on("gap", (gap) => gap.data);
      // @ts-expect-error
      new RamenClient({ user: "alice", transport: "carrier pigeon" });`;
    writeFileSync(join(project, "app.ts"), source);
    const tsc = join(root, "node_modules/.bin/tsc");
    assert.equal(await inProject(tsc, "app.ts", "--noEmit", "--strict", "--module", "nodenext"), "");
  });

  test("the manual's program gets a message, and after a kill only the next", async () => {
    const { gateway, client } = await serve();
    const source = codeBlocks("browser.md", "js").find((each) => each.includes("fileStorage"));
    writeFileSync(join(project, "worker.js"), source.replace("http://127.0.0.1:8080", gateway.url));
    await client.subscriptions("PUT", { user: "alice", device: "worker" }, "news");
    const saved = () => readdirSync(join(project, "progress")).filter((name) => name.endsWith(".json")).map((name) => readFileSync(join(project, "progress", name))).join();
    for (const data of ["first", "second"]) {
      const worker = new Program(process.execPath, ["worker.js"], { cwd: project });
      defer(() => worker.signal("SIGKILL"));
      const id = await client.publish({ topic: "news", data });
      await worker.printed("stdout", new RegExp(data));
      await until("the progress to be saved", () => saved().includes(id));
      worker.signal("SIGKILL");
      assert.equal((await worker.finished()).stdout, `${data}\n`);
    }
  });

  test("receives in a program that ends once the client is closed", async () => {
    const { gateway, client } = await serve();
    await send(client, "hello");
    const source = `
      import { RamenClient } from "ramen-gateway-client";
      const client = new RamenClient({ url: process.argv[2], user: "alice" });
      client.on("message", ({ data }) => { console.log(data); return client.close(); });
      client.connect();`;
    writeFileSync(join(project, "app.js"), source);
    assert.equal(await inProject(process.execPath, "app.js", gateway.url), "hello\n");
    assert.equal((await client.device({ user: "alice" })).pending, 0);
  });
});
