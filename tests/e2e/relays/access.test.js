import assert from "node:assert/strict";
import { makeCertificate } from "../support/certificates.js";
import { Client } from "../support/client.js";
import { makeFile } from "../support/files.js";
import "../support/needs_grpc.js";
import { listen, serveNode, serveRelay, untilUpstream, upstreamFlags } from "../support/relays.js";
import { rotate } from "../support/rotate.js";
import { suite, test } from "../support/scope.js";
import { apiKey, bearer, keyFlags, makeToken } from "../support/tokens.js";

async function assertRefused(relay, upstream, cause) {
  const [, given] = await relay.gateway.program.printed("stderr", /the upstream \S+ cannot be relayed: (.*)\n/);
  assert.match(given, cause);
  await untilUpstream(relay, upstream, { up: 0 });
}

suite("a guarded upstream", () => {
  test("it takes an API key, and nothing less", async () => {
    const upstream = await serveNode(keyFlags);
    const token = makeToken({ sub: "alice", topics: ["*"] });
    for (const flags of [[], ["--upstream-key", "not-the-key-0123456789"], ["--upstream-key", token]]) {
      const refused = await serveNode([...upstreamFlags(upstream), ...flags]);
      await assertRefused(refused, upstream, /key|token|credential/);
      if (flags.length > 0) assert.ok(!refused.gateway.output.includes(flags[1]));
    }

    const relay = await serveRelay([upstream], ["--upstream-key-file", makeFile("key", `${apiKey}\n`)]);
    const stream = await listen(relay, "news");
    const id = await upstream.client.with(bearer(apiKey)).publish({ topic: "news", data: 1 });
    assert.equal((await stream.next()).id, id);
  });

  test("SIGHUP rereads --upstream-key-file, and the next attempt shows the new key", async () => {
    const upstream = await serveNode(keyFlags);
    const file = makeFile("key", "not-the-key-0123456789\n");
    const relay = await serveNode([...upstreamFlags(upstream), "--upstream-key-file", file]);
    await assertRefused(relay, upstream, /key|token|credential/);

    await rotate(relay.gateway, file, apiKey);
    await untilUpstream(relay, upstream, { up: 1 });
    const stream = await listen(relay, "news");
    const id = await upstream.client.with(bearer(apiKey)).publish({ topic: "news", data: 1 });
    assert.equal((await stream.next()).id, id);
  });

  test("https:// means TLS, with a certificate that is trusted and names the host", async () => {
    const [{ cert, key, ca }, other] = [await makeCertificate("upstream"), await makeCertificate("other")];
    const { gateway } = await serveNode(["--tls-cert", cert, "--tls-key", key]);
    const address = `https://${gateway.grpcAddress}`;
    const relayOf = (to, roots) => serveNode(["--upstream", to], { env: { GRPC_DEFAULT_SSL_ROOTS_FILE_PATH: roots } });

    const byName = address.replace("127.0.0.1", "localhost");
    await assertRefused(await relayOf(address, other.cert), address, /\S/);
    await assertRefused(await relayOf(byName, cert), byName, /\S/);
    await assertRefused(await relayOf(gateway.grpcAddress, cert), gateway.grpcAddress, /\S/);

    const relay = await relayOf(address, cert);
    await untilUpstream(relay, address, { up: 1 });
    const stream = await listen(relay, "news");
    const id = await new Client(() => gateway.url, { ca }).publish({ topic: "news", data: 1 });
    assert.equal((await stream.next()).id, id);
  });
});
