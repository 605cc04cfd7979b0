// The console's header and figures, for one gateway and for several.

import assert from "node:assert/strict";
import { serveOn } from "../e2e/support/redis.js";
import { test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { sse, websocket } from "../e2e/support/transports.js";
import { until } from "../e2e/support/wait.js";
import { apiKey, serveWithKeys } from "./support/access.js";
import { App, send, withdraw } from "./support/app.js";
import { becomes, browserSuite } from "./support/browser.js";
import { startCluster } from "./support/console-cluster.js";
import { editAnswers, figure, openConsole, shows } from "./support/console-page.js";
import { startProxy } from "./support/proxy.js";

const gatewayBox = (page, { gateway }) => page.getByRole("article", { name: new RegExp(`:${gateway.port}$`) });
const total = (page, name) => figure(page.locator("#totals"), name);
const rateChart = (page) => page.getByRole("img", { name: /^Messages a second/ });

/** The height of each point that the chart of messages has drawn, over the axis. */
function heights(page) {
  return rateChart(page).evaluate((chart) => {
    const axis = Number(chart.querySelector("line").getAttribute("y1"));
    return [...chart.innerHTML.matchAll(/ ([\d.]+)h0/g)].map(([, y]) => axis - y);
  });
}

async function header(page, label, cause = /^$/) {
  await shows(page, page.locator("#health, #causes"), new RegExp(`^${label}\\n${cause.source.replace(/^\^/, "")}`, "s"));
}

browserSuite("the console's view of a cluster", () => {
  test("behind a balancer it draws no traffic that did not happen, as gateways alternate, join, crash and restart", async () => {
    const { redis, a, b, balancer } = await startCluster();
    const burst = ({ client }, count) => client.publish(Array.from({ length: count }, (_, data) => ({ topic: "unheard", data })));
    await burst(a, 900);
    await burst(b, 30);
    const reported = async ({ client }) =>
      (await client.get("/ramen/gateways")).json.gateways.reduce((sum, { counts }) => sum + counts.published, 0);
    for (const each of [a, b]) await becomes(() => reported(each), 930);
    const page = await openConsole(balancer);
    const readings = async (count) => {
      const before = balancer.answers("/ramen/gateways");
      await until(`${count} readings`, () => balancer.answers("/ramen/gateways") > before + count);
    };
    await readings(3);
    await header(page, "All is well");

    const c = await serveOn(redis);
    balancer.gateways.push(c.gateway);
    await shows(page, gatewayBox(page, c), /Ready/);
    // The balancer goes on sending it a third of the requests.
    await a.gateway.kill();
    await header(page, "A gateway is silent", new RegExp(`.*:${a.gateway.port} has not reported since.*A moment ago: .*502`));
    await shows(page, gatewayBox(page, a), /Silent.*left out of the totals/);
    await a.gateway.start();
    await header(page, "All is well");
    await readings(3);
    const drawn = await heights(page);
    assert.ok(drawn.length >= 7 * 5, `only ${drawn.length} points`);
    assert.deepEqual([...new Set(drawn)], [0]);

    await burst(b, 30);
    await until("real traffic to be drawn", async () => Math.max(...(await heights(page))) > 0);
  });

  test("through any gateway it shows the totals and each one's share, and says when Redis is down", async () => {
    const { redis, a, b, balancer } = await startCluster();
    for (const [index, { client }] of [a, a, a, b].entries()) await client.connect(index ? websocket : sse, { user: `user-${index}` });
    const page = await openConsole(balancer);
    await becomes(async () => [await figure(page, "WebSocket"), await figure(page, "SSE"), await total(page, "Devices")], ["3", "1", "4"]);
    await shows(page, "#totals", /Held\d+Redis[\d.]+ .iBHeld is no backlog/);
    await until("each gateway's share", async () => {
      await a.client.publish({ user: "user-3", data: 1 });
      const shares = await Promise.all([a, b].flatMap((each) => ["Published/s", "Sent/s"].map((name) => figure(gatewayBox(page, each), name))));
      return /^[\d.]+ \(100%\),0 \(0%\),0 \(0%\),[\d.]+ \(100%\)$/.test(shares.join());
    });

    await redis.kill();
    await header(page, "Not ready", /.* is not ready: .*Redis/);
    await shows(page, "#traffic-note", /no totals/);
    await becomes(() => total(page, "Connections"), "–");
  });

  test("the header does not say that all is well of gateways that it cannot see", async () => {
    const page = await openConsole((await serve()).gateway);
    await header(page, "All is well");
    await shows(page, "#totals", /Pending0Stored[^H]*$/);
    await editAnswers(page, "**/ramen/gateways", (cluster) => (cluster.complete = false));
    await header(page, "Only one gateway is seen", /The other gateways' reports cannot be read/);
  });

  test("a key without metrics is told why the gateway is not ready, and never that all is well", async () => {
    const { redis, balancer } = await startCluster(["--api-key", `${apiKey} inspect`]);
    const page = await openConsole(balancer, { key: apiKey });
    await header(page, "This gateway is ready", /Seeing other gateways.* needs the scope metrics/);
    await redis.kill();
    await header(page, "Not ready", /The gateway that answered is not ready: .*Redis/);
  });

  test("one gateway's charts follow connections, rates and latency, and outlast a restart", async () => {
    const { gateway, client } = await serve();
    const page = await openConsole(await startProxy(gateway, "/push"));
    await App.open(gateway.url, { transport: "sse" });
    await becomes(() => figure(page, "SSE"), "1");
    await until("rates and a latency", async () => {
      await withdraw(client, await client.publish({ user: "bob", data: 1 }), "bob");
      await send(client, "tick");
      return parseFloat(await figure(page, "Published")) > 0 && /\d [µm]?s$/.test(await figure(page, "Send p99"));
    });
    await until("a line through two readings", async () => /h0L/.test(await rateChart(page).innerHTML()));

    await gateway.stop();
    await header(page, "Not answering", /No answer from the gateway/);
    assert.deepEqual([await figure(page, "SSE"), await total(page, "Devices")], ["–", "–"]);
    await gateway.start();
    await becomes(() => figure(page, "SSE"), "1");
    await editAnswers(page, "**/ramen/gateways", ({ gateways: [report] }) => (report.connections = { grpc: 2, transistor: 3 }));
    await becomes(async () => [await figure(page, "gRPC"), await figure(page, "Transistor"), await total(page, "Connections")], ["2", "3", "5"]);
  });

  test("the header gives a ready gateway's problem, and failing requests until they have stopped", async () => {
    const { gateway, client } = await serve(["--max-devices", 1]);
    const page = await openConsole(gateway);
    await page.clock.install();
    await header(page, "All is well");
    await client.register({ user: "alice" });
    await header(page, "Needs attention", /.*--max-devices/);
    assert.equal((await client.trySubscriptions("PUT", { user: "bob" }, "news")).status, 503);
    await client.forget({ user: "alice" });
    await header(page, "Requests are failing", /.* failed 1 request in the last minute/);
    await page.clock.fastForward("01:01");
    await header(page, "All is well");
  });

  test("the header does not say that all is well while answers hang, repeat, or are a proxy's own", async () => {
    const { gateway, client } = await serveWithKeys();
    const proxy = await startProxy(gateway);
    const page = await openConsole(proxy, { key: apiKey });
    await page.clock.install();
    const recovers = async () => {
      Object.assign(proxy, { failWith: undefined, stalled: false });
      await header(page, "(Unsteady|All is well)", /(A moment ago|$)/);
      await page.clock.fastForward(5000);
      await header(page, "All is well");
    };
    for (const status of [403, 200]) {
      await recovers();
      proxy.failWith = status;
      await header(page, "Not answering", /No answer from the gateway/);
    }
    await recovers();
    const cached = (await client.get("/ramen/gateways")).text;
    Object.assign(proxy, { failWith: 200, failPaths: /gateways/, failBody: cached });
    await header(page, "Figures are stale", /No fresh answer/);
    assert.equal(await total(page, "Devices"), "–");
    await recovers();
    proxy.stalled = true;
    // The first gives way to the second when the request times out.
    await header(page, "(Figures are stale|Not answering)", /No (fresh )?answer/);
  });
});
