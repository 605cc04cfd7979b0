import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { Backend } from "../support/backend.js";
import { runGateway } from "../support/gateway.js";
import { outputOf } from "../support/program.js";
import { Redis } from "../support/redis.js";
import { test } from "../support/scope.js";
import { websocket } from "../support/transports.js";
import { ruleText, serveRules, triggerFlags, untilOutcomes } from "../support/triggers.js";
import { pluck } from "../support/values.js";
import { until } from "../support/wait.js";

const head = '[[trigger]]\nname = "a"\non = "t"\n';
const valid = `${head}users = "u"\n`;

/** Each with the line and the cause that the refusal must give. */
const badFiles = [
  [`${head}users = "u\n`, 4, /not TOML/],
  ['[trigger]\nname = "a"\n', 1, /\[\[trigger\]\]/],
  [`${head}user = "u"\n`, 4, /user: unknown key.*users/],
  [head, 1, /needs users, topic or webhook/],
  ['\n[[trigger]]\non = "t"\nusers = "u"\n', 2, /no name/],
  [valid + valid, 5, /also named "a"/],
  [`${valid}every = "1s"\n`, 1, /exactly one of on, every and stream/],
  [`${valid}topic = "x"\n`, 5, /users or topic/],
  [`${valid}ttl = "8d"\n`, 5, /ttl.*604800/],
  [`${valid}fallback_after = "5m"\n`, 5, /fallback_after/],
  [`${head}topic = "x"\nonce = true\n`, 5, /once/],
  [`${head}topic = "x"\nfallback_after = 20\n`, 5, /fallback_after/],
  [`${head}webhook = "http://127.0.0.1/"\nonce = true\n`, 5, /once/],
  [`${valid}priority = "urgent"\n`, 5, /priority.*high/],
  [`${valid}dedup = true\n`, 5, /no type/],
  [`${valid}throttle = "soon"\n`, 5, /throttle/],
  [`${valid}[trigger.where]\n"data.a" = 1\nstatus = "x"\n`, 7, /"status" is no field/],
  [`${valid}where = { "data.a" = [] }\n`, 5, /list is empty/],
  [`${valid}where = { "data.a" = nan }\n`, 5, /no event can hold nan/],
  [`${head}users = "{data.to"\n`, 4, /brace/],
  [`${head}topic = "$events/acked"\n`, 4, /\$/],
  [valid.replace('"t"', '"t/*"'), 3, /\*|wildcard/],
  [valid.replace('"t"', '"$events/conected"'), 3, /\$events\/connected/],
  [`${valid}fetch = "http://{data.host}/x"\n`, 5, /not in the host/],
  [`${valid}fetch = "http://127.0.0.1:9{data.port}"\n`, 5, /not in the host/],
  [`${valid}fetch = "127.0.0.1:9000/x"\n`, 5, /http:\/\/ or https:\/\//],
  [`${valid}fetch = "http://127.0.0.1/a/../b"\n`, 5, /climbs/],
  [`${valid}webhook = "http://127.0.0.1/"\n`, 4, /users: it is for a push/],
  [`${head}webhook = "http://127.0.0.1/"\nheaders = { Host = "{data}" }\n`, 5, /Host/],
  [`${head}webhook = "http://127.0.0.1/"\nheaders = { A = "a\\nB: b" }\n`, 5, /line end/],
  ['[[trigger]]\nname = "a"\nstream = "s"\nusers = "u"\n', 3, /needs redis =/],
];

test("check-config refuses a bad rule file with its line and the cause", async () => {
  assert.equal((await runGateway(["check-config", ...triggerFlags(valid)])).code, 0);
  for (const [text, line, cause] of badFiles) {
    const { code, stderr } = await runGateway(["check-config", ...triggerFlags(text)]);
    assert.equal(code, 2, text);
    assert.match(stderr, new RegExp(`triggers\\.toml:${line}: .*(${cause.source})`));
  }
});

test("the gateway does not start on a bad or missing rule file", async () => {
  for (const [flags, cause] of [
    [triggerFlags(head), /triggers\.toml:1: /],
    [["--triggers", "absent.toml"], /absent\.toml/],
  ]) {
    const { code, stdout, stderr } = await runGateway(["--listen", "127.0.0.1:0", ...flags]);
    assert.deepEqual([code, stdout], [2, ""]);
    assert.match(stderr, cause);
  }
});

/** The lines of a dry run that must succeed. */
async function dryRun(rules, event, ...flags) {
  const { code, stdout, stderr } = await runGateway(["dry-run", ...triggerFlags(rules), ...flags, "-"], {
    input: JSON.stringify(event, null, 2),
  });
  assert.equal(code, 0, stderr);
  return stdout.match(/.+/g)?.map((line) => JSON.parse(line)) ?? [];
}

test("a rule file with a BOM, CRLF, indentation and capitals reads the same", async () => {
  const clean = `${valid}only_changed = true\npriority = "high"\n`;
  const saved = `\uFEFF${clean.replaceAll("\n", " \r\n\t")}`.replace("only_changed", "Only-Changed");
  const event = { topic: "t", data: 1 };
  const expected = [{ rule: "a", outcome: "push", users: ["u"], priority: "high", ttl: 300 }];
  assert.deepEqual(await dryRun(clean, event), expected);
  assert.deepEqual(await dryRun(saved.replace("high", "HIGH").replace("trigger", "Trigger"), event), expected);
});

test("a dry run shows what each rule on the topic would do, calls nothing and shows no secret", async () => {
  const backend = await Backend.start();
  const rules = {
    push: { on: "trip", users: "{data.to}", fetch: `${backend.url}/{data.trip}`, type: "t", dedup: true, ttl: 30 },
    post: { on: "trip", webhook: backend.url.replace("//", "//name:secret@"), headers: { Key: "secret" } },
    unmet: { on: "trip", where: { "data.trip": 8 }, users: "u" },
    lacking: { on: "trip", users: "{data.driver}" },
    poll: { every: "1s" },
    fallback: { on: "$events/expired", webhook: backend.url },
  };
  const expected = [
    {
      ...{ rule: "push", outcome: "push", fetch: `${backend.url}/a%2Fb`, users: ["alice", "bob"] },
      ...{ type: "t", dedup: "t", priority: "medium", ttl: 30 },
    },
    { rule: "post", outcome: "post", webhook: backend.url },
    { rule: "unmet", outcome: "no_match", reason: "where does not hold for data.trip" },
    { rule: "lacking", outcome: "skip", reason: "the event has no text, number or boolean at data.driver" },
  ];
  assert.deepEqual(await dryRun(rules, { topic: "trip/1", data: { to: ["bob", "alice"], trip: "a/b" } }), expected);
  assert.deepEqual(await dryRun(rules, { topic: "other", data: 1 }), []);
  const [poll] = await dryRun(rules, { data: { user: "alice", device: "phone", app: "rider" } }, "--rule", "poll");
  assert.deepEqual([poll.users, poll.device, poll.app], [["alice"], "phone", "rider"]);
  assert.match((await dryRun(rules, { data: {} }, "--rule", "poll"))[0].reason, /no data\.user/);
  assert.deepEqual(pluck(await dryRun(rules, { topic: "$events/expired", data: {} }), "outcome"), ["post"]);
  assert.deepEqual(backend.calls, []);
});

async function reload({ gateway, file }, text, logged = /reloaded the triggers/) {
  const start = gateway.stderr.length;
  writeFileSync(file, text);
  gateway.program.signal("SIGHUP");
  await until(`${logged} in the log`, () => logged.test(gateway.stderr.slice(start)));
}

for (const store of ["sqlite", "redis"]) {
  test(`SIGHUP adds, changes and removes rules, and keeps the old ones on an error, on ${store}`, async () => {
    const flags = store === "redis" ? ["--store", (await Redis.start()).url] : [];
    const typed = (type) => ({ users: "alice", type });
    const served = await serveRules({ kept: typed("old"), removed: typed("removed") }, flags);
    const { client } = served;
    const alice = await client.connect(websocket, { user: "alice" });
    const fireAll = () => client.publish(["removed", "added", "kept"].map((topic) => ({ topic, data: 1 })));

    await reload(served, head, /triggers\.toml:1: .*the old triggers stay/);
    await fireAll();
    assert.deepEqual(pluck(await alice.take(2), "type").sort(), ["old", "removed"]);

    await reload(served, ruleText({ kept: typed("new"), added: typed("added") }));
    await fireAll();
    assert.deepEqual(pluck(await alice.take(2), "type").sort(), ["added", "new"]);
    await untilOutcomes(client, "kept", { pushed: 2 });
    assert.deepEqual(await alice.rest(), []);
    assert.doesNotMatch((await client.get("/metrics")).text, /rule="removed"/);
  });
}

test("a SIGHUP with a bad rule file sets ramen_reload_failed, and one with a good file clears it", async () => {
  const served = await serveRules(valid);
  const untilFlagIs = (value) =>
    until(`ramen_reload_failed to be ${value}`, async () =>
      (await served.client.get("/metrics")).text.includes(`\nramen_reload_failed ${value}\n`),
    );
  await untilFlagIs(0);
  await reload(served, head, /the old triggers stay/);
  await untilFlagIs(1);
  await reload(served, valid);
  await untilFlagIs(0);
});

test("calls that are out during a reload finish if their rule stays, and are dropped if it goes", async () => {
  const backend = await Backend.start();
  const rule = (name) => ({ on: "trip", users: "alice", fetch: `${backend.url}/${name}`, timeout: "5m" });
  const served = await serveRules({ kept: rule("kept"), removed: rule("removed") });
  const alice = await served.client.connect(websocket, { user: "alice" });
  await served.client.publish({ topic: "trip", data: 1 });
  const calls = await backend.take(2);
  await reload(served, ruleText({ kept: rule("moved") }));
  for (const call of calls) call.answer(200, call.url);
  await untilOutcomes(served.client, "kept", { pushed: 1 });
  assert.deepEqual(pluck(await alice.rest(), "data"), ["/kept"]);
});

test("a reload that mends a rule's URL rescues the events that were being retried", async () => {
  const [wrong, right] = [await Backend.start(), await Backend.start()];
  wrong.handle = (call) => call.answer(503);
  const served = await serveRules({ hook: { webhook: wrong.url } });
  const id = await served.client.publish({ topic: "hook", data: 1 });
  await until("a call", () => wrong.calls.length > 0);
  await reload(served, ruleText({ hook: { webhook: right.url } }));
  assert.equal((await right.next()).headers["x-ramen-event"], id);
});

test("promtool accepts the metrics of each rule, whatever its name", async () => {
  const backend = await Backend.start();
  backend.handle = (call) => call.answer(200, 1);
  const rule = { on: "trip", users: "alice", fetch: backend.url };
  const { client } = await serveRules({ trip: rule, '여행 "a\\b"': rule });
  await client.publish({ topic: "trip", data: 1 });
  await untilOutcomes(client, "trip", { matched: 1, pushed: 1 });
  await untilOutcomes(client, '여행 \\"a\\\\b\\"', { pushed: 1 });
  assert.equal(await client.metric('ramen_trigger_calls_total{rule="trip"}'), 1);
  assert.ok((await client.metric('ramen_trigger_call_seconds_total{rule="trip"}')) > 0);
  await outputOf("promtool", ["check", "metrics"], { input: (await client.get("/metrics")).text });
});
