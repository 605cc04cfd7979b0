import assert from "node:assert/strict";
import { before } from "node:test";
import { assertFailsInOneLine } from "../support/failure.js";
import { runGateway } from "../support/gateway.js";
import { assertError } from "../support/http.js";
import { openRaw, requestHead } from "../support/raw.js";
import { suite, test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer, keyFlags } from "../support/tokens.js";
import { websocket } from "../support/transports.js";
import { unique } from "../support/values.js";
import { refusalOf } from "../support/websocket.js";

const allowed = "https://app.example.com";
const foreign = [
  "https://other.example",
  "http://app.example.com",
  `${allowed}:8443`,
  `${allowed}.other.example`,
  "http://localhost.other.example",
  "http://127.0.0.1.other.example",
  "http://127.0.0.1-other.example",
  "null",
];

async function assertAdmitted(client, origin) {
  const answer = await client.with({ Origin: origin }).tryPublish({ user: "nobody", data: 1 });
  assert.equal(answer.status, 202, `${origin}: ${answer.text}`);
  assert.equal(answer.headers["access-control-allow-origin"], origin);
  assert.match(answer.headers.vary, /Origin/i);
}

/** No route or handshake is open to a page that sends these headers, and its publish has no effect. */
async function assertShutOut(client, headers, cause) {
  const page = client.with(headers);
  const user = unique("user");
  const answer = await page.tryPublish({ user, data: 1 });
  assertError(answer, 403, cause);
  assert.equal(answer.headers["access-control-allow-origin"], undefined);
  assertError(await page.get("/ramen/receive", { user }), 403, cause);
  for (const socket of [() => page.connect(websocket, { user }), () => page.join("room")]) {
    assertError(await refusalOf(socket()), 403, cause);
  }
  assert.deepEqual(await client.devices(user), { waiting: 0, devices: [] });
}

suite("browsers, in open mode", () => {
  let client;
  before(async () => ({ client } = await serve(["--allow-origin", allowed, "--allow-host", "push.example.com"])));

  test("its own, loopback and allowed origins are admitted", async () => {
    for (const origin of [
      client.url(),
      "http://localhost:3000",
      "http://127.0.0.1:5173",
      "http://[::1]:3000",
      allowed,
    ]) {
      await assertAdmitted(client, origin);
    }
  });

  test("any other origin gets 403", async () => {
    for (const Origin of foreign) await assertShutOut(client, { Origin }, /origin/i);
  });

  test("a cross-site request with no Origin, as from an img tag, gets 403", async () => {
    await assertShutOut(
      client,
      { "Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors" },
      /Sec-Fetch-Site|cross-site/i,
    );
    for (const site of ["same-origin", "none"])
      assert.equal((await client.with({ "Sec-Fetch-Site": site }).get("/metrics")).status, 200);
    await assertAdmitted(client.with({ "Sec-Fetch-Site": "cross-site" }), allowed);
  });

  test("a DNS name that was not allowed gets 403, though it is the page's own origin", async () => {
    for (const Host of ["rebound.example:8080", "localhost.rebound.example", "127.0.0.1.rebound.example"]) {
      await assertShutOut(client, { Host }, /host/i);
      await assertShutOut(client, { Host, Origin: `http://${Host}` }, /host|origin/i);
    }
  });

  test("Host may be loopback, an address, a single label, or an allowed name", async () => {
    for (const Host of [
      "localhost:8080",
      "[::1]:8080",
      "192.0.2.7",
      "gateway:8080",
      "PUSH.example.com:443",
      "app.example.com",
    ]) {
      assert.equal((await client.with({ Host }).get("/metrics")).status, 200, Host);
    }
  });
});

