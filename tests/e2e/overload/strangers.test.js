import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { hasGrpc } from "../support/gateway.js";
import { allTransports } from "../support/grpc_stream.js";
import { openRaw, requestHead } from "../support/raw.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer, keyFlags } from "../support/tokens.js";
import { KiB, range } from "../support/values.js";
import { until } from "../support/wait.js";

const emptySettings = Buffer.of(0, 0, 0, 4, 0, 0, 0, 0, 0);
const idlers = [
  ["silent HTTP sockets", "url", ""],
  ["half-sent requests", "url", "GET /ramen/rec"],
  ["sockets kept alive after a health check", "url", requestHead("GET", "/healthz")],
  ["silent gRPC sockets", "grpcAddress", ""],
  ["gRPC connections with no call", "grpcAddress", Buffer.concat([Buffer.from("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"), emptySettings])],
];

for (const [name, address, bytes] of idlers.filter(([, address]) => hasGrpc || address === "url")) {
  test(`${name} neither keep anyone out nor escape --max-connections`, async () => {
    const flags = [...keyFlags, "--threads", 2, "--max-connections", 10, "--request-timeout", "10m", "--idle-timeout", "10m"];
    const { gateway, client } = await serve(flags, { grpc: hasGrpc });
    const backend = client.with(bearer(apiKey));
    const connectAll = (user) => Promise.all(allTransports.map((each) => backend.connect(each, { user, device: each.name })));
    const openFiles = () => readdirSync(`/proc/${gateway.pid}/fd`).length;
    const before = openFiles();
    const earlier = await connectAll("alice");

    const url = address === "url" ? gateway.url : `http://${gateway.grpcAddress}`;
    const flood = await Promise.all(range(100).map(() => openRaw(url, bytes)));
    await until("the oldest to be closed", () => flood.filter(({ socket }) => socket.destroyed).length >= 100 - 26);
    const later = await connectAll("bob");
    const id = await backend.publish({ users: ["alice", "bob"], data: 1 });
    for (const stream of [...earlier, ...later]) assert.equal((await stream.next()).id, id);
    // 16 more sockets than the limit may be open, and one of gRPC's takes two descriptors.
    await until("no more descriptors than that", () => openFiles() - before <= 2 * 26);
  });
}

for (const [bytes, count] of [
  [7 * KiB, 300],
  [15 * KiB, 100],
]) {
  test(`half-sent heads of ${bytes} bytes hold up neither delivery nor the pages`, async () => {
    const { gateway, client } = await serve([...keyFlags, "--max-buffered-bytes", "2MiB", "--request-timeout", "10m"]);
    const backend = client.with(bearer(apiKey));
    const stream = await backend.connect(allTransports[0], { user: "alice" });
    const head = requestHead("GET", "/healthz", { Padding: "x".repeat(bytes) }).trimEnd();
    await Promise.all(range(count).map(() => openRaw(gateway.url, head)));
    assert.equal((await client.get("/ramen.js")).status, 200);
    await until("a long request in two pieces to be served", async () => {
      const raw = await openRaw(gateway.url, head);
      await client.get("/healthz");
      raw.socket.write("\r\n\r\n");
      return (await raw.answer()).status === 200;
    });
    const id = await backend.publish({ user: "alice", data: "x".repeat(60 * KiB) });
    assert.equal((await stream.next()).id, id);
    assert.deepEqual(await backend.history("room"), []);
  });
}

test("pages that are asked for and not read keep no one else from them", async () => {
  const { gateway, client } = await serve([...keyFlags, "--max-buffered-bytes", "2MiB"]);
  const page = (await client.get("/ramen.js")).text;
  const requests = requestHead("GET", "/ramen.js").repeat(100);
  await Promise.all(range(50).map(() => openRaw(gateway.url, requests, { reading: false })));
  for (let round = 0; round < 20; round++) assert.equal((await client.get("/ramen.js")).text, page);
});
