import assert from "node:assert/strict";
import { assertError } from "../support/http.js";
import { holderOf } from "../support/publishers.js";
import { retain, retainedData } from "../support/retained.js";
import { test } from "../support/scope.js";
import { overKeyedSetups } from "../support/setups.js";
import { KiB, pluck, range, unique } from "../support/values.js";

overKeyedSetups("GET /ramen/messages?topic=", [], (deployment, backend) => {
  /** The ids on each page, to the last. */
  async function pagesOf(topic, limit) {
    const pages = [];
    for (let more = true; more; ) {
      const page = await backend.retained(topic, { limit, after: pages.at(-1)?.at(-1) });
      assert.equal(page.gap, undefined);
      pages.push(pluck(page.messages, "id"));
      more = page.more;
    }
    return pages;
  }

  test("it lists what is retained at and below, oldest first whatever the priority, as a device gets it", async () => {
    const topic = unique("topic");
    const ids = await backend.publish([
      { topic: `${topic}/b`, retain: true, priority: "low", type: "price", dedup: "key", data: { won: 900 } },
      { topic, retain: true, priority: "high", data_base64: "AP8=" },
      { topic, data: "not retained" },
      { topic: `${topic}x`, retain: true, data: "elsewhere" },
    ]);
    const own = await holderOf(deployment, "alice", { publish: [topic] }).publish({ topic, retain: true, data: null });
    assert.deepEqual(await backend.retained(topic), {
      messages: [
        { id: ids[0], type: "price", topic: `${topic}/b`, data: { won: 900 } },
        { id: ids[1], topic, data_base64: "AP8=" },
        { id: own, topic, from: "alice", data: null },
      ],
    });
    for (const empty of [`${topic}/b/c`, "*"]) assert.deepEqual(await backend.retained(empty), { messages: [] });
  });

  test("data is not re-encoded", async () => {
    const topic = unique("topic");
    const data = '{"z":12.50,"a":123456789012345678901234567890}';
    await backend.publish(`{"topic":"${topic}","retain":true,"data":${data}}`);
    const { text } = await backend.tryRetained(topic);
    assert.ok(text.includes(`"data":${data}`), text);
  });

  test("limit and after page through it, and only a page that is not the last says more", async () => {
    const topic = unique("topic");
    const ids = await backend.publish(range(6).map((data) => ({ topic: `${topic}/${data % 2}`, retain: true, data })));
    assert.deepEqual(await pagesOf(topic, 4), [ids.slice(0, 4), ids.slice(4)]);
    assert.deepEqual(await pagesOf(topic, 3), [ids.slice(0, 3), ids.slice(3)]);
    assert.deepEqual(await backend.retained(topic, { after: ids[5] }), { messages: [] });
  });

  test("a page ends at 1,000 messages", async () => {
    const topic = unique("topic");
    const ids = [await retain(backend, topic, range(1000)), await retain(backend, topic, ["last"])];
    assert.deepEqual(await pagesOf(topic), ids);
  });

  test("a page ends past 1 MiB", async () => {
    const topic = unique("topic");
    const ids = await retain(backend, topic, range(7).map(() => "x".repeat(250 * KiB)));
    assert.deepEqual(await pagesOf(topic), [ids.slice(0, 5), ids.slice(5)]);
  });

  test("a bad parameter is a 400 that names it", async () => {
    for (const [name, values] of Object.entries({ limit: [0, 1001, "many"], after: ["yesterday"], topic: ["a//b"] })) {
      for (const value of values) {
        const answer = await backend.tryRetained("news", { [name]: value });
        assert.equal(assertError(answer, 400, new RegExp(name)).code, `invalid_${name}`);
      }
    }
  });

  test("a token may read what its topics or its user's grants cover, and nothing wider", async () => {
    const [user, root] = [unique("user"), unique("topic")];
    for (const data of ["claimed", "granted", "written"]) await retain(backend, `${root}/${data}/a`, [data]);
    const holder = holderOf(deployment, user, { topics: [`${root}/claimed`], publish: [`${root}/written`] });
    const assertForbidden = async (topic) =>
      assert.equal(assertError(await holder.tryRetained(topic), 403).code, "topic_forbidden");

    await backend.grants("PUT", user, `${root}/granted`);
    assert.deepEqual(await retainedData(holder, `${root}/claimed`), ["claimed"]);
    assert.deepEqual(await retainedData(holder, `${root}/granted/a`), ["granted"]);
    for (const topic of [root, `${root}/written`, `${root}/claimedx`, "*"]) await assertForbidden(topic);
    await backend.grants("DELETE", user, `${root}/granted`);
    await assertForbidden(`${root}/granted`);
    assertError(await deployment.tryRetained(`${root}/claimed`), 401);
  });

  test("a token cannot read a user's messages by naming its topic too", async () => {
    const holder = holderOf(deployment, "alice", { topics: ["news"] });
    assertError(await holder.get("/ramen/messages", { user: "alice" }), 403);
    const { status } = await holder.tryRetained("news", { user: "alice" });
    assert.ok([400, 403].includes(status), `the answer was ${status}`);
  });

  test("many of a token's reads at once are each given their own answer", async () => {
    const topic = unique("topic");
    await backend.publish(range(100).map((data) => ({ topic: `${topic}/${data}`, retain: true, data })));
    const holder = holderOf(deployment, unique("user"), { topics: [topic] });
    const pages = await Promise.all(range(100).map((index) => retainedData(holder, `${topic}/${index}`)));
    assert.deepEqual(pages.flat(), range(100));
  });
});
