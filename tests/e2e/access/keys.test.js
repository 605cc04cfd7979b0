import assert from "node:assert/strict";
import { before } from "node:test";
import { assertError } from "../support/http.js";
import { suite, test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer, jwtSecret, keyFlags, makeToken } from "../support/tokens.js";
import { transports } from "../support/transports.js";
import { unique } from "../support/values.js";
import { refusalOf } from "../support/websocket.js";

const backendRoutes = [
  ["POST", "/ramen/forward"],
  ["GET", "/metrics"],
  ["GET", "/ramen/users/alice/devices"],
  ["GET", "/ramen/users/alice/devices/0000000000000000/messages"],
  ["DELETE", "/ramen/users/alice/devices/0000000000000000"],
];
const clientRoutes = [
  ["POST", "/ramen/publish"],
  ["GET", "/ramen/messages?topic=a"],
  ["GET", "/ramen/ack?seq=0"],
  ["POST", "/ramen/ack?seq=0"],
  ["GET", "/ramen/subscriptions"],
  ["PUT", "/ramen/subscriptions?topic=a"],
  ["DELETE", "/ramen/subscriptions?topic=a"],
  ["POST", "/chat/room/message"],
  ["GET", "/chat/room/messages"],
];

suite("with keys", () => {
  let client;
  before(async () => ({ client } = await serve([...keyFlags, "--api-key", "the-next-key-0123456789"])));

  test("every route and transport needs a valid credential", async () => {
    const credentials = [
      {},
      bearer("wrong"),
      bearer(apiKey.slice(0, -1)),
      bearer(`${apiKey}x`),
      bearer(jwtSecret),
      { "X-API-Key": "" },
    ];
    for (const headers of credentials) {
      const stranger = client.with({ "x-username": "alice", ...headers });
      for (const [method, path] of [...backendRoutes, ...clientRoutes])
        assertError(await stranger.request(method, path), 401);
      for (const transport of transports) assertError(await refusalOf(stranger.connect(transport, {})), 401);
      assertError(await refusalOf(stranger.join("room")), 401);
    }
  });

  test("a 401 says what was missing or wrong, and how to authenticate", async () => {
    const missing = await client.get("/metrics");
    assertError(missing, 401, /Authorization/);
    assert.match(missing.headers["www-authenticate"], /^Bearer/);
    assertError(await client.with({ "X-API-Key": "wrong" }).get("/metrics"), 401, /API key/i);
  });

  test("the health checks, the OpenAPI file and the front page are public", async () => {
    for (const path of ["/healthz", "/readyz", "/openapi.json", "/"])
      assert.equal((await client.get(path)).status, 200, path);
  });

  test("each key works, in either header", async () => {
    for (const key of [apiKey, "the-next-key-0123456789"]) {
      for (const headers of [bearer(key), { authorization: `bearer ${key}` }, { "X-API-Key": key }]) {
        assert.equal((await client.with(headers).tryPublish({ user: "nobody", data: 1 })).status, 202);
      }
    }
  });

  test("a client's token does not reach the backends' routes, even for its own user", async () => {
    const alice = client.with(bearer(makeToken({ sub: "alice", topics: ["*"] })));
    for (const [method, path] of backendRoutes) assertError(await alice.request(method, path), 403, /API key/i);
  });

  for (const transport of transports) {
    test(`${transport.name}: a backend receives, subscribes and acknowledges as any user`, async () => {
      const backend = client.with({ "X-API-Key": apiKey });
      const [user, topic] = [unique("user"), unique("topic")];
      const stream = await backend.connect(transport, { user });
      await stream.subscribe(topic);
      const id = await backend.publish({ topic, data: 1 });
      assert.equal((await stream.next()).id, id);
      await stream.ack(1);
      assert.equal((await backend.device({ user })).pending, 0);
    });
  }
});

test("one kind of key is enough to end open mode, and the other kind is then refused", async () => {
  const keyOnly = await serve(["--api-key", apiKey]);
  assertError(
    await keyOnly.client.get("/ramen/subscriptions", { token: makeToken({ sub: "alice" }, { key: "" }) }),
    401,
  );
  const secretOnly = await serve(["--jwt-secret", jwtSecret]);
  assertError(await secretOnly.client.tryPublish({ user: "alice", data: 1 }), 401);
  assertError(await secretOnly.client.with({ "X-API-Key": "" }).tryPublish({ user: "alice", data: 1 }), 401);
});
