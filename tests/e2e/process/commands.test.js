import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { assertFailsInOneLine } from "../support/failure.js";
import { makeDirectory, makeFile } from "../support/files.js";
import { binary, runGateway } from "../support/gateway.js";
import { outputOf } from "../support/program.js";
import { freePort } from "../support/raw.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer, jwtSecret, keyFlags, secondsFromNow } from "../support/tokens.js";
import { websocket } from "../support/transports.js";
import { pluck } from "../support/values.js";

test("--version prints the name and version", async () => {
  assert.match(await outputOf(binary, ["--version"]), /^ramen-gateway \d+\.\d+\.\d+/);
});

test("--help shows the subcommands, the topics and the default address", async () => {
  const help = await outputOf(binary, ["--help"]);
  const commands = ["token", "publish", "tail", "revoke", "message", "check-config"];
  for (const word of [...commands, "access", "limits", "--listen", "127.0.0.1:8080"]) {
    assert.ok(help.includes(word), `no ${word} in:\n${help}`);
  }
});

test("--help COMMAND shows that command's flags, though it lacks its arguments", async () => {
  const words = { backup: "DEST", restore: "BACKUP", publish: "DATA", token: "--user", tail: "--count" };
  for (const [command, word] of Object.entries({ ...words, revoke: "--jti", message: "--topic" })) {
    const help = await outputOf(binary, ["--help", command]);
    assert.ok(help.includes(word) && !help.includes("--mailbox-messages"), help);
  }
});

test("--help TOPIC shows that topic's flags", async () => {
  const help = await outputOf(binary, ["--help", "limits"]);
  assert.match(help, /--mailbox-messages[^]*4096/);
  assert.doesNotMatch(help, /--jwks-url/);
  assert.match(await outputOf(binary, ["--help", "overload"]), /--heartbeat[^-]*\b4s/);
  assertFailsInOneLine(await runGateway(["--help", "cooking"]), 2, /cooking/);
});

test("an unknown subcommand is an error that names it", async () => {
  assertFailsInOneLine(await runGateway(["pubilsh"]), 2, /pubilsh/);
});

test("check-config accepts good settings without opening the port or the store", async () => {
  const { gateway } = await serve();
  const cwd = makeDirectory();
  await outputOf(binary, ["check-config", "--config", makeFile("ramen.toml", `listen = "127.0.0.1:${gateway.port}"`)], {
    cwd,
  });
  assert.deepEqual(readdirSync(cwd), []);
});

test("check-config names an unknown key", async () => {
  const result = await runGateway(["check-config", "--config", makeFile("ramen.toml", "mailbox-mesages = 5")]);
  assertFailsInOneLine(result, 2, /mailbox-mesages/);
});

test("token mints a JWT that the gateway accepts", async () => {
  const args = [
    "--jwt-secret",
    jwtSecret,
    "--user",
    "앨리스",
    "--topic",
    "news",
    "--topic",
    "chat/a",
    "--name",
    "Alice",
    "--ttl",
    "2h",
  ];
  const earliest = secondsFromNow(7200);
  const token = (await outputOf(binary, ["token", ...args])).trim();
  const { sub, topics, name, exp } = JSON.parse(Buffer.from(token.split(".")[1], "base64url"));
  assert.deepEqual([sub, topics.sort(), name], ["앨리스", ["chat/a", "news"], "Alice"]);
  assert.ok(earliest <= exp && exp <= secondsFromNow(7201), String(exp));

  const { client } = await serve(keyFlags);
  assert.equal((await client.with(bearer(token)).post("a", undefined, "hello")).display_name, "Alice");
});

test("token needs a secret and a user", async () => {
  assertFailsInOneLine(await runGateway(["token", "--user", "alice"]), 2, /jwt-secret/);
  assertFailsInOneLine(await runGateway(["token", "--jwt-secret", jwtSecret]), 2, /user/);
});

test("publish sends its argument or its input, with its options", async () => {
  const { gateway, client } = await serve(keyFlags);
  const backend = client.with(bearer(apiKey));
  const publish = (args, input) =>
    outputOf(binary, ["publish", "--url", gateway.url, "--api-key", apiKey, ...args], { input });
  await backend.register({ user: "alice", topic: "news" });
  await publish(["--user", "alice", "--dedup", "k", '"replaced"']);
  const printed = await publish([
    "--user",
    "alice",
    "--dedup",
    "k",
    "--type",
    "fare",
    "--ttl",
    "10m",
    '{"fare": 12.50}',
  ]);
  await publish(["--topic", "news", "--priority", "high", "-"], '[\n  "from input"\n]\n');

  const received = await (await backend.connect(websocket, { user: "alice" })).rest();
  assert.deepEqual(pluck(received, "data"), [["from input"], { fare: 12.5 }]);
  assert.equal(received[1].type, "fare");
  assert.match(received[1].text, /12\.50/);
  assert.ok(printed.includes(received[1].id), printed);
});

test("publish fails with the reason when it is refused or finds no gateway", async () => {
  const { gateway } = await serve(keyFlags);
  const publish = (url, ...args) => runGateway(["publish", "--url", url, "--user", "alice", ...args]);
  assertFailsInOneLine(await publish(gateway.url, "--api-key", "wrong", "1"), 1, /401|key/i);
  const closedPort = await freePort();
  assertFailsInOneLine(await publish(`http://127.0.0.1:${closedPort}`, "1"), 1, new RegExp(`${closedPort}`));

  for (const [args, reason] of [
    [["--ttl", "8d", "1"], /ttl/],
    [["not json"], /JSON/],
    [['1,"type":"forged"'], /JSON/],
  ]) {
    const { code, stderr } = await publish(gateway.url, "--api-key", apiKey, ...args);
    assert.ok(code === 1 || code === 2, `${args} ended with ${code}`);
    assert.match(stderr, reason);
  }
});
