import assert from "node:assert/strict";
import { untilState } from "../support/fates.js";
import { allTransports } from "../support/grpc_stream.js";
import { assertError } from "../support/http.js";
import { outline } from "../support/outline.js";
import { revokedClose, revokedEnding, untilRevoked, verdictOn } from "../support/revocations.js";
import { test } from "../support/scope.js";
import { overKeyedSetups } from "../support/setups.js";
import { signedIn } from "../support/tokens.js";
import { websocket } from "../support/transports.js";
import { unique } from "../support/values.js";

overKeyedSetups("erasing a user", [], (deployment, backend) => {
  const mailOf = async (query) => outline(await (await backend.connect(websocket, query)).rest());

  test("their streams and chat sockets end at every gateway, and leave nothing behind", async () => {
    const user = unique("김/철수 ?");
    const query = signedIn(user, { topics: ["chat"] });
    const { clients } = deployment;
    const streams = await Promise.all(
      clients.flatMap((client) =>
        allTransports.map((each) => client.connect(each, { ...query, device: unique("device") })),
      ),
    );
    const members = await Promise.all(clients.map((client) => client.join("room", query)));
    await backend.publish({ user, data: "unacknowledged" });
    for (const stream of streams) await stream.next();
    assert.deepEqual(await backend.erase(user), { deleted: true });
    for (const stream of streams) assert.deepEqual(await stream.take(2), revokedEnding);
    for (const member of members) assert.deepEqual(await member.next(), revokedClose);
    assert.deepEqual(await backend.devices(user), { waiting: 0, devices: [] });
    assert.deepEqual((await backend.fates({ user })).messages, []);
  });

  test("their devices, mail, subscriptions, grants and fates go", async () => {
    const [user, own, granted] = ["user", "own", "granted"].map(unique);
    await backend.grants("PUT", user, granted);
    const stream = await backend.connect(websocket, { user, topic: own });
    const acked = await backend.publish({ user, data: "acked" });
    await stream.ack((await stream.next()).seq);
    await untilState(backend, acked, user, "acked");
    await stream.disconnect();
    const ids = await backend.publish([
      { user, data: "replaced", dedup: "k" },
      { user, data: "pending", dedup: "k" },
      { user, device: "unknown", data: "waiting" },
    ]);
    const publishToTopics = () => backend.publish([own, granted].map((topic) => ({ topic, data: topic })));
    await publishToTopics();

    await backend.erase(user);
    await publishToTopics();
    assert.deepEqual(await backend.devices(user), { waiting: 0, devices: [] });
    assert.deepEqual(await backend.grants("GET", user), []);
    assert.deepEqual((await backend.fates({ user })).messages, []);
    for (const id of [acked, ...ids]) assertError(await backend.tryFate(id, { user }), 404);
    assert.deepEqual(await mailOf({ user, device: "unknown" }), []);
    assert.deepEqual(await mailOf({ user, seq: 1 }), ["reset"]);
  });

  test("what they shared with others stays: a message's other copies, a topic's messages and chat posts", async () => {
    const [user, other, topic, room] = ["user", "user", "topic", "room"].map(unique);
    for (const each of [user, other]) await backend.register({ user: each, topic });
    const [id] = await backend.publish([
      { users: [user, other], data: "both" },
      { topic, data: "all" },
    ]);
    const post = await backend.post(room, user, "hello");
    await backend.erase(user);
    assert.equal((await backend.fate(id, { user: other })).state, "queued");
    assert.deepEqual(await mailOf({ user: other }), ["both", "all"]);
    assert.deepEqual(await backend.history(room), [post]);
  });

  test("it neither revokes nor lifts a revocation, and the name can be used again", async () => {
    const user = unique("user");
    const [stolen, good] = ["stolen", "good"].map((jti) => signedIn(user, { jti }));
    await backend.register({ user });
    await backend.revoke(user, { jti: "stolen" });
    await untilRevoked(deployment.clients, stolen);
    await backend.erase(user);
    for (const client of deployment.clients) assert.equal(await verdictOn(client, stolen), "401 token_revoked");
    await backend.publish({ user, data: "welcome back" });
    assert.deepEqual(outline(await (await deployment.connect(websocket, good)).rest(backend)), ["welcome back"]);
  });

  test("a publish that is retried afterwards does not bring the mail back", async () => {
    const user = unique("user");
    const message = { user, data: "private", idempotency_key: "k" };
    const id = await backend.publish(message);
    await backend.erase(user);
    assert.equal(await backend.publish(message), id);
    assert.deepEqual(await mailOf({ user }), []);
  });

  test("an unknown user is erased all the same", async () => {
    assert.deepEqual(await backend.erase(unique("user")), { deleted: true });
  });
});
