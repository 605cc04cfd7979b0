import assert from "node:assert/strict";
import { symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Backend } from "../support/backend.js";
import { assertFailsInOneLine } from "../support/failure.js";
import { makeDirectory, makeFile } from "../support/files.js";
import { runGateway } from "../support/gateway.js";
import { assertError } from "../support/http.js";
import { untilMetrics } from "../support/metrics.js";
import { retainedData } from "../support/retained.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { positionSchema, typeFlags, typesText } from "../support/types.js";
import { range } from "../support/values.js";
import { untilEqual } from "../support/wait.js";

const head = '[[type]]\nname = "a"\n';
const checkConfig = (flags) => runGateway(["check-config", ...flags]);
const withSchema = (schema, files) => typeFlags({ a: { schema: "schemas/a.json" } }, { "schemas/a.json": schema, ...files });
const statusOf = async (client, data) => (await client.tryPublish({ topic: "news", type: "a", data })).status;

test("check-config accepts a good file, also as editors save it, and an empty one", async () => {
  const text = typesText({ a: { priority: "HIGH", ttl: "2h", dedup: "key", retain: true, schema: "a.json" }, b: {} });
  const saved = (content) => `\uFEFF${content.replaceAll("\n", "\r\n")}`;
  const schema = JSON.stringify(positionSchema, null, 2);
  for (const flags of [typeFlags(text, { "a.json": schema }), typeFlags(saved(text), { "a.json": saved(schema) }), typeFlags("")]) {
    const { code, stderr } = await checkConfig(flags);
    assert.equal(code, 0, stderr);
  }
});

test("check-config refuses a bad file with its line and the cause", async () => {
  for (const [text, line, cause] of [
    [`${head}ttl = "5m\n`, 3, /TOML/],
    ['[type]\nname = "a"\n', 1, /\[\[type\]\]/],
    ["\n[[type]]\nttl = 5\n", 2, /name/],
    [`${head}prioirty = "high"\n`, 3, /prioirty/],
    [`${head}priority = "urgent"\n`, 3, /priority/],
    [`${head}ttl = "8d"\n`, 3, /ttl/],
    [`${head}ttl = 0\n`, 3, /ttl/],
    [`${head}dedup = 7\n`, 3, /dedup/],
    [`${head}retain = "sometimes"\n`, 3, /retain/],
    [`${head}schema = "missing.json"\n`, 3, /missing\.json/],
    [head + head, "[34]", /"a"/],
  ])
    assertFailsInOneLine(await checkConfig(typeFlags(text)), 2, new RegExp(`types\\.toml:${line}: .*(${cause.source})`));
});

test("check-config refuses a bad schema, and names its file", async () => {
  for (const schema of ['{"type":', "7", { type: "text" }, { pattern: "(" }, { $ref: "#/definitions/none" }])
    assertFailsInOneLine(await checkConfig(withSchema(schema)), 2, /a\.json/);
  assertFailsInOneLine(await checkConfig(withSchema({ $ref: "missing.json" })), 2, /missing\.json/);
});

test("the gateway does not start on a bad or missing file", async () => {
  for (const flags of [typeFlags(`${head}ttl = 0\n`), ["--types", join(makeDirectory(), "types.toml")]])
    assertFailsInOneLine(await runGateway(["--listen", "127.0.0.1:0", ...flags]), 2, /types\.toml/);
});

test("a reference reaches a part of the schema, a file beside it, and one in a folder below", async () => {
  const refs = { own: "#/definitions/count", beside: "common.json#/definitions/name", below: "geo/position.json" };
  const properties = Object.fromEntries(Object.entries(refs).map(([name, $ref]) => [name, { $ref }]));
  const { client } = await serve(
    withSchema(
      { properties, definitions: { count: { type: "integer" } } },
      { "schemas/common.json": { definitions: { name: { type: "string" } } }, "schemas/geo/position.json": positionSchema },
    ),
  );
  assert.equal(await statusOf(client, { own: 1, beside: "kim", below: { lat: 1, lon: 2 } }), 202);
  for (const name of Object.keys(refs))
    assertError(await client.tryPublish({ topic: "news", type: "a", data: { [name]: [] } }), 400, new RegExp(`data/${name}`));
});

test("a reference that leaves the schema's folder is refused, and nothing is fetched", async () => {
  const server = await Backend.start();
  server.handle = (call) => call.answer(200, {});
  const outside = makeFile("outside.json", "{}");
  const files = { "above.json": {}, "schemas-more/b.json": {}, "schemas/sub/b.json": { $ref: "../../above.json" } };
  for (const $ref of [
    "../above.json",
    "sub/../../above.json",
    "%2e%2e/above.json",
    "../schemas-more/b.json",
    "sub/b.json",
    "link.json",
    outside,
    `file://${outside}`,
    `${server.url}/b.json`,
  ]) {
    const flags = withSchema({ properties: { b: { $ref } } }, files);
    symlinkSync(outside, join(dirname(flags[1]), "schemas/link.json"));
    const { code, stderr } = await checkConfig(flags);
    assert.equal(code, 2, `${$ref} was accepted`);
    assert.match(stderr, /types\.toml.*\.json/);
  }
  assert.deepEqual(server.calls, []);
});

test("SIGHUP reloads the types and their schemas for every loop, and keeps the old ones if the file is bad", async () => {
  const flags = withSchema({ type: "number" });
  const { gateway, client } = await serve(["--threads", 4, ...flags]);
  const write = (name, text) => writeFileSync(join(dirname(flags[1]), name), text);
  const verdicts = () => Promise.all([1, "text"].map((data) => Promise.all(range(8).map(() => statusOf(client, data)))));
  const everywhere = (...statuses) => statuses.map((status) => range(8).map(() => status));
  assert.deepEqual(await verdicts(), everywhere(202, 400));

  write("schemas/a.json", '{"type":"string"}');
  write("types.toml", `${head}schema = "schemas/a.json"\nttl = 0\n`);
  gateway.program.signal("SIGHUP");
  await gateway.program.printed("stderr", /types\.toml:4: /);
  await untilMetrics(client, { ramen_reload_failed: 1 });
  assert.deepEqual(await verdicts(), everywhere(202, 400));

  write("types.toml", typesText({ a: { schema: "schemas/a.json" }, added: { retain: true } }));
  gateway.program.signal("SIGHUP");
  await untilMetrics(client, { ramen_reload_failed: 0 });
  await untilEqual("the verdicts", verdicts, everywhere(400, 202));
  await client.publish({ topic: "news", type: "added", data: "retained" });
  assert.deepEqual(await retainedData(client, "news"), ["retained"]);
});
