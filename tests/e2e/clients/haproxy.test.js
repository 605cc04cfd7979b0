import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Client } from "../support/client.js";
import { makeFile } from "../support/files.js";
import { Program } from "../support/program.js";
import { freePort } from "../support/raw.js";
import { Redis, serveOn } from "../support/redis.js";
import { defer, test } from "../support/scope.js";
import { transports } from "../support/transports.js";
import { until } from "../support/wait.js";

const manual = readFileSync(new URL("../../../docs/operations.md", import.meta.url), "utf8");
const [, documentedCheck] = manual.match(/`(option httpchk .*?)`/);

/** Gives a client that goes through it, and `untilServer`, which waits for its view of the gateway. */
async function startHaproxy(gateway, check) {
  const address = `127.0.0.1:${await freePort()}`;
  const config = `
    global
      maxconn 100
      nbthread 1
    listen ramen
      mode http
      bind ${address}
      timeout connect 1m
      timeout client 1m
      timeout server 1m
      timeout check 1m
      stats uri /stats
      ${check}
      server gateway 127.0.0.1:${gateway.port} check inter 100ms\n`;
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const haproxy = new Program("haproxy", ["-db", "-f", makeFile("haproxy.cfg", config)], { env });
  defer(() => {
    haproxy.signal("SIGKILL");
    return haproxy.finished();
  });

  const client = new Client(() => `http://${address}`);
  async function serverState() {
    assert.ok(!haproxy.exit, `HAProxy ended: ${haproxy.stderr}`);
    const answer = await client.get("/stats;csv").catch(() => undefined);
    if (!answer) return "not listening";
    const [names, ...rows] = answer.text.split("\n").map((line) => line.split(","));
    const row = rows.find(([, name]) => name === "gateway");
    return ["status", "check_code"].map((name) => row[names.indexOf(name)]).join(" ");
  }
  let state;
  const untilServer = (wanted) =>
    until(
      () => `the server to be ${wanted}, not ${state}`,
      async () => (state = await serverState()) === wanted,
    );
  return { client, untilServer };
}

// With no method named, HAProxy sends OPTIONS.
for (const check of [documentedCheck, "option httpchk /readyz"]) {
  test(`with "${check}", HAProxy marks the gateway down while its Redis is`, async () => {
    const redis = await Redis.start();
    const { gateway } = await serveOn(redis, ["--heartbeat", "10m"]);
    const { client, untilServer } = await startHaproxy(gateway, check);
    await until("HAProxy to listen", () => client.get("/healthz").catch(() => false));
    await redis.kill();
    await untilServer("DOWN 503");
    await redis.restart();
    await untilServer("UP 200");

    for (const transport of transports) {
      const stream = await client.connect(transport, { user: transport.name });
      const id = await client.publish({ user: transport.name, data: 1 });
      assert.equal((await stream.next()).id, id);
    }
  });
}
