import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { assertError } from "../support/http.js";
import { arrive, listenTo, presenceAt, tryPresence, untilPresent } from "../support/presence.js";
import { test } from "../support/scope.js";
import { overKeyedSetups } from "../support/setups.js";
import { makeToken, signedIn } from "../support/tokens.js";
import { websocket } from "../support/transports.js";
import { unique } from "../support/values.js";
import { untilEqual } from "../support/wait.js";
import { refusalOf } from "../support/websocket.js";

overKeyedSetups("who may see presence", ["--presence", "doc"], (deployment, backend) => {
  const tokenFor = (topics, sub = unique("user")) => ({ token: makeToken({ sub, topics }) });

  /** Someone arrives at `topic`, as a listener of the backend's hears, and `stream` must be sent nothing. */
  async function assertHearsNothing(stream, topic) {
    await arrive(backend, topic, await listenTo(backend, topic));
    assert.deepEqual(await stream.rest(backend), []);
  }

  test("the list is for a key, or a token that covers the topic", async () => {
    const topic = unique("doc/d");
    await deployment.connect(websocket, { ...signedIn("alice", { topics: [topic] }), topic });
    await untilPresent(backend, topic, ["alice"]);
    assertError(await tryPresence(deployment, topic), 401);
    for (const covering of [topic, "doc", "*"])
      assert.equal((await presenceAt(deployment, topic, tokenFor([covering]))).users[0], "alice", covering);
    for (const topics of [undefined, [`${topic}/a`], [`${topic}x`]])
      assert.equal(assertError(await tryPresence(deployment, topic, tokenFor(topics)), 403).code, "topic_forbidden");
  });

  test("a grant opens the list until it is taken back", async () => {
    const [user, topic] = [unique("user"), unique("doc/d")];
    const query = tokenFor([], user);
    await backend.grants("PUT", user, topic);
    for (const client of deployment.clients)
      assert.deepEqual(await presenceAt(client, `${topic}/a`, query), { count: 0, users: [] });
    await backend.grants("DELETE", user, topic);
    for (const client of deployment.clients)
      await untilEqual("the status of the list", async () => (await tryPresence(client, topic, query)).status, 403);
  });

  for (const transport of allTransports) {
    test(`${transport.name}: a token may listen where it may read, and nowhere else`, async () => {
      const [user, topic] = [unique("user"), unique("doc/d")];
      const query = signedIn(user, { topics: [topic] });
      const stream = await deployment.connect(transport, { ...query, topic: `$presence/${topic}` });
      await arrive(backend, topic, stream);
      for (const other of ["$presence", "$presence/doc", `$presence/${topic}x`]) {
        await assert.rejects(stream.subscribe(other), /topic/);
        assertError(await refusalOf(deployment.connect(transport, { ...query, topic: other })), 403, /topic/);
      }
    });

    test(`${transport.name}: a grant lets a token listen, and taking it back ends that`, async () => {
      const [user, topic] = [unique("user"), unique("doc/d")];
      await backend.grants("PUT", user, topic);
      const stream = await deployment.connect(transport, signedIn(user));
      const below = `${topic}/a`;
      assert.deepEqual(await stream.subscribe(`$presence/${below}`), [`$presence/${below}`]);
      await arrive(backend, below, stream);

      await backend.grants("DELETE", user, topic);
      assert.deepEqual(await stream.nextReply(), { event: "topics", topics: [] });
      await assertHearsNothing(stream, below);
      await assert.rejects(stream.subscribe(`$presence/${below}`), /topic/);
    });
  }

  test("a token that is renewed keeps its listening only where it may still read", async () => {
    const [user, kept, lost] = ["user", "doc/d", "doc/d"].map(unique);
    const topic = [`$presence/${kept}`, `$presence/${lost}`];
    const stream = await deployment.connect(websocket, { ...signedIn(user, { topics: ["doc"] }), topic });
    stream.send(tokenFor([kept], user));
    await untilEqual("the topics", () => backend.subscriptions("GET", { user }), [`$presence/${kept}`]);
    await assertHearsNothing(stream, lost);
    await arrive(backend, kept, stream);
  });

  test("so does a device that returns with a narrower token", async () => {
    const [user, kept, lost] = ["user", "doc/d", "doc/d"].map(unique);
    await backend.register({ user, topic: [`$presence/${kept}`, `$presence/${lost}`] });
    const stream = await deployment.connect(websocket, signedIn(user, { topics: [kept] }));
    await assertHearsNothing(stream, lost);
    await arrive(backend, kept, stream);
  });
});
