import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import http from "node:http";
import { constants, deflateRawSync, gzipSync } from "node:zlib";
import { WebSocketServer } from "ws";
import { listen, startProxy } from "../browser/support/proxy.js";
import { makeDirectory } from "../e2e/support/files.js";
import { test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { apiKey, bearer, keyFlags, makeToken } from "../e2e/support/tokens.js";
import { linesOf, start } from "./support.js";

function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** The text with each character in turn left out, or replaced by each of some others. */
function mutations(text) {
  return [...text].flatMap((_, at) => ["", ...'{}[]",:\\0-.e \n\0u'].map((other) => text.slice(0, at) + other + text.slice(at + 1)));
}

test("a publication takes exactly the texts that are one JSON value", async () => {
  const texts = [
    ...["", " ", '1,"retain":true', '1},"token":{"a":1', "{a:1}", "'a'", "NaN", "1 /* */", "\uFEFF1", '"😀"', "١"],
    "[".repeat(200_000) + "]".repeat(200_000),
    "9".repeat(200_000),
    ...mutations(' {"a":[1,-0.5e+10,true,null,{}],"b\\n\\u00e9":{"c":[[],"d"]}} '),
  ];
  const program = start("JsonTexts");
  program.endInput([...texts, '"\uD83D"'].map((text) => `${Buffer.from(text, "utf16le").toString("base64")}\n`).join(""));
  const verdicts = await linesOf(program);
  assert.equal(verdicts.pop(), "false", "UTF-8 cannot carry half a surrogate pair");
  assert.deepEqual(texts.filter((text, index) => verdicts[index] !== String(isJson(text))), []);
});

test("mistakes in the options are refused at once, and a token is not quoted", async () => {
  assert.deepEqual(await linesOf(start("BadOptions")), [
    'url is "ws://localhost"; it must be an http or https URL',
    "give a user, a token or a token provider",
    "a token must be one line of printable ASCII",
    "silenceMillis must be more than 0",
    "ackIntervalMillis must not be negative",
  ]);
});

test("FileStorage keeps any key inside its directory", async () => {
  const parent = makeDirectory();
  assert.deepEqual(await linesOf(start("OddKeys", `${parent}/storage`)), ["kept: true", "files: 5", "files: 0"]);
  assert.deepEqual(readdirSync(parent), ["storage"]);
});

for (const transport of ["WEBSOCKET", "SSE"]) {
  test(`a frame that inflates past the heap only ends its connection (${transport})`, async () => {
    const huge = Buffer.alloc(200 << 20, "a");
    const server = http.createServer((_, response) => {
      response.writeHead(200, { "Content-Type": "text/event-stream", "Content-Encoding": "gzip" }).write(gzipSync(huge));
    });
    new WebSocketServer({ server }).on("connection", (socket) => {
      socket.on("error", () => {}).send(deflateRawSync(huge, { finishFlush: constants.Z_SYNC_FLUSH }).subarray(0, -4));
    });
    const [outcome] = await linesOf(start("FirstOutcome", await listen(server), transport, makeDirectory()));
    assert.match(outcome, /^WAITING network: .* over 16777216 bytes$/);
  });
}

test("a proxy that drops the Upgrade header makes it fall back to SSE", async () => {
  const { gateway } = await serve();
  const link = await startProxy(gateway);
  link.stripHeaders = ["upgrade"];
  assert.deepEqual(await linesOf(start("FirstOutcome", link.url, "any", makeDirectory())), ["OPEN SSE []"]);
});

test("a room's name is compared as the gateway normalises it", async () => {
  const { gateway } = await serve();
  const lines = await linesOf(start("FirstOutcome", gateway.url, "SSE", makeDirectory(), encodeURIComponent("chat/cafe\u0301")));
  assert.deepEqual(lines, [`OPEN SSE [${encodeURIComponent("chat/caf\u00e9")}]`]);
});

test("a malformed topic in one run's options does not spoil the next run", async () => {
  const { gateway } = await serve();
  const storage = makeDirectory();
  const run = (topic) => linesOf(start("FirstOutcome", gateway.url, "SSE", storage, topic));
  assert.deepEqual(await run("news"), ["OPEN SSE [news]"]);
  assert.match((await run("a//b"))[0], /^CLOSED invalid_topic/);
  assert.deepEqual(await run("sport"), ["OPEN SSE [sport]"]);
});

for (const transport of ["WEBSOCKET", "SSE"]) {
  test(`whatever an interceptor throws only fails its request (${transport})`, async () => {
    const { gateway } = await serve();
    const program = start("ThrowingInterceptor", gateway.url, transport);
    assert.deepEqual(await linesOf(program), ["network: a library", "unreachable: not signed in"]);
    assert.doesNotMatch(program.stderr, /not signed in|a library/);
  });

  test(`an error body that is nested too deeply to parse is a proxy's (${transport})`, async () => {
    const { gateway } = await serve();
    const link = await startProxy(gateway);
    Object.assign(link, { failWith: 502, failBody: `{"a":${"[".repeat(60_000)}` });
    const program = start("FirstOutcome", link.url, transport, makeDirectory());
    assert.deepEqual(await linesOf(program), ["WAITING http_error: null"]);
    assert.doesNotMatch(program.stderr, /StackOverflowError/);
  });
}

test("of the topics beyond the URL, a forbidden one is reported once, and a dropped one takes no wanted one along", async () => {
  const { gateway, client } = await serve(keyFlags);
  const storage = makeDirectory();
  const token = makeToken({ sub: "alice", topics: ["news", "long"] });
  const run = async (...topics) => {
    await client.with(bearer(apiKey)).publish({ user: "alice", data: 0 });
    return linesOf(start("ManyTopics", gateway.url, token, storage, ...topics));
  };
  const [wide, forbidden] = ["news", "secret"].map((name) => `${name}/${"x".repeat(200)}`);
  const long = Array.from({ length: 30 }, (_, index) => `long/${10 + index}${"x".repeat(200)}`);
  assert.deepEqual(await run(`${wide}/a`, ...long, wide), [`[${long.join(", ")}, ${wide}]`]);
  assert.deepEqual(await run(`${wide}/a`, ...long, forbidden), [`topic_forbidden ${forbidden}`, `[${long.join(", ")}, ${wide}/a]`]);
});

test("a run can exchange a full set of topics for another, though neither fits in the URL", async () => {
  const { gateway, client } = await serve([...keyFlags, "--max-subscriptions", "30"]);
  const storage = makeDirectory();
  const token = makeToken({ sub: "alice", topics: ["old", "new"] });
  for (const name of ["old", "new"]) {
    const topics = Array.from({ length: 30 }, (_, index) => `${name}/${10 + index}${"x".repeat(200)}`);
    await client.with(bearer(apiKey)).publish({ user: "alice", data: 0 });
    assert.deepEqual(await linesOf(start("ManyTopics", gateway.url, token, storage, ...topics)), [`[${topics.join(", ")}]`]);
  }
});
