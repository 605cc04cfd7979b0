import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { untilState } from "../support/fates.js";
import { assertError, expectStatus } from "../support/http.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { range, unique, unknownId } from "../support/values.js";

overSetups("finding a message by its id alone", [], (deployment) => {
  const tryFind = (id, client = deployment) => client.get(`/ramen/messages/${id}/recipients`);
  const find = async (id, client) => expectStatus(await tryFind(id, client), 200);

  async function assertFound(id, expected) {
    for (const client of deployment.clients) assert.deepEqual(await find(id, client), { id, users: [], topics: [], ...expected });
  }

  test("a user's message is found while it waits, is sent, and after its ack", async () => {
    const user = unique("김 철수/");
    const id = await deployment.publish({ user, data: 1 });
    await assertFound(id, { users: [user] });
    const stream = await deployment.connect(websocket, { user });
    const { seq } = await stream.next();
    await assertFound(id, { users: [user] });
    await deployment.ack({ user }, seq);
    await untilState(deployment, id, user, "acked");
    await assertFound(id, { users: [user] });
  });

  test("one for a device that does not exist is found after it has expired", async () => {
    const user = unique("user");
    const id = await deployment.publish({ user, device: "phnoe", ttl: 1, data: 1 });
    await untilState(deployment, id, user, "expired");
    await assertFound(id, { users: [user] });
  });

  test("a topic's message and a chat post are found, in either letter case", async () => {
    const [topic, room] = [`${unique("topic")}/a`, unique("room")];
    const id = await deployment.publish({ topic, data: 1 });
    await assertFound(id, { topics: [topic] });
    assert.deepEqual((await find(id.toUpperCase())).topics, [topic]);
    await assertFound((await deployment.post(room, "alice", "hello")).message_id, { topics: [`chat/${room}`] });
  });

  test("it names up to 100 users", async () => {
    const users = range(150).map(() => unique("user"));
    const few = users.slice(0, 100).sort();
    await assertFound(await deployment.publish({ users: few, data: 1 }), { users: few });
    const many = await find(await deployment.publish({ users, data: 1 }));
    assert.deepEqual([new Set(many.users).size, many.more], [100, true]);
    assert.ok(many.users.every((user) => users.includes(user)));
  });

  test("all of a burst to many users are found, also by searches at once", async () => {
    const users = range(100).map(() => randomUUID()).sort();
    const ids = await deployment.publish(range(40).map((data) => ({ users, data })));
    const found = await Promise.all(ids.map((id) => find(id)));
    assert.deepEqual(found, ids.map((id) => ({ id, users, topics: [] })));
  });

  test("a user who was erased is not named", async () => {
    const users = [unique("erased"), unique("kept")];
    const id = await deployment.publish({ users, data: 1 });
    await deployment.erase(users[0]);
    await assertFound(id, { users: [users[1]] });
    await deployment.erase(users[1]);
    assertError(await tryFind(id), 404, /user= or topic=/);
  });

  test("an unknown id and a volatile message are a 404", async () => {
    for (const id of [unknownId, "7", await deployment.publish({ topic: unique("topic"), volatile: true, data: 1 })])
      assert.equal(assertError(await tryFind(id), 404).code, "unknown_message");
  });
});
