import assert from "node:assert/strict";
import { before } from "node:test";
import { assertFailsInOneLine } from "../support/failure.js";
import { binary, runGateway } from "../support/gateway.js";
import { outputOf } from "../support/program.js";
import { revokedEnding, verdictOn } from "../support/revocations.js";
import { suite, test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer, jwtSecret, keyFlags, signedIn } from "../support/tokens.js";
import { sse } from "../support/transports.js";
import { unique, unknownId } from "../support/values.js";
import { untilClock } from "../support/wait.js";

suite("the commands revoke and message", () => {
  let gateway;
  let client;
  let backend;
  before(async () => {
    ({ gateway, client } = await serve(keyFlags));
    backend = client.with(bearer(apiKey));
  });

  const withKey = (args, key = apiKey) => [...args, "--url", gateway.url, "--api-key", key];
  const answerTo = async (...args) => JSON.parse(await outputOf(binary, withKey(args)));

  test("revoke throws a user out, and a token that the command token mints later lets them back", async () => {
    const user = unique("김/철수 ?");
    const mint = async () => ({
      token: (await outputOf(binary, ["token", "--jwt-secret", jwtSecret, "--user", user])).trim(),
    });
    const query = await mint();
    const stream = await client.connect(sse, query);
    const { revoked, issued_before } = await answerTo("revoke", user);
    assert.equal(revoked, true);
    assert.deepEqual(await stream.take(2), revokedEnding);
    assert.equal(await verdictOn(client, query), "401 token_revoked");
    await untilClock(1000 * issued_before);
    assert.equal(await verdictOn(client, await mint()), "admitted");
  });

  test("revoke --jti refuses only that token", async () => {
    const [user, jti] = [unique("user"), 'a "stolen" one'];
    assert.deepEqual(await answerTo("revoke", user, "--jti", jti), { revoked: true });
    assert.equal(await verdictOn(client, signedIn(user, { jti })), "401 token_revoked");
    assert.equal(await verdictOn(client, signedIn(user, { jti: "other" })), "admitted");
  });

  test("revoke with an empty --jti fails, and does not revoke the whole user", async () => {
    const user = unique("user");
    const { code, stderr } = await runGateway(withKey(["revoke", user, "--jti", ""]));
    assert.notEqual(code, 0);
    assert.match(stderr, /jti/);
    assert.equal(await verdictOn(client, signedIn(user)), "admitted");
  });

  test("message prints what became of a user's message or a topic's", async () => {
    const query = { user: unique("김/철수 &"), topic: "a b&c/d" };
    await backend.register(query);
    for (const [name, value] of Object.entries(query)) {
      const id = await backend.publish({ [name]: value, type: "offer", data: 1 });
      const [printed, fate] = [
        await answerTo("message", id, `--${name}`, value),
        await backend.fate(id, { [name]: value }),
      ];
      assert.deepEqual({ ...printed, known_since: fate.known_since }, fate);
    }
  });

  test("a refusal ends them with 1 and its reason", async () => {
    assertFailsInOneLine(await runGateway(withKey(["revoke", "alice"], "wrong")), 1, /401|key/i);
    assertFailsInOneLine(await runGateway(withKey(["message", unknownId, "--user", "alice"])), 1, /404|message/);
    assert.equal(await verdictOn(client, signedIn("alice")), "admitted");
  });

  test("they name an argument that is missing or too many", async () => {
    for (const [args, cause] of [
      [["revoke"], /USER/i],
      [["message", "--user", "alice"], /ID/],
      [["message", unknownId], /user.*topic/],
      [["message", unknownId, "--user", "alice", "--topic", "news"], /user.*topic|topic.*user/],
    ]) {
      assertFailsInOneLine(await runGateway(withKey(args)), 2, cause);
    }
  });
});
