import assert from "node:assert/strict";
import { Backend } from "../support/backend.js";
import { runGateway } from "../support/gateway.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer, makeSigner } from "../support/tokens.js";
import { serveRules } from "../support/triggers.js";
import { pluck } from "../support/values.js";
import { until } from "../support/wait.js";

const keySet = { keys: [makeSigner("ES256", "ec").jwk] };

function variablesFor(proxy) {
  const names = ["http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "grpc_proxy"];
  return Object.fromEntries(names.map((name) => [name, proxy.url]));
}

async function startAnswering() {
  const backend = await Backend.start();
  backend.handle = (call) => call.answer(200, keySet);
  return backend;
}

/** Has a gateway call a key set, a webhook and a region, all at `backend`, and gives the targets that `seenAt` saw. */
async function callsSeenAt(seenAt, backend, flags, env) {
  const { client } = await serveRules(
    { hook: { webhook: `${backend.url}/hook` } },
    ["--api-key", apiKey, "--jwks-url", `${backend.url}/keys`, "--jwt-audience", "*", "--replicate-to", backend.url, ...flags],
    { env },
  );
  await client.with(bearer(apiKey)).publish([
    { topic: "hook", data: 1 },
    { user: "alice", priority: "high", data: 1 },
  ]);
  await until("three calls", () => seenAt.calls.length >= 3);
  return pluck(seenAt.calls, "url").sort();
}

const paths = ["/hook", "/keys", "/ramen/forward"];

test("the gateway's own calls pass over a proxy in the environment", async () => {
  const [backend, proxy] = [await startAnswering(), await startAnswering()];
  assert.deepEqual(await callsSeenAt(backend, backend, [], variablesFor(proxy)), paths);

  const { gateway } = await serve([]);
  const published = await runGateway(["publish", "--url", gateway.url, "--user", "alice", "1"], {
    env: variablesFor(proxy),
  });
  assert.equal(published.code, 0, published.stderr);
  assert.deepEqual(proxy.calls, []);
});

test("with --http-proxy they all go through it", async () => {
  const [backend, proxy] = [await startAnswering(), await startAnswering()];
  const seen = await callsSeenAt(proxy, backend, ["--http-proxy", proxy.url]);
  assert.deepEqual(seen, paths.map((path) => backend.url + path));
  assert.deepEqual(backend.calls, []);
});

test("--http-proxy is passed over for the hosts in no_proxy, and for no others", async () => {
  const [backend, proxy] = [await startAnswering(), await startAnswering()];
  const flags = ["--http-proxy", proxy.url];
  assert.deepEqual(await callsSeenAt(backend, backend, flags, { no_proxy: "localhost,127.0.0.1" }), paths);
  assert.deepEqual(proxy.calls, []);

  const unlisted = await startAnswering();
  const seen = await callsSeenAt(proxy, unlisted, flags, { no_proxy: "localhost" });
  assert.deepEqual(seen, paths.map((path) => unlisted.url + path));
  assert.deepEqual(unlisted.calls, []);
});
