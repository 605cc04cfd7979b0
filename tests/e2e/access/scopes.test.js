import assert from "node:assert/strict";
import { before } from "node:test";
import { makeFile } from "../support/files.js";
import { hasGrpc } from "../support/gateway.js";
import { invoke, ramen } from "../support/grpc.js";
import { allTransports } from "../support/grpc_stream.js";
import { assertError, expectStatus } from "../support/http.js";
import { suite, test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { bearer, jwtSecret, makeToken } from "../support/tokens.js";
import { unknownId } from "../support/values.js";
import { refusalOf } from "../support/websocket.js";

const routes = {
  publish: ["POST /ramen/publish", "POST /ramen/forward", `DELETE /ramen/messages/${unknownId}?user=alice`],
  users: [
    "POST /ramen/ack?seq=0&user=alice",
    "GET /ramen/subscriptions?user=alice",
    "PUT /ramen/subscriptions?user=alice&topic=a",
    "POST /chat/room/message?user=alice",
    "GET /chat/room/messages",
    "DELETE /ramen/users/alice/devices/0000000000000000",
    "PUT /ramen/users/bob/topics?topic=a",
    "DELETE /ramen/users/bob/topics?topic=a",
    "POST /ramen/users/bob/revoke",
    "DELETE /ramen/users/bob",
    "DELETE /ramen/device?user=bob",
  ],
  inspect: [
    "GET /ramen/users/alice/devices",
    "GET /ramen/users/alice/devices/0000000000000000/messages",
    `GET /ramen/messages/${unknownId}?user=alice`,
    "GET /ramen/messages?user=alice",
    "GET /ramen/messages?topic=a",
    `GET /ramen/messages/${unknownId}/recipients`,
    "GET /ramen/topics",
  ],
  metrics: ["GET /metrics", "GET /ramen/gateways"],
};
const keys = [["publish"], ["users"], ["inspect"], ["metrics"], ["inspect", "metrics"], []];
const keyFor = (scopes) => `a-key-for-the-scopes-${scopes.join("-")}`;

suite("scopes", () => {
  let client;
  before(async () => {
    const file = makeFile("keys", keys.map((scopes) => [keyFor(scopes), ...scopes].join(" ")).join("\n"));
    ({ client } = await serve(["--api-key-file", file, "--jwt-secret", jwtSecret], { grpc: hasGrpc }));
  });

  test("the routes about users and messages are closed to a token, also for its own user", async () => {
    const requests = [...Object.values(routes).flat(), "GET /ramen/users/bob/topics"];
    for (const request of requests.filter((each) => /\/ramen\/(users|messages.*user=)/.test(each))) {
      const holder = client.with(bearer(makeToken({ sub: /alice|bob/.exec(request)[0], topics: ["*"] })));
      assertError(await holder.request(...request.split(" ")), 403);
      assertError(await client.request(...request.split(" ")), 401);
    }
  });

  test("a token reaches none of the routes about the gateways", async () => {
    const holder = client.with(bearer(makeToken({ sub: "alice", topics: ["*"] })));
    for (const path of ["gateways", "topics", "key", `messages/${unknownId}/recipients`])
      assert.equal(assertError(await holder.get(`/ramen/${path}`), 403).code, "api_key_required");
  });

  for (const scopes of keys) {
    const may = (scope) => scopes.length === 0 || scopes.includes(scope);

    test(`a key with [${scopes}] reaches just its routes and streams`, async () => {
      const backend = client.with(bearer(keyFor(scopes)));
      for (const [scope, requests] of Object.entries(routes)) {
        for (const request of requests) {
          const answer = await backend.request(...request.split(" "));
          if (may(scope)) assert.ok(![401, 403].includes(answer.status), request);
          else assert.equal(assertError(answer, 403, new RegExp(scope)).code, "scope_required");
        }
      }
      assert.deepEqual((await backend.get("/ramen/key")).json, { scopes: Object.keys(routes).filter(may) });
      const grants = await backend.tryGrants("GET", "bob");
      if (may("users") || may("inspect")) expectStatus(grants, 200);
      else assert.equal(assertError(grants, 403, /users|inspect/).code, "scope_required");
      const openers = allTransports.map((each) => () => backend.connect(each, { user: "alice" }));
      for (const open of [...openers, () => backend.join("room")]) {
        if (may("users")) await open();
        else assertError(await refusalOf(open()), 403, /users/);
      }
      if (!hasGrpc) return;
      const { code } = await invoke(backend, ramen.Publish, { messages: [] }).status();
      assert.equal(code === "PERMISSION_DENIED", !may("publish"), code);
    });
  }
});
