import assert from "node:assert/strict";
import { makeFile } from "../support/files.js";
import { runGateway } from "../support/gateway.js";
import { startKeyServer } from "../support/key_server.js";
import { openRaw } from "../support/raw.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer, jwtSecret, keyFlags, makeToken } from "../support/tokens.js";
import { transports } from "../support/transports.js";

function assertHidden(text, secrets) {
  for (const secret of secrets) assert.ok(!text.includes(secret), `${secret} is in:\n${text}`);
}

for (const format of ["text", "json"]) {
  test(`no key or token, good or bad, reaches the ${format} log or an answer`, async () => {
    const { gateway, client } = await serve([...keyFlags, "--log-level", "debug", "--log-format", format]);
    const good = makeToken({ sub: "alice", topics: ["chat"] });
    const expired = makeToken({ sub: "alice", exp: 1 });
    const mistyped = "a-mistyped-key";
    const answers = [];
    for (const secret of [apiKey, mistyped, good, expired]) {
      answers.push(
        await client.with(bearer(secret)).get("/ramen/subscriptions?user=alice"),
        await client.with({ "X-API-Key": secret }).get("/ramen/subscriptions?user=alice"),
        await client.get(`/ramen/ack?seq=bad&token=${secret}`),
        await client.get(`/nowhere?%74oken=${secret}`),
        await client.request("POST", `/ramen/receive?token=${secret}`),
        await (await openRaw(gateway.url, `GET /ramen/receive?token=${secret} HTTP/9\r\n\r\n`)).answer(),
      );
    }
    for (const transport of transports) await client.connect(transport, { token: good });
    await client.join("room", { token: good });
    await gateway.stop();

    assert.match(gateway.stderr, /\/ramen\/ack/, "requests were not logged at all");
    const secrets = [apiKey, jwtSecret, mistyped, ...[good, expired].map((token) => token.split(".")[2])];
    assertHidden(gateway.output, secrets);
    for (const { text } of answers) assertHidden(text, secrets);
  });
}

test("the password and query of a JWKS URL are not logged", async () => {
  const keyServer = await startKeyServer([]);
  keyServer.status = 500;
  const url = `${keyServer.url.replace("//", "//reader:url-password@")}?key=query-secret`;
  const { gateway } = await serve(["--jwks-url", url, "--jwt-audience", "app", "--log-level", "debug"]);
  await gateway.program.printed("stderr", /500/);
  assertHidden(gateway.output, ["url-password", "query-secret"]);
});

test("check-config, --help and errors in the settings do not print secrets", async () => {
  const env = { RAMEN_API_KEY: apiKey, RAMEN_JWT_SECRET: jwtSecret };
  const commands = [
    [0, ["check-config"]],
    [0, ["--help", "access"]],
    [2, ["check-config", `--api-kye=${apiKey}`]],
    [2, ["check-config", "--api-key", "the-first-key-0123456789", apiKey]],
    [2, ["check-config", "--store", `redis:/:${apiKey}@127.0.0.1:1`]],
    [2, ["check-config", "--config", makeFile("ramen.toml", `jwt-secret = "${jwtSecret}`)]],
  ];
  for (const [expectedCode, args] of commands) {
    const { code, stdout, stderr } = await runGateway(args, { env });
    assert.equal(code, expectedCode, stderr);
    assertHidden(stdout + stderr, [apiKey, jwtSecret]);
  }
});