suite("browsers, with keys", () => {
  let client;
  let backend;
  before(async () => {
    ({ client } = await serve([...keyFlags, "--allow-origin", "HTTPS://App.Example.com:443/"]));
    backend = client.with(bearer(apiKey));
  });

  test("its own origin, by any name, and allowed ones are admitted", async () => {
    await assertAdmitted(backend, allowed);
    await assertAdmitted(backend, client.url());
    await assertAdmitted(backend.with({ Host: "push.example.com" }), "https://push.example.com");
  });

  test("any other origin gets 403, loopback too, whatever its credential", async () => {
    for (const Origin of [...foreign, "http://localhost:3000"]) await assertShutOut(backend, { Origin }, /origin/i);
  });

  test("a preflight needs no credential, from an admitted origin only", async () => {
    const asking = {
      "Access-Control-Request-Method": "PUT",
      "Access-Control-Request-Headers": "authorization,content-type,last-event-id",
    };
    const preflight = (Origin) => client.with({ Origin, ...asking }).request("OPTIONS", "/ramen/subscriptions");
    const { status, headers } = await preflight(allowed);
    assert.ok(status === 200 || status === 204, String(status));
    assert.equal(headers["access-control-allow-origin"], allowed);
    assert.match(headers["access-control-allow-methods"], /PUT/);
    for (const name of [/authorization/i, /content-type/i, /last-event-id/i])
      assert.match(headers["access-control-allow-headers"], name);
    assertError(await preflight(foreign[0]), 403);
  });

  test("errors and event streams carry the CORS headers too", async () => {
    const heads = [
      [401, requestHead("GET", "/ramen/receive", { Origin: allowed })],
      [404, requestHead("GET", "/nowhere", { Origin: allowed, ...bearer(apiKey) })],
      [400, requestHead("POST", "/ramen/publish", { Origin: allowed, ...bearer(apiKey) })],
      [413, requestHead("POST", "/ramen/publish", { Origin: allowed, ...bearer(apiKey), "Content-Length": 1e8 })],
      [200, requestHead("GET", "/ramen/receive?user=alice", { Origin: allowed, ...bearer(apiKey) })],
    ];
    for (const [expected, head] of heads) {
      const { status, headers } = await (await openRaw(client.url(), head)).head();
      assert.deepEqual([status, headers["access-control-allow-origin"]], [expected, allowed]);
    }
  });
});

test("the origin of each kind of packaged app can be named, and admits no other", async () => {
  const origins = [
    ...["capacitor://localhost", "ionic://localhost", "tauri://localhost", "http://tauri.localhost", "app://.", "file://"],
    ...["chrome-extension://abcdefghijklmnopabcdefghijklmnop", "ms-appx-web://example.app", "null"],
  ];
  for (const named of [origins.filter((_, i) => i % 2), origins.filter((_, i) => i % 2 === 0)]) {
    const { client } = await serve([...keyFlags, ...named.flatMap((origin) => ["--allow-origin", origin])]);
    for (const origin of origins) {
      const { status, headers } = await client.with({ ...bearer(apiKey), Origin: origin }).get("/metrics");
      const expected = named.includes(origin) ? [200, origin] : [403, undefined];
      assert.deepEqual([status, headers["access-control-allow-origin"]], expected, origin);
    }
  }
});

test("--allow-origin * admits any", async () => {
  const { client } = await serve([...keyFlags, "--allow-origin", "*"]);
  const { status, headers } = await client.with({ ...bearer(apiKey), Origin: foreign[0] }).get("/metrics");
  assert.equal(status, 200);
  assert.ok(["*", foreign[0]].includes(headers["access-control-allow-origin"]));
});

test("open mode listens only on loopback, unless --insecure", async () => {
  const everywhere = ["--listen", "0.0.0.0:0"];
  assertFailsInOneLine(await runGateway(["check-config", ...everywhere]), 2, /--insecure/);
  assertFailsInOneLine(await runGateway(everywhere), 2, /--insecure/);
  for (const flags of [["--insecure"], keyFlags])
    assert.equal((await runGateway(["check-config", ...everywhere, ...flags])).code, 0);
});
