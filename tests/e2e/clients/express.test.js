import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { pipeline } from "node:stream";
import compression from "compression";
import express from "express";
import { curl, startCurl } from "../support/curl.js";
import { defer, test } from "../support/scope.js";
import { serve } from "../support/serve.js";

/** An app that compresses what it can, and passes every GET on to the gateway. Gives its URL. */
async function startApp(gateway) {
  const app = express();
  app.use(compression());
  app.use((request, response) => {
    const forwarded = http.get(gateway.url + request.url, { agent: false }, (answer) => {
      response.writeHead(answer.statusCode, answer.headers);
      pipeline(answer, response, () => {});
    });
    forwarded.on("error", () => response.destroy());
  });
  const server = app.listen(0, "127.0.0.1");
  defer(() => {
    server.close();
    server.closeAllConnections();
  });
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

test("Express with compression, as a proxy, does not hold a stream back", async () => {
  const { gateway, client } = await serve(["--heartbeat", "10m"]);
  const url = await startApp(gateway);
  const flags = ["--compressed", "--include"];
  assert.match(await curl(...flags, `${url}/ramen.js`), /^content-encoding: /im, "the app compresses other answers");

  const stream = startCurl(...flags, `${url}/ramen/receive?user=alice`);
  await stream.printed("stdout", /^retry: /m);
  const id = await client.publish({ user: "alice", data: 1 });
  await stream.printed("stdout", new RegExp(`^data: {"id":"${id}"`, "m"));
});
