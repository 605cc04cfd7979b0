import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { assertError, expectStatus } from "../support/http.js";
import { untilMetrics } from "../support/metrics.js";
import { outline } from "../support/outline.js";
import { revokedClose, revokedEnding, untilRevoked, verdictOn } from "../support/revocations.js";
import { test } from "../support/scope.js";
import { overKeyedSetups } from "../support/setups.js";
import { apiKey, bearer, secondsFromNow, signedIn } from "../support/tokens.js";
import { websocket } from "../support/transports.js";
import { unique } from "../support/values.js";
import { untilClock } from "../support/wait.js";
import { refusalOf } from "../support/websocket.js";

overKeyedSetups("revoking", [], (deployment, backend) => {
  const room = "room";
  const signIn = (user, claims) => signedIn(user, { topics: ["chat"], iat: secondsFromNow(0), ...claims });

  /** A stream on each transport and a chat socket, at each gateway. */
  async function openAll(query, clients = deployment.clients) {
    const streams = clients.flatMap((client) =>
      allTransports.map((transport) => client.connect(transport, { ...query, device: unique("device") })),
    );
    const members = clients.map((client) => client.join(room, query));
    return { streams: await Promise.all(streams), members: await Promise.all(members) };
  }

  const openAllByKey = (user) =>
    openAll(
      { user },
      deployment.clients.map((client) => client.with(bearer(apiKey))),
    );

  async function assertEnded({ streams, members }) {
    for (const stream of streams) assert.deepEqual(await stream.take(2), revokedEnding);
    for (const member of members) assert.deepEqual(await member.next(), revokedClose);
  }

  async function assertOpen(...groups) {
    const message = await backend.post(room, "john", "still here");
    for (const { streams, members } of groups) {
      for (const stream of streams) assert.deepEqual(await stream.rest(backend), []);
      for (const member of members) assert.deepEqual(await member.next(), { message });
    }
  }

  test("it ends all the user's streams and sockets, by token or by API key, and no one else's", async () => {
    const user = unique("김/철수 ?");
    const [byToken, byKey] = [await openAll(signIn(user)), await openAllByKey(user)];
    const others = await openAll(signIn(unique("user")));
    const earliest = Math.ceil(Date.now() / 1000);
    const { issued_before, ...answer } = await backend.revoke(user);
    assert.deepEqual(answer, { revoked: true });
    assert.ok(earliest <= issued_before && issued_before <= secondsFromNow(1), `${issued_before} is not the present`);
    await assertEnded(byToken);
    await assertEnded(byKey);
    await assertOpen(others);
  });

  test("a revoked token is a 401 on every route and transport", async () => {
    const user = unique("user");
    const query = signIn(user);
    await backend.revoke(user, {});
    await untilRevoked(deployment.clients, query);
    const answers = [
      ...allTransports.map((transport) => refusalOf(deployment.connect(transport, query))),
      refusalOf(deployment.join(room, query)),
      deployment.get("/ramen/ack", { ...query, seq: 0 }),
      deployment.trySubscriptions("PUT", query, "chat"),
      deployment.trySignOut(query),
      deployment.tryRenew(query),
      deployment.tryHistory(room, query),
      deployment.with(bearer(query.token)).tryPost(room, undefined, { content: "hello" }),
    ];
    for (const answer of await Promise.all(answers))
      assert.equal(assertError(answer, 401, /revoked/).code, "token_revoked");
    assert.deepEqual((await backend.devices(user)).devices, []);
  });

  test("the gateway that answered refuses at once those issued before, or at no stated time", async () => {
    for (const client of deployment.clients) {
      const user = unique("user");
      const { issued_before } = await client.with(bearer(apiKey)).revoke(user);
      for (const iat of [undefined, 1, issued_before - 1])
        assert.equal(await verdictOn(client, signIn(user, { iat })), "401 token_revoked", `iat ${iat}`);
      assert.equal(await verdictOn(client, signIn(user, { iat: issued_before })), "admitted");
    }
  });

  test("with a newer token, or an API key, the user finds their mail, subscriptions and grants", async () => {
    const [user, granted] = [unique("user"), unique("order")];
    await backend.register({ user, topic: "chat/own" });
    await backend.grants("PUT", user, granted);
    await backend.publish({ user, data: "before" });
    const { issued_before } = await backend.revoke(user);
    await backend.publish(["chat/own", granted].map((topic) => ({ topic, data: topic })));
    await untilRevoked(deployment.clients, signIn(user, { iat: 1 }));
    for (const [client, query] of [
      [deployment, signIn(user, { iat: issued_before })],
      [backend, { user }],
    ]) {
      const stream = await client.connect(websocket, query);
      assert.deepEqual(outline(await stream.rest(backend)), ["before", "chat/own", granted]);
    }
  });

  test("revoking again refuses the tokens that were issued in between", async () => {
    const user = unique("user");
    const { issued_before } = await backend.revoke(user);
    const query = signIn(user, { iat: issued_before });
    const opened = await openAll(query);
    await untilClock(1000 * issued_before);
    assert.ok((await backend.revoke(user)).issued_before > issued_before);
    await assertEnded(opened);
    await untilRevoked(deployment.clients, query);
  });

  test("with a jti, only that token of that user is ended and refused, whenever it was issued", async () => {
    const [user, jti] = [unique("user"), 'a "stolen" 토큰'];
    const stolen = await openAll(signIn(user, { jti }));
    const spared = [signIn(user, { jti: "other" }), signIn(user), signIn(unique("user"), { jti })];
    const groups = [await openAllByKey(user)];
    for (const query of spared) groups.push(await openAll(query));
    assert.deepEqual(await backend.revoke(user, { jti }), { revoked: true });
    await assertEnded(stolen);
    await untilRevoked(deployment.clients, signIn(user, { jti, iat: secondsFromNow(5) }));
    for (const query of spared) assert.equal(await verdictOn(deployment, query), "admitted");
    await assertOpen(...groups);
  });

  test("a jti that is a number can be revoked", async () => {
    const user = unique("user");
    await backend.revoke(user, { jti: 7 });
    await untilRevoked(deployment.clients, signIn(user, { jti: 7 }));
    assert.equal(await verdictOn(deployment, signIn(user, { jti: 8 })), "admitted");
  });

  test("a bad body is a 400 that names the cause, and revokes nothing", async () => {
    const user = unique("user");
    for (const [body, cause] of [
      ["{", /JSON/],
      [[], /object/],
      [{ jti: true }, /jti/],
      [{ jti: "" }, /jti/],
      [{ jti: null }, /jti/],
      [{ jit: "a" }, /jit/],
    ]) {
      assertError(await backend.tryRevoke(user, body), 400, cause);
    }
    for (const client of deployment.clients) assert.equal(await verdictOn(client, signIn(user)), "admitted");
  });
});

overKeyedSetups("--max-revocations", ["--max-revocations", 2], (deployment, backend) => {
  test("one more is a 409 and revokes nothing, but a repeat takes no room", async () => {
    const revocations = [["alice"], ["bob", { jti: "a" }]];
    for (const revocation of revocations) await backend.revoke(...revocation);
    // Each gateway holds the bound against what it has read.
    for (const client of deployment.clients) await untilMetrics(client.with(bearer(apiKey)), { ramen_revocations: 2 });
    for (const revocation of [["carol"], ["bob", { jti: "b" }]]) {
      const { code } = assertError(await backend.tryRevoke(...revocation), 409, /max-revocations/);
      assert.equal(code, "too_many_revocations");
    }
    for (const revocation of revocations) expectStatus(await backend.tryRevoke(...revocation), 200);
    await untilRevoked(deployment.clients, signedIn("alice"));
    assert.equal(await verdictOn(deployment, signedIn("carol")), "admitted");
  });
});
