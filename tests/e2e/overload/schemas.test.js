import assert from "node:assert/strict";
import { before } from "node:test";
import { assertError } from "../support/http.js";
import { suite, test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { typeFlags } from "../support/types.js";
import { KiB, range } from "../support/values.js";

const nested = (depth, core) => `${"[".repeat(depth)}${core}${"]".repeat(depth)}`;
const listOfSelf = { type: "array", items: { $ref: "#" } };

/** By type: a schema, JSON that fits it, and JSON that does not and is costly to check in the obvious way. */
const cases = {
  "a pattern that backtracks": [{ pattern: "^(a+)+$" }, '"aaaa"', `"${"a".repeat(200)}!"`],
  "a pattern on a long string": [{ pattern: "^([a-z]|-)*$" }, `"${"a-".repeat(KiB)}"`, `"${"a".repeat(250 * KiB)}!"`],
  "a pattern on a long key": [
    { patternProperties: { "^(a|aa)+$": {} }, additionalProperties: false },
    '{"aaa":1}',
    `{"${"a".repeat(100 * KiB)}!":1}`,
  ],
  "unique items": [{ uniqueItems: true }, JSON.stringify(range(1000)), JSON.stringify([...range(40_000), 39_999])],
  "alternatives that recur": [{ anyOf: [listOfSelf, { ...listOfSelf, minItems: 1 }] }, nested(60, ""), nested(60, "1")],
  "a fault in every item": [{ items: { type: "string" } }, '["a"]', JSON.stringify(range(100_000).map(() => 0))],
  "a number past a double": [{ type: "number", maximum: 90 }, "9E+1", "1E+400"],
};

suite("a payload that is hostile to its schema", () => {
  let client;
  before(async () => {
    const all = Object.entries(cases);
    const types = Object.fromEntries(all.map(([type], index) => [type, { schema: `${index}.json` }]));
    const files = Object.fromEntries(all.map(([, [schema]], index) => [`${index}.json`, schema]));
    ({ client } = await serve(["--store", "memory", "--threads", 1, ...typeFlags(types, files)]));
  });

  for (const [type, [, fitting, hostile]] of Object.entries(cases)) {
    test(`${type}: it is refused briefly, and what fits is accepted`, async () => {
      const bodyWith = (data) => `{"topic":"news","type":"${type}","data":${data}}`;
      const { code, message } = assertError(await client.tryPublish(bodyWith(hostile)), 400, /data/);
      assert.equal(code, "invalid_data");
      assert.ok(message.length < 2 * KiB, `the message has ${message.length} characters`);
      await client.publish(bodyWith(fitting));
    });
  }
});

test("a long URL fits an everyday pattern, though that could be slow on other text", async () => {
  const pattern = String.raw`^https?://(www\.)?[-a-zA-Z0-9@:%._+~#=]{1,256}\.[a-z]{1,6}\b([-a-zA-Z0-9@:%_+.~#?&/=]*)$`;
  const flags = typeFlags({ link: { schema: "link.json" } }, { "link.json": { pattern } });
  const { client } = await serve(["--store", "memory", ...flags]);
  const link = { topic: "news", type: "link", data: `https://example.com/file?signature=${"a".repeat(600)}` };
  await client.publish([link, link]);
  assertError(await client.tryPublish({ ...link, data: `${link.data} ` }), 400, /must match/);
});
