import assert from "node:assert/strict";
import { assertError, expectStatus } from "../support/http.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { pluck, range, unique } from "../support/values.js";

overSetups("a chat post's client_id", [], (deployment) => {
  const fields = { client_id: 'a "first" one' };

  test("the post carries it in its answer, the history and the socket", async () => {
    const room = unique("room");
    const member = await deployment.join(room, { after: "start" });
    const post = await deployment.post(room, "alice", "hello", fields);
    assert.equal(post.client_id, fields.client_id);
    assert.deepEqual([await deployment.history(room), await member.next()], [[post], { message: post }]);
    assert.equal("client_id" in (await deployment.post(room, "alice", "plain")), false);
  });

  test("repeats that race post once, whatever their idempotency keys", async () => {
    const room = unique("room");
    const posts = await Promise.all(range(8).map((i) => deployment.post(room, "alice", "hello", { ...fields, idempotency_key: `${i}` })));
    assert.deepEqual(posts, range(8).map(() => posts[0]));
    assert.deepEqual(await deployment.history(room), [posts[0]]);
  });

  test("it is its author's own, in one room, and is no idempotency key", async () => {
    const [room, other] = [unique("room"), unique("room")];
    await deployment.post(room, "alice", "1", fields);
    await deployment.post(room, "bob", "2", fields);
    await deployment.post(room, "alice", "3", { idempotency_key: fields.client_id });
    await deployment.post(other, "alice", "4", fields);
    assert.deepEqual(pluck([...(await deployment.history(room)), ...(await deployment.history(other))], "content"), ["1", "2", "3", "4"]);
  });

  test("a repeat does not bring back a deleted post or room", async () => {
    const room = unique("room");
    const { message_id: id } = await deployment.post(room, "alice", "regretted", fields);
    expectStatus(await deployment.request("DELETE", `/chat/${room}/messages/${id}`), 200);
    const { deleted, message_id, content, client_id } = await deployment.post(room, "alice", "regretted", fields);
    assert.deepEqual([deleted, message_id, content, client_id], [true, id, "", fields.client_id]);
    expectStatus(await deployment.request("DELETE", `/chat/${room}`), 200);
    await deployment.post(room, "alice", "regretted", fields);
    assert.deepEqual(await deployment.history(room), []);
  });

  test("it must be a name", async () => {
    for (const client_id of ["", 7, "x".repeat(257)])
      assertError(await deployment.tryPost("room", "alice", { content: "hello", client_id }), 400, /client_id/);
  });
});
