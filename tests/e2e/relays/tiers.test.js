import assert from "node:assert/strict";
import { makeFile } from "../support/files.js";
import "../support/needs_grpc.js";
import { freePort } from "../support/raw.js";
import { Cable } from "../support/redis_cable.js";
import { Redis } from "../support/redis.js";
import { listen, serveNode, untilUpstream } from "../support/relays.js";
import { suite, test } from "../support/scope.js";
import { until } from "../support/wait.js";

function tierFlags(redis, ...more) {
  return ["--tier-redis", redis.url, "--tier-lease", "1s", ...more];
}

/** The addresses that a relay has an upstream for, connected or not. */
async function upstreamsOf({ client }) {
  const { text } = await client.get("/metrics");
  return [...text.matchAll(/^ramen_upstream_up{upstream="(.*)"}/gm)].map(([, address]) => address);
}

async function assertRelayed(source, stream) {
  const id = await source.client.publish({ topic: "news", data: 0 });
  assert.equal((await stream.next()).id, id);
}

suite("tiers", () => {
  test("--redis-password-file is for the tiers' Redis only if the store is not on another", async () => {
    const [guarded, open] = [await Redis.start(["--requirepass", "hunter2"]), await Redis.start()];
    const file = ["--redis-password-file", makeFile("password", "hunter2")];
    const member = await serveNode(tierFlags(guarded, "--tier", "core", ...file));
    await untilUpstream(await serveNode(tierFlags(guarded, "--upstream-tier", "core", ...file)), member, { up: 1 });

    await serveNode(tierFlags(open, "--tier", "core", "--store", guarded.url, ...file));
    await until("the member to be listed", async () => (await open.keys()).length > 0);
    assert.doesNotMatch(await open.command("INFO", "commandstats"), /cmdstat_(auth|hello)/);
  });

  test("a relay follows a tier as its members come, die and return", async () => {
    const redis = await Redis.start();
    const member = (name) => serveNode(tierFlags(redis, "--tier", name));
    const first = await member("core");
    await member("other");
    // It is in the tier that it follows, and must not relay itself.
    const relay = await serveNode(tierFlags(redis, "--upstream-tier", "core", "--tier", "core"));
    const stream = await listen(relay, "news");
    const second = await member("core");
    for (const node of [first, second]) {
      await untilUpstream(relay, node, { up: 1 });
      await assertRelayed(node, stream);
    }

    await first.gateway.kill();
    await until("the lease to end", async () => !(await upstreamsOf(relay)).includes(first.gateway.grpcAddress));
    assert.deepEqual(await upstreamsOf(relay), [second.gateway.grpcAddress]);
    await first.gateway.start();
    await assertRelayed(first, stream); // Its queue for the relay has waited.
  });

  test("the relay carries on without Redis, and an empty Redis is filled again", async () => {
    const redis = await Redis.start();
    const member = await serveNode(tierFlags(redis, "--tier", "core"));
    const relay = await serveNode(tierFlags(redis, "--upstream-tier", "core"));
    await untilUpstream(relay, member, { up: 1 });
    const stream = await listen(relay, "news");

    await redis.kill();
    await relay.gateway.program.printed("stderr", /the tier "core" cannot be reached/);
    await assertRelayed(member, stream);
    await redis.restart();
    await relay.gateway.program.printed("stderr", /the tier "core" can be reached again/);
    await assertRelayed(member, stream);

    await member.gateway.stop();
    await until("the tier's key to expire", async () => (await redis.keys()).length === 0);
  });

  test("--tier-address is announced in place of the listener's", async () => {
    const redis = await Redis.start();
    const port = await freePort();
    const cable = await Cable.to({ port });
    const address = `127.0.0.1:${cable.port}`;
    const flags = ["--tier", "core", "--tier-address", address, "--grpc-listen", `127.0.0.1:${port}`];
    await serveNode(tierFlags(redis, ...flags), { grpc: false });
    await untilUpstream(await serveNode(tierFlags(redis, "--upstream-tier", "core")), address, { up: 1 });
  });

  test("members that share a store are relayed through one of them, then another", async () => {
    const redis = await Redis.start();
    const flags = ["--store", redis.url, "--tier", "core", "--tier-lease", "1s"];
    const members = [await serveNode(flags), await serveNode(flags)];
    const relay = await serveNode(tierFlags(redis, "--upstream-tier", "core"));
    const [, address] = await relay.gateway.program.printed("stderr", /relaying the upstream (\S+)\n/);
    const stream = await listen(relay, "news");
    for (const member of members) await assertRelayed(member, stream);
    assert.deepEqual(await upstreamsOf(relay), [address]);

    const [used, spare] = members[0].gateway.grpcAddress === address ? members : members.reverse();
    await used.gateway.kill();
    await assertRelayed(spare, stream);
    assert.deepEqual(await upstreamsOf(relay), [spare.gateway.grpcAddress]);
  });
});
