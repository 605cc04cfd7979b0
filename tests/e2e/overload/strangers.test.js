import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { hasGrpc } from "../support/gateway.js";
import { allTransports } from "../support/grpc_stream.js";
import { openRaw, requestHead } from "../support/raw.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer, keyFlags } from "../support/tokens.js";
import { range } from "../support/values.js";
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
