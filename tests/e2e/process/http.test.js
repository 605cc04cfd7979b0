import assert from "node:assert/strict";
import { before } from "node:test";
import { curl, startCurl } from "../support/curl.js";
import { makeFile } from "../support/files.js";
import { assertError, expectStatus } from "../support/http.js";
import { openRaw, publishRequest, requestHead, upgradeHeaders } from "../support/raw.js";
import { suite, test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { sse, transports } from "../support/transports.js";
import { KiB, MiB, pluck, range, unique, uuidV7 } from "../support/values.js";

for (const threads of [1, 4]) {
  suite(`HTTP as real clients speak it, with --threads ${threads}`, () => {
    let client;
    before(async () => ({ client } = await serve(["--threads", threads])));

    const send = (bytes) => openRaw(client.url(), bytes);
    const dataFor = async (user) => pluck(await (await client.connect(sse, { user })).rest(), "data");
    const chunkedHead = requestHead("POST", "/ramen/publish", { "Transfer-Encoding": "chunked" });

    test("curl reuses one connection, also after an error", async () => {
      const urls = ["/healthz", "/nowhere", "/readyz"].flatMap((path) => ["-o", "/dev/null", client.url() + path]);
      assert.equal(await curl("-w", "%{http_code} %{num_connects}\n", ...urls), "200 1\n404 0\n200 0\n");
    });

    test("Connection: close closes", async () => {
      const raw = await send(requestHead("GET", "/healthz", { Connection: "close" }));
      assert.equal((await raw.answer()).status, 200);
      assert.equal(await raw.closed(), "");
    });

    test("HTTP/1.0 needs no Host, and closes unless it asks to be kept alive", async () => {
      const raw = await send("GET /healthz HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n");
      assert.match((await raw.answer()).headers.connection, /^keep-alive$/i);
      raw.socket.write("GET /ramen/users/alice/devices HTTP/1.0\r\n\r\n");
      assert.equal((await raw.answer()).status, 200);
      assert.equal(await raw.closed(), "");
    });

    test("curl publishes and receives over HTTP/1.0", async () => {
      const user = unique("user");
      const { id } = JSON.parse(
        await curl("--http1.0", "-d", JSON.stringify({ user, data: 1 }), `${client.url()}/ramen/publish`),
      );
      await startCurl("--http1.0", `${client.url()}/ramen/receive?user=${user}`).printed(
        "stdout",
        new RegExp(`^data: {"id":"${id}"`, "m"),
      );
    });

    test("curl sends a chunked body, and offers HTTP/2 in vain", async () => {
      const user = unique("user");
      const data = "x".repeat(200 * KiB);
      const file = makeFile("body.json", JSON.stringify({ user, data }));
      await curl(
        "--fail",
        "-H",
        "Transfer-Encoding: chunked",
        "--data-binary",
        `@${file}`,
        `${client.url()}/ramen/publish`,
      );
      await curl("--fail", "--http2", "-d", JSON.stringify({ user, data: "h2c" }), `${client.url()}/ramen/publish`);
      assert.deepEqual(await dataFor(user), [data, "h2c"]);
    });

    test("chunks may split a character, and carry extensions and trailers", async () => {
      const user = unique("user");
      const bytes = [...Buffer.from(JSON.stringify({ user, data: "라면" }))];
      const chunks = bytes.map((byte) => `1;note=x\r\n${String.fromCharCode(byte)}\r\n`);
      const raw = await send(Buffer.from(`${chunkedHead}${chunks.join("")}0\r\nX-Sum: 1\r\n\r\n`, "latin1"));
      expectStatus(await raw.answer(), 202);
      assert.deepEqual(await dataFor(user), ["라면"]);
    });

    test("a body past the limit is a 413, chunked or sent without waiting", async () => {
      const chunk = `100000\r\n${" ".repeat(MiB)}\r\n`;
      assertError(await (await send(chunkedHead + chunk.repeat(9))).answer(), 413, /body/);
      assertError(await (await send(publishRequest("x".repeat(9 * MiB)))).answer(), 413, /body/);
    });

    test("Expect: 100-continue is answered before the body, or refused without it", async () => {
      const [head, body] = publishRequest({ user: unique("user"), data: 1 }, { Expect: "100-continue" }).split(
        /(?<=\r\n\r\n)/,
      );
      const raw = await send(head);
      assert.equal((await raw.head()).status, 100);
      raw.socket.write(body);
      assert.match(expectStatus(await raw.answer(), 202).id, uuidV7);
      const tooLarge = await send(
        requestHead("POST", "/ramen/publish", { Expect: "100-continue", "Content-Length": 9 * MiB }),
      );
      assertError(await tooLarge.answer(), 413);
    });

    test("header names, and the words of an upgrade, may be in any case", async () => {
      const post = await send(
        'POST /chat/room/message HTTP/1.1\r\nhOST: localhost\r\nX-USERNAME:john\r\ncontent-LENGTH: 15\r\n\r\n{"content":"a"}',
      );
      assert.equal(expectStatus(await post.answer(), 201).message.username, "john");
      const headers = { ...upgradeHeaders, Connection: "keep-alive, UPGRADE", Upgrade: "WebSocket" };
      assert.equal((await (await send(requestHead("GET", "/ramen/ws?user=john", headers))).head()).status, 101);
    });

    test("in a query, + is a space and unknown parameters are ignored", async () => {
      await client.subscriptions("PUT", { user: "a b" }, "news");
      assert.deepEqual(expectStatus(await client.get("/ramen/subscriptions?user=a+b&_=1700000000"), 200), {
        topics: ["news"],
      });
    });

    test("a request may arrive a byte at a time", async () => {
      const raw = await send("");
      for (const byte of publishRequest({ user: unique("user"), data: 1 })) {
        await new Promise((resolve) => raw.socket.write(byte, () => setImmediate(resolve)));
      }
      expectStatus(await raw.answer(), 202);
    });

    test("pipelined requests are answered in order, and a stream may be the last", async () => {
      for (const transport of transports) {
        const user = unique("user");
        const requests = range(10).map((data) => publishRequest({ user, data }) + requestHead("GET", "/nowhere"));
        const raw = await send(requests.join("") + transport.rawRequest({ user }));
        const ids = [];
        while (ids.length < requests.length) {
          ids.push(expectStatus(await raw.answer(), 202).id);
          assertError(await raw.answer(), 404);
        }
        await raw.through(new RegExp(ids.join("[^]*")));
      }
    });

    test("a client that shuts down its sending side still gets its answer", async () => {
      const raw = await send("");
      raw.socket.end(publishRequest({ user: unique("user"), data: 1 }));
      expectStatus(await raw.answer(), 202);
    });

    test("every answer has the date: a page, an error, a stream and a refused stream", async () => {
      const requests = [requestHead("GET", "/healthz"), requestHead("GET", "/nowhere"), "nonsense\r\n\r\n"];
      for (const each of transports) requests.push(each.rawRequest({ user: unique("user") }), each.rawRequest({}));
      for (const request of requests) {
        const { headers } = await (await send(request)).head();
        assert.equal(new Date(headers.date).toUTCString(), headers.date, request);
        assert.ok(Math.abs(Date.parse(headers.date) - Date.now()) < 120_000, headers.date);
      }
    });

    test("only a preflight gets 204: any other OPTIONS is a health check, or a 405", async () => {
      const preflight = { Origin: client.url(), "Access-Control-Request-Method": "GET" };
      assert.equal((await client.with(preflight).request("OPTIONS", "/readyz")).status, 204);
      for (const headers of [{}, { Origin: client.url() }, { "Access-Control-Request-Method": "GET" }]) {
        assert.equal((await client.with(headers).request("OPTIONS", "/readyz")).status, 200);
        assertError(await client.with(headers).request("OPTIONS", "/ramen/publish"), 405);
      }
    });

    test("a client that shuts down its sending side in the middle of a request is told so", async () => {
      const raw = await send(publishRequest({ user: "alice", data: 1 }).slice(0, -3));
      raw.socket.end();
      assertError(await raw.answer(), 400, /closed its side/);
    });

    test("HEAD is answered with no body", async () => {
      const raw = await send(
        requestHead("HEAD", "/healthz") + requestHead("HEAD", "/nowhere") + requestHead("GET", "/healthz"),
      );
      assert.deepEqual(
        [(await raw.head()).status, (await raw.head()).status, (await raw.head()).status],
        [200, 404, 200],
      );
    });

    test("404 and 405 are in the error shape, and 405 says what is allowed", async () => {
      for (const path of ["/nowhere", "/ramen", "/ramen/publish/more", "/chat/room/more", "/../etc/passwd"]) {
        assertError(await (await send(requestHead("GET", path))).answer(), 404);
      }
      for (const [method, path, allowed] of [
        ["GET", "/ramen/publish", /POST/],
        ["POST", "/ramen/receive", /GET/],
        ["PUT", "/healthz", /GET/],
      ]) {
        const answer = await client.request(method, path);
        assertError(answer, 405);
        assert.match(answer.headers.allow, allowed);
      }
    });

    test("malformed requests get a 400, and harm no other connection", async () => {
      const user = unique("user");
      const bystander = await client.connect(sse, { user });
      const malformed = [
        "hello\r\n\r\n",
        "\x16\x03\x01\x02\x00\x01\r\n\r\n",
        "GET /healthz HTTP/1.1\r\nNo colon\r\n\r\n",
        requestHead("POST", "/ramen/publish", { "Content-Length": "-1" }),
        requestHead("POST", "/ramen/publish", { "Content-Length": 1, "content-length": 2 }),
        `${requestHead("POST", "/ramen/publish", { "Content-Length": 5, "Transfer-Encoding": "chunked" })}0\r\n\r\n`,
        `${chunkedHead}xyz\r\n`,
        requestHead("GET", "/ramen/receive?user=%ff"),
        requestHead("GET", "/ramen/ws?user=alice", {
          Connection: "Upgrade",
          Upgrade: "websocket",
          "Sec-WebSocket-Version": 13,
        }),
      ];
      for (const bytes of malformed) assertError(await (await send(bytes)).answer(), 400);
      const id = await client.publish({ user, data: 1 });
      assert.equal((await bystander.next()).id, id);
    });

    test("clients that reset the connection at any point harm no other", async () => {
      const user = unique("user");
      const requests = [
        publishRequest({ user: "someone", data: 1 }),
        ...transports.map((each) => each.rawRequest({ user: "someone" })),
      ];
      for (const request of requests) {
        for (const length of [0, 10, request.length - 1, request.length])
          (await send(request.slice(0, length))).socket.resetAndDestroy();
      }
      await client.publish({ user, data: "still serving" });
      assert.deepEqual(await dataFor(user), ["still serving"]);
    });
  });
}
