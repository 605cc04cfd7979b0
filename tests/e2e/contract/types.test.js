import assert from "node:assert/strict";
import { publishAged } from "../support/expiry.js";
import { assertError } from "../support/http.js";
import { outline } from "../support/outline.js";
import { acceptedId, assertRefused, calls, holderOf, ways } from "../support/publishers.js";
import { mailOf, retainedData } from "../support/retained.js";
import { test } from "../support/scope.js";
import { overKeyedSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { positionSchema, typeFlags } from "../support/types.js";
import { unique } from "../support/values.js";

const flags = typeFlags(
  {
    offer: { priority: "high", ttl: "2h" },
    hint: { priority: "low", ttl: 90 },
    eta: { dedup: true },
    arrival: { dedup: "eta" },
    price: { retain: true, dedup: true },
    position: { schema: "schemas/position.json" },
    route: { schema: "schemas/route.json" },
  },
  {
    "schemas/position.json": positionSchema,
    "schemas/route.json": { type: "object", properties: { stops: { type: "array", items: { $ref: "position.json" } } } },
  },
);

const seoul = { lat: 37.5, lon: 127 };

overKeyedSetups("types", flags, (deployment, backend) => {
  /** The priority and the seconds of TTL that a topic's message was given. */
  async function termsOf(outcome, topic) {
    const { priority, published_at, expires_at } = await backend.fate(acceptedId(outcome), { topic });
    return [priority, Math.round((Date.parse(expires_at) - Date.parse(published_at)) / 1000)];
  }

  for (const way of calls) {
    test(`${way.name}: a type gives its priority and TTL, unless the message has its own`, async () => {
      const topic = unique("topic");
      for (const [fields, terms] of [
        [{ type: "offer" }, ["high", 7200]],
        [{ type: "hint" }, ["low", 90]],
        [{ type: "offer", priority: "medium" }, ["medium", 7200]],
        [{ type: "offer", ttl: 300 }, ["high", 300]],
        [{ type: "Offer" }, ["medium", 300]],
        [{}, ["medium", 300]],
      ])
        assert.deepEqual(await termsOf(await way.open(backend)({ topic, data: 1, ...fields }), topic), terms);
    });

    test(`${way.name}: a type may retain, which a message can turn off`, async () => {
      const topic = unique("topic");
      const publish = way.open(backend);
      for (const data of ["old", "latest"]) acceptedId(await publish({ topic, type: "price", data }));
      acceptedId(await publish({ topic, type: "price", retain: false, dedup: "other", data: "passing" }));
      assert.deepEqual(await retainedData(backend, topic), ["latest"]);
    });
  }

  test("a type's dedup is its name or a key, which false or another key overrides and null does not", async () => {
    const user = unique("user");
    await backend.publish([
      { user, type: "eta", data: "replaced" },
      { user, type: "eta", dedup: false, data: "no key" },
      { user, type: "eta", dedup: "own", data: "own key" },
      { user, type: "eta", dedup: null, data: "replaced too" },
      { user, type: "arrival", data: "arrived" },
    ]);
    assert.deepEqual(await mailOf(backend, { user }), ["no key", "own key", "arrived"]);
  });

  test("a type's retain is ignored for users and for volatile messages", async () => {
    const [user, topic] = [unique("user"), unique("topic")];
    const stream = await backend.connect(websocket, { user, topic });
    for (const fields of [{ user }, { topic, volatile: true }]) {
      const id = await backend.publish({ ...fields, type: "price", data: 1 });
      assert.equal((await stream.next()).id, id);
    }
    assert.deepEqual(await retainedData(backend, topic), []);
  });

  test("fallback_after is held to the type's TTL", async () => {
    const message = { user: unique("user"), fallback_after: "10m", data: 1 };
    await backend.publish({ ...message, type: "offer" });
    assertError(await backend.tryPublish({ ...message, type: "hint", fallback_after: 100 }), 400, /fallback_after/);
  });

  for (const way of ways) {
    test(`${way.name}: for a client, a type's high priority and long TTL are lowered`, async () => {
      const topic = unique("topic");
      const publish = await way.open(holderOf(deployment, unique("user"), { publish: [topic] }));
      assert.deepEqual(await termsOf(await publish({ topic, type: "offer", data: 1 }), topic), ["medium", 1800]);
      assert.deepEqual(await termsOf(await publish({ topic, type: "hint", data: 1 }), topic), ["low", 90]);
    });
  }

  for (const [who, way] of [...calls.map((each) => ["backend", each]), ...ways.map((each) => ["client", each])]) {
    test(`${way.name}: a ${who}'s data that does not fit the schema is refused, and the place is named`, async () => {
      const topic = unique("topic");
      const stream = await backend.connect(websocket, { user: unique("user"), topic });
      const client = who === "backend" ? backend : holderOf(deployment, unique("user"), { publish: [topic] });
      const publish = await way.open(client);
      for (const [fields, place] of [
        [{ data: { ...seoul, lat: "north" } }, /data\/lat/],
        [{ data: { ...seoul, lat: 91 }, volatile: true }, /data\/lat/],
        [{ data: { lat: 1 }, retain: true }, /lon/],
        [{ data: { ...seoul, height: 3 } }, /height/],
        [{ data: null }, /data/],
        [{ data_base64: btoa(JSON.stringify(seoul)) }, /data/],
        [{ type: "route", data: { stops: [seoul, { ...seoul, lon: [] }] } }, /data\/stops\/1\/lon/],
      ])
        assertRefused(await publish({ topic, type: "position", ...fields }), "invalid_data", place);
      acceptedId(await publish({ topic, type: "position", data: seoul }));
      acceptedId(await publish({ topic, type: "unlisted", data: "anything" }));
      assert.deepEqual(outline(await stream.rest()), [seoul, "anything"]);
    });
  }

  test("one message that does not fit publishes nothing of its array, and uses up no key", async () => {
    const [user, topic] = [unique("user"), unique("topic")];
    const stream = await backend.connect(websocket, { user, topic });
    const good = { user, type: "position", idempotency_key: "k", data: seoul };
    const answer = await backend.tryPublish([
      { ...good, data: { lat: 0, lon: 0 } },
      { topic, type: "price", data: 1 },
      { topic, volatile: true, data: 2 },
      { user, type: "position", data: {} },
    ]);
    assert.equal(assertError(answer, 400).code, "invalid_data");
    await backend.publish(good);
    assert.deepEqual(outline(await stream.rest()), [seoul]);
    assert.deepEqual(await retainedData(backend, topic), []);
  });

  test("data that is checked is not re-encoded, and a repeated key cannot hide a value from the check", async () => {
    const user = unique("user");
    const stream = await backend.connect(websocket, { user });
    const bodyWith = (data) => `{"user":"${user}","type":"position","data":${data}}`;
    for (const data of ['{"lat":1,"lon":1,"lat":"x"}', '{"lat":"x","lon":1,"lat":1}', '{"l\\u0061t":"x","lon":1}'])
      assert.equal(assertError(await backend.tryPublish(bodyWith(data)), 400).code, "invalid_data", data);
    const data = '{"lon":123456789012345678901234567890,"lat":37.50}';
    await backend.publish(bodyWith(data));
    const { text } = await stream.next();
    assert.ok(text.includes(`"data":${data}`), text);
  });

  test("a message that another region forwards is not checked", async () => {
    const user = unique("user");
    await publishAged(backend, { user, type: "position", data: "unchecked" }, 300_000);
    assert.deepEqual(await mailOf(backend, { user }), ["unchecked"]);
  });
});
