import assert from "node:assert/strict";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { shown } from "../support/docs.js";
import { makeDirectory } from "../support/files.js";
import { binary } from "../support/gateway.js";
import { outputOf, Program } from "../support/program.js";
import { defer, test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { pluck } from "../support/values.js";
import { untilEqual } from "../support/wait.js";

const page = readFileSync(new URL("../../../docs/recipes.md", import.meta.url), "utf8");

/** Each section's code blocks, by its heading. A block that follows "`NAME`:" is the file of that name. */
const recipes = new Map(
  page
    .split(/^## /m)
    .slice(1)
    .map((section) => [
      section.split("\n")[0],
      [...section.matchAll(/(?:^`(?<file>[\w.]+)`:\n\n)?^```(?<language>\w+)\n(?<code>.*?)^```$/gms)].map(({ groups }) => groups),
    ]),
);

/** Gives a script in Node what a browser has built in. */
const browserGlobals = `
  import { createRequire } from "node:module";
  const require = createRequire(${JSON.stringify(import.meta.url)});
  globalThis.EventSource = require("eventsource").EventSource;
  globalThis.WebSocket = require("ws").WebSocket;`;

const startsGateway = ({ language, code }) => language === "sh" && code.startsWith("ramen-gateway --");

/** Follows a recipe from top to bottom, changing only the gateway's address. */
class Reader {
  /** The gateway's routes. */
  client;
  #directory = makeDirectory();
  #gateway;
  #script;
  #browser;
  #printed = "";

  async follow(blocks) {
    symlinkSync(binary, join(this.#directory, "ramen-gateway"));
    for (const { file, code } of blocks) if (file) writeFileSync(join(this.#directory, file), code);
    const flags = blocks.find(startsGateway)?.code.trim().split(" ").slice(1);
    ({ gateway: this.#gateway, client: this.client } = await serve(flags, { directory: this.#directory }));
    for (const { language, code } of blocks.filter((block) => !block.file && !startsGateway(block)))
      await this.#step(language, code.replaceAll("localhost:8080", `127.0.0.1:${this.#gateway.port}`));
  }

  /** Runs the recipe's JavaScript again, which must print all the same. */
  async reload() {
    await this.#closeBrowser();
    this.#openBrowser();
    await this.prints("");
  }

  /** Waits until the JavaScript has printed this too, and nothing else. */
  prints(text) {
    this.#printed += text;
    return untilEqual("what the client printed", () => this.#browser.stdout + this.#browser.stderr, this.#printed);
  }

  async #step(language, code) {
    if (language === "sh") return this.#shell(code);
    if (language === "text") return this.prints(code);
    if (language === "console") {
      const output = await this.#shell(code.match(/(?<=^\$ ).+/gm).join("\n"));
      return assert.match(output, shown(code.replace(/^\$ .+\n/gm, "")));
    }
    assert.equal(language, "js");
    this.#script = code;
    this.#openBrowser();
    defer(() => this.#closeBrowser());
  }

  #shell(commands) {
    const env = { PATH: `${this.#directory}:${process.env.PATH}`, RAMEN_URL: this.#gateway.url };
    return outputOf("sh", ["-ec", commands], { cwd: this.#directory, env });
  }

  #openBrowser() {
    this.#browser = new Program(process.execPath, ["--no-warnings", "--input-type=module"], { input: browserGlobals + this.#script });
  }

  #closeBrowser() {
    this.#browser.signal("SIGTERM");
    return this.#browser.finished();
  }
}

/** What each recipe must have done, beyond the output that the page shows. */
const checks = {
  async "The latest position, at once"(reader) {
    await reader.reload();
    await reader.client.publish({ topic: "orders/7/position", data: { lat: 1, lon: 2 }, retain: true, dedup: "position" });
    await reader.prints("The courier is at 1, 2\n");
  },

  async "A streamed answer that survives a reload"(reader) {
    assert.equal(await reader.client.ack({ user: "alice", device: "laptop" }, 3), 0);
    await reader.reload();
  },

  async "A phone that publishes"({ client }) {
    const { messages } = (await client.get("/ramen/messages", { topic: "orders/7" })).json;
    assert.deepEqual(messages.map(({ from, type }) => [from, type]), [["dave", "position"]]);
    assert.deepEqual(pluck((await client.mailbox({ user: "alice" })).pending, "type"), ["position"]);
  },

  async "Who is here"({ client }) {
    assert.deepEqual((await client.get("/ramen/presence", { topic: "docs/7" })).json, { count: 1, users: ["alice"] });
  },

  async "Deleting a post, and unread counts"({ client }) {
    assert.deepEqual(pluck(await client.history("team"), "content"), ["Lunch?"]);
    assert.deepEqual(pluck((await client.get("/chat", { user: "alice" })).json.rooms, "unread"), [0]);
  },

  async "One place for a type's rules"({ client }) {
    const etas = (await client.fates({ user: "alice" })).messages.filter(({ type }) => type === "eta");
    const rules = etas.map((eta) => [eta.priority, Date.parse(eta.expires_at) - Date.parse(eta.published_at)]);
    assert.deepEqual(rules, [["high", 30_000]]);
  },

  async "A ride offer, with a fallback"({ client }) {
    assert.deepEqual(pluck((await client.fates({ user: "dave" })).messages, "state"), ["acked"]);
    assert.equal(await client.metric("ramen_unacked_total"), 1);
  },
};

test("docs/recipes.md has these recipes, each in under 20 lines, not counting what they print", () => {
  assert.deepEqual([...recipes.keys()], Object.keys(checks));
  for (const [heading, blocks] of recipes) {
    const typed = blocks.filter(({ language }) => language !== "text");
    const lines = typed.flatMap(({ language, code }) => code.match(language === "console" ? /^\$ .*\n/gm : /.*\n/g));
    assert.ok(lines.length < 20, `"${heading}" has ${lines.length} lines`);
  }
});

for (const [heading, check] of Object.entries(checks)) {
  test(`the recipe "${heading}" runs as written`, async () => {
    const reader = new Reader();
    await reader.follow(recipes.get(heading));
    await check(reader);
  });
}
