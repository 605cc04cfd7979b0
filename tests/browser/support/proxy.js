import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { defer } from "../../e2e/support/scope.js";

/** Serves on a free loopback port until the test ends, and gives the URL. */
export async function listen(server) {
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket.setNoDelay().on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

/** A reverse proxy that serves the gateway under `prefix`, and misbehaves on request. */
export async function startProxy(gateway, prefix = "") {
  const proxy = new Proxy(gateway.port, prefix);
  proxy.url = (await listen(proxy.server)) + prefix;
  return proxy;
}

class Proxy {
  /** The URL of each request so far, less the prefix. */
  requests = [];
  /** A status with which to answer every request. */
  failWith;
  /** Narrows `failWith` to the paths that match. */
  failPaths = /./;
  failBody = "<h1>Proxy error</h1>";
  /** If set, how fast each answer or stream is passed on. */
  bytesPerSecond;
  /** The same, for WebSockets alone. */
  socketBytesPerSecond;
  blockWebSockets = false;
  /** Whether streams are passed on a byte at a time. */
  trickle = false;
  /** How many of the next POSTs reach the gateway but are answered 502. */
  answersToLose = 0;
  #streams = new Set();
  #port;
  #prefix;

  constructor(port, prefix) {
    this.#port = port;
    this.#prefix = prefix;
    this.server = http.createServer((request, response) => this.#forward(request, response));
    this.server.on("upgrade", (request, socket) => this.#tunnel(request, socket));
  }

  /** The query of each request for a path. */
  queries(path) {
    return this.requests.filter((url) => url.pathname === path).map((url) => url.searchParams);
  }

  /** The present streams carry nothing more in either direction, and neither end is told. */
  cutSilently() {
    for (const stream of this.#streams) stream.cut = true;
  }

  /** Notes the request, and gives its path at the gateway or the status that refuses it. */
  #route(request) {
    if (!request.url.startsWith(`${this.#prefix}/`)) return { status: 404 };
    const path = request.url.slice(this.#prefix.length);
    this.requests.push(new URL(path, "http://gateway.invalid"));
    return { path, status: this.failPaths.test(this.requests.at(-1).pathname) ? this.failWith : undefined };
  }

  #forward(request, response) {
    const { path, status } = this.#route(request);
    const fail = (code) => (response.headersSent ? response.destroy() : response.writeHead(code).end(this.failBody));
    if (status) return fail(status);
    const { method, headers } = request;
    const outgoing = http.request({ host: "127.0.0.1", port: this.#port, path, method, headers, agent: false });
    outgoing.on("error", () => fail(502));
    outgoing.on("response", (answer) => {
      if (method === "POST" && this.answersToLose > 0) {
        this.answersToLose--;
        answer.resume();
        return fail(502);
      }
      response.writeHead(answer.statusCode, answer.headers);
      if (this.bytesPerSecond || answer.headers["content-type"]?.startsWith("text/event-stream")) this.#relay(answer, response);
      else answer.pipe(response);
    });
    request.pipe(outgoing);
  }

  #tunnel(request, socket) {
    const { path, status = this.blockWebSockets && 400 } = this.#route(request);
    if (status) return socket.end(`HTTP/1.1 ${status} Refused\r\nContent-Length: 0\r\n\r\n`);
    const upstream = net.connect(this.#port, "127.0.0.1").on("error", () => {});
    const headers = Object.entries(request.headers).map(([name, value]) => `${name}: ${value}\r\n`);
    upstream.write(`GET ${path} HTTP/1.1\r\n${headers.join("")}\r\n`);
    this.#relay(upstream, socket);
    this.#relay(socket, upstream);
  }

  async #relay(from, to) {
    const stream = { cut: false };
    this.#streams.add(stream);
    defer(() => from.destroy());
    to.on("close", () => stream.cut || from.destroy());
    try {
      for await (const chunk of from) {
        if (stream.cut) continue;
        const rate = (to instanceof net.Socket ? this.socketBytesPerSecond : undefined) ?? this.bytesPerSecond;
        const pauseMs = this.trickle ? 1 : rate && 100; // Back to back, the pieces would be read together.
        const pieceBytes = this.trickle ? 1 : (rate ?? Infinity) / 10;
        for (let start = 0; start < chunk.length && !to.destroyed; start += pieceBytes) {
          to.write(chunk.subarray(start, start + pieceBytes));
          if (pauseMs) await sleep(pauseMs);
        }
      }
    } catch {
      // Either end may vanish; the other is closed below.
    }
    if (!stream.cut) to.end();
  }
}
