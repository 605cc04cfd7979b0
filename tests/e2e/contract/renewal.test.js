import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { assertError, expectStatus } from "../support/http.js";
import { outline } from "../support/outline.js";
import { revokedClose, revokedEnding, untilRevoked } from "../support/revocations.js";
import { test } from "../support/scope.js";
import { overKeyedSetups, overSetups } from "../support/setups.js";
import { apiKey, makeToken, secondsFromNow, signedIn } from "../support/tokens.js";
import { sse, websocket } from "../support/transports.js";
import { unique } from "../support/values.js";

const expired = { event: "bye", reason: "token_expired", reconnect: true };

/** Long enough for a test to connect and renew. */
const secondsToAct = 4;

/** A chat socket does not answer a token, but handles frames in order. */
async function assertCanPost(member) {
  member.send({ content: "hello" });
  const frame = await member.next();
  assert.equal(frame.message?.content, "hello", JSON.stringify(frame));
  return frame.message;
}

overKeyedSetups("a new token on an open stream", [], (deployment, backend) => {
  const connectEach = (query) =>
    Promise.all(allTransports.map((each) => deployment.connect(each, { ...query, device: unique("device") })));

  test("a stream or chat socket ends when its new token does, be that later or sooner", async () => {
    const user = unique("user");
    const [soon, late] = [secondsFromNow(secondsToAct), secondsFromNow(7200)];
    const [brief, lasting] = [soon, late].map((exp) => signedIn(user, { exp, topics: ["chat"] }));
    const [extended, shortened, posted, extendedMember, shortenedMember] = await Promise.all([
      connectEach(brief),
      connectEach(lasting),
      deployment.connect(websocket, brief),
      deployment.join(unique("room"), brief),
      deployment.join(unique("room"), lasting),
    ]);
    extendedMember.send({ token: lasting.token });
    shortenedMember.send({ token: brief.token });
    const renewals = [
      ...extended.map(async (each) =>
        assert.deepEqual(await each.renew(lasting.token), { event: "token", expires_at: late }),
      ),
      ...shortened.map(async (each) =>
        assert.deepEqual(await each.renew(brief.token), { event: "token", expires_at: soon }),
      ),
      deployment.tryRenew(lasting).then((answer) => expectStatus(answer, 200)),
    ];
    await Promise.all(renewals);

    for (const stream of shortened) assert.deepEqual(await stream.next(), expired);
    assert.match((await shortenedMember.next()).reason, /expired/);
    for (const stream of [...extended, posted]) assert.deepEqual(await stream.rest(backend), []);
    await assertCanPost(extendedMember);
  });

  for (const transport of allTransports) {
    test(`${transport.name}: a narrower one drops subscriptions and what they queued, but no grant`, async () => {
      const [user, kept, lost, granted] = ["user", "kept", "lost", "granted"].map(unique);
      await backend.grants("PUT", user, granted);
      const stream = await deployment.connect(transport, {
        ...signedIn(user, { topics: [kept, lost] }),
        topic: [kept, lost],
      });
      const publishToAll = () => backend.publish([lost, kept, granted].map((topic) => ({ topic, data: topic })));
      await publishToAll();
      await stream.take(3);
      assert.equal((await stream.renew(makeToken({ sub: user, topics: [kept] }))).event, "token");
      await publishToAll();
      assert.deepEqual(outline(await stream.rest(backend)), [kept, granted]);
      await assert.rejects(stream.subscribe(lost), /topic/);
      const again = await backend.connect(websocket, { user });
      assert.deepEqual(outline(await again.rest()), [kept, granted, kept, granted]);
    });

    test(`${transport.name}: a wider one allows more`, async () => {
      const [user, topic] = [unique("user"), unique("topic")];
      const stream = await deployment.connect(transport, signedIn(user));
      await assert.rejects(stream.subscribe(topic), /topic/);
      await stream.renew(makeToken({ sub: user, topics: [topic] }));
      assert.deepEqual(await stream.subscribe(topic), [topic]);
    });

    test(`${transport.name}: one that is refused is an error, and the stream keeps the old one`, async () => {
      const [sub, topic] = [unique("user"), unique("topic")];
      await backend.revoke(sub, { jti: "stolen" });
      const stolen = signedIn(sub, { jti: "stolen" });
      await untilRevoked(deployment.clients, stolen);
      const stream = await deployment.connect(transport, { ...signedIn(sub, { topics: [topic] }), device: "phone" });
      for (const [token, code] of [
        [makeToken({ sub }, { key: "another-secret" }), "invalid_signature"],
        [makeToken({ sub, exp: 1 }), "token_expired"],
        [stolen.token, "token_revoked"],
        [makeToken({ sub, device: "tablet" }), "device_forbidden"],
        [apiKey, "token_required"],
        // Over HTTP the token names the user, so another's finds no stream.
        [makeToken({ sub: unique("user") }), transport === sse ? "not_connected" : "wrong_user"],
      ]) {
        const reply = await stream.renew(token);
        assert.deepEqual([reply.event, reply.code], ["error", code]);
        assert.match(reply.message, /\S/);
      }
      assert.deepEqual(await stream.subscribe(topic), [topic]);
      assert.deepEqual(await stream.rest(backend), []);
    });

    test(`${transport.name}: POST /ramen/token renews it through any gateway`, async () => {
      for (const client of deployment.clients) {
        const [user, exp] = [unique("user"), secondsFromNow(600)];
        const stream = await deployment.clients[0].connect(transport, signedIn(user, { jti: "old" }));
        const answer = await client.tryRenew(signedIn(user, { jti: "new", exp }));
        assert.deepEqual(expectStatus(answer, 200), { event: "token", expires_at: exp });
        await backend.revoke(user, { jti: "old" });
        await untilRevoked(deployment.clients, signedIn(user, { jti: "old" }));
        assert.deepEqual(await stream.rest(backend), []);
        await backend.revoke(user, { jti: "new" });
        assert.deepEqual(await stream.take(2), revokedEnding);
      }
    });
  }

  test("POST /ramen/token needs a token, and a device that is connected", async () => {
    const user = unique("user");
    await backend.register({ user, device: "offline" });
    await backend.connect(websocket, { user });
    for (const device of ["offline", "unknown"])
      assert.equal(assertError(await deployment.tryRenew({ ...signedIn(user), device }), 404).code, "not_connected");
    assert.equal(await backend.device({ user, device: "unknown" }), undefined);
    for (const identity of [{ user }, {}])
      assert.equal(assertError(await backend.tryRenew(identity), 403, /token/).code, "token_required");
    assertError(await deployment.tryRenew({ user }), 401);
  });

  test("a chat socket takes on the new token's name and jti, and a grant may stand in for its topics", async () => {
    const [sub, room] = [unique("user"), unique("room")];
    await backend.grants("PUT", sub, `chat/${room}`);
    const member = await deployment.join(room, signedIn(sub, { topics: ["chat"], name: "Old" }));
    member.send({ token: makeToken({ sub, name: "New", jti: "new" }) });
    assert.equal((await assertCanPost(member)).display_name, "New");
    await backend.revoke(sub, { jti: "new" });
    assert.deepEqual(await member.next(), revokedClose);
  });

  test("a chat socket closes with 1008 on a token that is bad, another's, or not for its room", async () => {
    const [sub, topics] = [unique("user"), ["chat"]];
    for (const [token, cause] of [
      [makeToken({ sub, topics, exp: 1 }), /expired/],
      [makeToken({ sub: unique("user"), topics }), /user/],
      [makeToken({ sub, topics: ["chat/other"] }), /topic|room/],
    ]) {
      const member = await deployment.join("room", signedIn(sub, { topics }));
      member.send({ token });
      const { code, reason } = await member.next();
      assert.equal(code, 1008);
      assert.match(reason, cause);
    }
  });
});

overSetups("a new token in open mode", [], (deployment) => {
  test("it changes nothing, and has no expiry", async () => {
    for (const transport of allTransports) {
      const stream = await deployment.connect(transport, { user: unique("user") });
      assert.deepEqual(await stream.renew("anything"), { event: "token", expires_at: null });
      assert.deepEqual(await stream.rest(), []);
    }
    const member = await deployment.join("room", { user: "john" });
    member.send({ token: "anything" });
    await assertCanPost(member);
  });
});
