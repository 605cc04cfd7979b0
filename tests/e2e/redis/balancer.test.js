import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Client } from "../support/client.js";
import { adapt, exhaustConnections, fewConnections, startNginx } from "../support/nginx.js";
import { Redis, serveOn } from "../support/redis.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { bearer, keyFlags, makeToken } from "../support/tokens.js";
import { transports } from "../support/transports.js";

const config = readFileSync(new URL("../../../packaging/balancer.conf", import.meta.url), "utf8");

function startBalancer(gateways, ...changes) {
  const upstreams = gateways.map(({ url }, i) => [`gateway-${i + 1}:8080`, new URL(url).host]);
  return startNginx((address) => adapt(config, ["listen 8080", `listen ${address}`], ...upstreams, ...changes));
}

test("the Compose profile's balancer serves through both gateways, and through one when the other dies", async () => {
  const redis = await Redis.start();
  const gateways = [(await serveOn(redis)).gateway, (await serveOn(redis)).gateway];
  const { address } = await startBalancer(gateways);
  const client = new Client(() => `http://${address}`);

  async function assertDelivers(round) {
    for (const [i, transport] of transports.entries()) {
      const user = `${round}${i}`;
      const stream = await client.connect(transport, { user });
      const id = await client.publish({ user, data: 1 });
      assert.deepEqual(await stream.next(), { seq: 1, id, data: 1 });
      assert.equal(await client.ack({ user }, 1), 0);
    }
  }

  await assertDelivers("both");
  for (const gateway of gateways) {
    assert.match((await new Client(() => gateway.url).get("/metrics")).text, /^ramen_messages_published_total [1-9]/m);
  }
  await gateways[0].kill();
  await assertDelivers("one");
});

test("it passes a request line or a header nearly as long as the gateway allows", async () => {
  const { gateway } = await serve(keyFlags);
  const { address } = await startBalancer([gateway, gateway]);
  const client = new Client(() => `http://${address}`);
  const token = makeToken({ sub: "alice", padding: "x".repeat(11 * 1024) });
  assert.ok(token.length > 14 * 1024);
  assert.deepEqual(await client.subscriptions("GET", { token }), []);
  assert.deepEqual(await client.with(bearer(token)).subscriptions("GET", {}), []);
});

test("it logs no token, though it runs out of connections", async () => {
  const { gateway } = await serve(keyFlags);
  const balancer = await startBalancer([gateway, gateway], ["worker_connections 16384;", fewConnections]);
  const token = makeToken({ sub: "alice" });
  await exhaustConnections(balancer, token);
  const logs = await balancer.logs();
  assert.ok(!logs.includes(token), logs);
});
