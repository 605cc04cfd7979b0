import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { assertError } from "../support/http.js";
import { arrive, listenTo, nextChange, online, presenceAt, tryPresence, untilPresent } from "../support/presence.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { sse, websocket } from "../support/transports.js";
import { range, unique, uuidV7 } from "../support/values.js";

overSetups("presence", ["--presence", "doc", "--presence", "team/red"], (deployment) => {
  for (const transport of allTransports) {
    test(`${transport.name}: a device that holds the topic is listed, and a listener is told in a volatile message`, async () => {
      const [user, topic] = [unique('김 "철수"'), unique("doc/d")];
      assert.deepEqual(await presenceAt(deployment, topic), { count: 0, users: [] });
      const listeners = await Promise.all(deployment.clients.map((client) => listenTo(client, topic, transport)));
      await deployment.connect(transport, { user, topic });
      for (const listener of listeners) {
        const { id, seq, ...message } = await listener.next();
        assert.deepEqual(message, {
          type: "presence",
          topic: `$presence/${topic}`,
          volatile: true,
          data: online(user),
        });
        assert.match(id, uuidV7);
        assert.ok(!seq, `it has the number ${seq}`);
        assert.deepEqual((await deployment.mailbox(listener.identity)).pending, []);
      }
      await untilPresent(deployment.clients, topic, [user]);
    });

    test(`${transport.name}: a connected device arrives by subscribing or by a grant`, async () => {
      const [subscriber, grantee, topic] = ["user", "user", "doc/d"].map(unique);
      const listener = await listenTo(deployment, topic);
      const stream = await deployment.connect(transport, { user: subscriber });
      await deployment.connect(transport, { user: grantee });
      await stream.subscribe(topic);
      assert.deepEqual(await nextChange(listener), online(subscriber));
      await deployment.grants("PUT", grantee, topic);
      assert.deepEqual(await nextChange(listener), online(grantee));
      await untilPresent(deployment.clients, topic, [subscriber, grantee]);
    });
  }

  test("an offline device counts only once it connects, with the topics and grants that it had", async () => {
    const [subscriber, grantee, topic] = ["user", "user", "doc/d"].map(unique);
    const listener = await listenTo(deployment, topic);
    await deployment.subscriptions("PUT", { user: subscriber }, topic);
    await deployment.register({ user: grantee });
    await deployment.grants("PUT", grantee, topic);
    const { user } = (await arrive(deployment, topic, listener)).identity;
    await untilPresent(deployment.clients, topic, [user]);
    for (const each of [subscriber, grantee]) {
      await deployment.connect(websocket, { user: each });
      assert.deepEqual(await nextChange(listener), online(each));
    }
    await untilPresent(deployment.clients, topic, [user, subscriber, grantee]);
  });

  test("only those who hold just that topic count, and not its listeners", async () => {
    const topic = unique("doc/d");
    const holders = { root: "*", wider: topic, exact: `${topic}/a`, narrower: `${topic}/a/b`, sibling: `${topic}/ab` };
    await listenTo(deployment, `${topic}/a`);
    for (const [user, held] of Object.entries(holders)) await deployment.connect(websocket, { user, topic: held });
    for (const user of ["wider", "narrower", "sibling", "exact"])
      await untilPresent(deployment.clients, holders[user], [user]);
  });

  test("a user with many devices, on any gateway, is announced and counted once", async () => {
    const [user, topic] = [unique("user"), unique("doc/d")];
    const listener = await listenTo(deployment, topic);
    await Promise.all(
      range(6).map((i) => deployment.connect(i < 3 ? sse : websocket, { user, device: `d${i}`, topic })),
    );
    assert.deepEqual(await nextChange(listener), online(user));
    const other = await arrive(deployment, topic, listener);
    await untilPresent(deployment.clients, topic, [user, other.identity.user]);
  });

  test("a listener hears of the topics at and below its own, and of no others", async () => {
    const topic = unique("doc/d");
    const listener = await listenTo(deployment, topic);
    await deployment.connect(websocket, { user: "elsewhere", topic: `${topic}x` });
    await untilPresent(deployment.clients, `${topic}x`, ["elsewhere"]);
    const user = unique("user");
    await deployment.connect(websocket, { user, topic: `${topic}/a` });
    const heard = await listener.next();
    assert.deepEqual([heard.topic, heard.data], [`$presence/${topic}/a`, online(user)]);
  });

  test("nothing is kept for a listener that was offline, and the topic's own subscribers hear nothing", async () => {
    const topic = unique("doc/d");
    const [away, listener] = [await listenTo(deployment, topic), await listenTo(deployment, topic)];
    await away.disconnect();
    const root = await deployment.connect(websocket, { user: unique("user"), topic: "*" });
    const holder = await arrive(deployment, topic, listener);
    await arrive(deployment, topic, listener);
    await untilPresent(deployment.clients, `${topic}/other`, []);
    for (const stream of [holder, root, await deployment.connect(websocket, away.identity)])
      assert.deepEqual(await stream.rest(), []);
  });

  test("the list is sorted and paged, and each page has the whole count", async () => {
    const topic = unique("doc/d");
    const users = ["Zoe", "amy", "bob", "bob2", "cy", "émile", "철수"];
    await Promise.all([...users].reverse().map((user) => deployment.connect(websocket, { user, topic })));
    await untilPresent(deployment.clients, topic, users);
    for (const [query, from, to] of [
      [{ limit: 3 }, 0, 3],
      [{ limit: 3, after: "bob" }, 3, 6],
      [{ limit: 3, after: "émile" }, 6, 7],
      [{ limit: 4, after: "bob" }, 3, 7],
      [{ limit: 1, after: "b" }, 2, 3],
      [{ limit: 1000 }, 0, 7],
      [{ after: "철수" }, 7, 7],
    ]) {
      const expected = { count: 7, users: users.slice(from, to), ...(to < 7 && { more: true }) };
      assert.deepEqual(await presenceAt(deployment, topic, query), expected, JSON.stringify(query));
    }
  });

  test("it is kept at and below each --presence, which replaces the default", async () => {
    const user = unique("user");
    await deployment.connect(websocket, { user, topic: "team/red" });
    await untilPresent(deployment.clients, "team/red", [user]);
    await untilPresent(deployment.clients, "team/red/goalkeepers", []);
    for (const topic of ["team", "team/blue", "docs", "chat", "chat/room", "*"])
      assert.equal(assertError(await tryPresence(deployment, topic), 400, /--presence/).code, "invalid_topic");
  });

  test("a bad topic or limit is a 400 that names it", async () => {
    for (const topic of [undefined, "doc//a"]) assertError(await tryPresence(deployment, topic), 400, /topic/);
    for (const limit of [0, 1001, -1, "all"])
      assertError(await tryPresence(deployment, "doc", { limit }), 400, /limit/);
  });

  test("no one can publish a change of presence", async () => {
    const forged = { topic: "$presence/doc/a", type: "presence", data: online("nobody") };
    for (const volatile of [true, false])
      assertError(await deployment.tryPublish({ ...forged, volatile }), 400, /topic/);
  });
});
