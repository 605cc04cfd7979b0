// These run the block in docs/operations.md, with only its addresses and paths changed.
import assert from "node:assert/strict";
import { makeCertificate } from "../support/certificates.js";
import { Client } from "../support/client.js";
import { curl, startCurl } from "../support/curl.js";
import { codeBlocks } from "../support/docs.js";
import { assertError } from "../support/http.js";
import { adapt, exhaustConnections, fewConnections, startNginx } from "../support/nginx.js";
import { openRaw } from "../support/raw.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer, keyFlags, makeToken } from "../support/tokens.js";
import { sse, transports } from "../support/transports.js";
import { until } from "../support/wait.js";

const [documented] = codeBlocks("operations.md", "nginx");

/** `listen` gives the change to the block's `listen` line, and `directives` what goes before the block. */
async function startDocumented(gateway, listen, { directives = () => "", events = "" } = {}) {
  const { cert, key } = await makeCertificate("push.example.com");
  const tls = `ssl_certificate ${cert}; ssl_certificate_key ${key};`;
  return startNginx((address) => {
    const block = adapt(
      documented,
      ["127.0.0.1:8080", new URL(gateway.url).host],
      listen(address),
      ["/etc/ssl/push/fullchain.pem", cert],
      ["/etc/ssl/push/privkey.pem", key],
      ["/var/log/nginx/", ""],
    );
    // The logs are those of a stock nginx.conf.
    return `
      error_log error.log;
      events { ${events} }
      http {
        access_log access.log;
        ${directives(address, tls)}
        ${block}
      }`;
  });
}

/** Without TLS, since Node's fetch cannot be given a certificate to trust. */
async function serveBehindNginx(flags, { directives = "", events } = {}) {
  const { gateway } = await serve([...keyFlags, "--trusted-proxy", "127.0.0.1", ...flags]);
  const plain = (address) => ["listen 443 ssl http2", `listen ${address}`];
  const nginx = await startDocumented(gateway, plain, { directives: () => directives, events });
  const url = `http://${nginx.address}`;
  const client = new Client(() => url);
  const alice = client.with({ ...bearer(makeToken({ sub: "alice", topics: ["chat"] })), Origin: url });
  return { gateway, nginx, alice, backend: client.with(bearer(apiKey)) };
}

for (const transport of transports) {
  test(`${transport.name}: a message passes unbuffered, and so do the ack, a close and bye`, async () => {
    const { gateway, alice, backend } = await serveBehindNginx(["--heartbeat", "10m"]);
    const stream = await alice.connect(transport, {});
    const id = await backend.publish({ user: "alice", data: "small" });
    assert.deepEqual(await stream.next(), { seq: 1, id, data: "small" });
    await stream.ack(1);
    stream.close();
    await until("the close to pass", async () => !(await backend.device({ user: "alice" })).online);

    const again = await alice.connect(transport, {});
    await gateway.stop();
    assert.deepEqual(await again.take(2), [{ event: "bye", reason: "shutdown", reconnect: true }, { event: "end" }]);
  });
}

test("heartbeats keep quiet streams and chat sockets open past nginx's read timeout", async () => {
  const { alice, backend } = await serveBehindNginx(["--heartbeat", "200ms"], { directives: "proxy_read_timeout 2s;" });
  const streams = await Promise.all(
    transports.map((transport) => alice.connect(transport, { device: transport.name })),
  );
  const member = await alice.join("room");
  const token = makeToken({ sub: "bob" });
  const clock = await openRaw(alice.url(), sse.rawRequest({ token, heartbeat: "event" }));
  await clock.through(/(event: ping[^]*?){12}/);

  const id = await backend.publish({ user: "alice", data: 1 });
  for (const stream of streams) assert.equal((await stream.next()).id, id);
  const message = await alice.post("room", undefined, "hello");
  assert.deepEqual(await member.next(), { message });
});

test("rates apply to the address that nginx saw", async () => {
  const { alice } = await serveBehindNginx(["--address-chat-rate", "1/1d"]);
  const postFrom = (localAddress, headers = {}) =>
    new Client(alice.url, { ...alice.options, localAddress })
      .with(headers)
      .tryPost("room", undefined, { content: "hello" });
  assert.equal((await postFrom("127.0.0.2")).status, 201);
  assert.equal((await postFrom("127.0.0.3")).status, 201);
  assertError(await postFrom("127.0.0.2", { "X-Forwarded-For": "192.0.2.1" }), 429);
});

for (const version of ["--http1.1", "--http2"]) {
  test(`over TLS with ${version}, beside another site, the limit on a request's head is the gateway's`, async () => {
    const { gateway, client } = await serve(keyFlags);
    const { address } = await startDocumented(gateway, (address) => ["listen 443", `listen ${address}`], {
      directives: (address, tls) => `server { listen ${address} ssl default_server; ${tls} return 404; }`,
    });
    const site = "https://push.example.com";
    const flags = [version, "--insecure", "--connect-to", `::${address}`];
    const padding = (kibibytes) => "x".repeat(kibibytes * 1024);

    const token = makeToken({ sub: "alice", padding: padding(11) });
    assert.ok(token.length > 14 * 1024);
    const streams = [
      startCurl(...flags, `${site}/ramen/receive?device=query&token=${token}`),
      startCurl(...flags, `${site}/ramen/receive?device=header`, "--oauth2-bearer", token),
    ];
    for (const stream of streams) await stream.printed("stdout", /^retry: /);
    const id = await client.with(bearer(apiKey)).publish({ user: "alice", data: 1 });
    for (const stream of streams) await stream.printed("stdout", new RegExp(id));

    const tooLarge = await curl(...flags, `${site}/healthz`, "-H", `A: ${padding(9)}`, "-H", `B: ${padding(9)}`);
    assert.match(JSON.parse(tooLarge).error.message, /--max-header-bytes/);
  });
}

test("no log holds a token, though the gateway is down", async () => {
  const { gateway, nginx, alice } = await serveBehindNginx([]);
  const token = makeToken({ sub: "alice" });
  await gateway.stop();
  assert.equal((await alice.get("/ramen/receive", { token })).status, 502);
  const logs = await nginx.logs();
  assert.match(logs, /GET \/ramen\/receive 502/);
  assert.ok(!logs.includes(token), logs);
});

test("no log holds a token, though nginx runs out of connections", async () => {
  const { nginx } = await serveBehindNginx([], { events: fewConnections });
  const token = makeToken({ sub: "alice" });
  await exhaustConnections(nginx, token);
  const logs = await nginx.logs();
  assert.match(logs, /GET \/ramen\/receive 500/);
  assert.ok(!logs.includes(token), logs);
});
