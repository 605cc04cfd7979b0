import { createHash } from "node:crypto";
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

/** A reverse proxy that serves the gateway under `prefix`, and misbehaves on request. Given several, it takes them in turn. */
export async function startProxy(gateways, prefix = "") {
  const proxy = new Proxy([gateways].flat().map(({ port }) => port), prefix);
  proxy.url = (await listen(proxy.server)) + prefix;
  return proxy;
}

class Proxy {
  /** The URL of each request so far, less the prefix, with its `method` and the `performance.now()` of it as `atMs`. */
  requests = [];
  /** A status with which to answer every request. */
  failWith;
  /** Narrows `failWith` to the paths that match. */
  failPaths = /./;
  failBody = "<h1>Proxy error</h1>";
  failHeaders = {};
  /** Whether each request is hung up on, with no answer. */
  down = false;
  /** Whether each request is kept waiting for good. */
  stalled = false;
  /** Headers that are left out of requests, in lower case. */
  stripHeaders = [];
  /** If set, how fast each answer or stream is passed on. */
  bytesPerSecond;
  /** The same, for WebSockets alone. */
  socketBytesPerSecond;
  blockWebSockets = false;
  /** Whether WebSockets open, and then carry nothing. */
  muteWebSockets = false;
  /** Whether streams are passed on a byte at a time. */
  trickle = false;
  /** How many of the next POSTs reach the gateway but are answered 502. */
  answersToLose = 0;
  /** Given the URL of a request that the gateway has answered. The answer waits for any promise that it returns. */
  onAnswer = () => {};
  /** Given each piece of a stream that is passed on to a client. */
  onStreamBytes = () => {};
  #streams = new Set();
  #sockets = new Set();
  #ports;
  #prefix;

  constructor(ports, prefix) {
    this.#ports = ports;
    this.#prefix = prefix;
    this.server = http.createServer((request, response) => this.#forward(request, response));
    this.server.on("upgrade", (request, socket) => this.#tunnel(request, socket));
    this.server.on("connection", (socket) => this.#sockets.add(socket));
  }

  /** All that has been written to clients, with headers and framing. */
  get bytesToClients() {
    return [...this.#sockets].reduce((sum, socket) => sum + socket.bytesWritten, 0);
  }

  /** The requests for a stream, on either transport. */
  get connects() {
    return this.requests.filter(({ pathname }) => pathname === "/ramen/ws" || pathname === "/ramen/receive");
  }

  /** The query of each request for a path. */
  queries(path) {
    return this.requests.filter((url) => url.pathname === path).map((url) => url.searchParams);
  }

  /** Closes every connection at once. */
  cut() {
    for (const socket of this.#sockets) socket.destroy();
  }

  /**
   * The present streams carry nothing more, and neither end is told.
   * @param {"client" | "gateway"} [towards] Cuts only that direction.
   */
  cutSilently(towards) {
    for (const stream of this.#streams) stream.cut ||= !towards || stream.towards === towards;
  }

  /** The turn of the request that was noted last. */
  get #port() {
    return this.#ports[this.requests.length % this.#ports.length];
  }

  /** Notes the request, and gives its path at the gateway or the status that refuses it. */
  #route(request) {
    if (!request.url.startsWith(`${this.#prefix}/`)) return { status: 404 };
    const path = request.url.slice(this.#prefix.length);
    const url = Object.assign(new URL(path, "http://gateway.invalid"), { method: request.method, atMs: performance.now() });
    this.requests.push(url);
    for (const name of this.stripHeaders) delete request.headers[name];
    return { path, url, status: this.failPaths.test(url.pathname) ? this.failWith : undefined };
  }

  #forward(request, response) {
    const { path, url, status } = this.#route(request);
    if (this.down) return response.destroy();
    if (this.stalled) return;
    const fail = (code) => (response.headersSent ? response.destroy() : response.writeHead(code, this.failHeaders).end(this.failBody));
    if (status) return fail(status);
    const { method, headers } = request;
    const outgoing = http.request({ host: "127.0.0.1", port: this.#port, path, method, headers, agent: false });
    outgoing.on("error", () => fail(502));
    outgoing.on("response", async (answer) => {
      if (method === "POST" && this.answersToLose > 0) {
        this.answersToLose--;
        answer.resume();
        return fail(502);
      }
      await this.onAnswer(url);
      response.writeHead(answer.statusCode, answer.headers);
      if (this.bytesPerSecond || answer.headers["content-type"]?.startsWith("text/event-stream")) this.#relay(answer, response, "client");
      else answer.pipe(response);
    });
    request.pipe(outgoing);
  }

  #tunnel(request, socket) {
    const { path, status = this.blockWebSockets && 400 } = this.#route(request);
    if (this.down) return socket.destroy();
    if (this.stalled) return;
    if (status) {
      const headers = { ...this.failHeaders, "Content-Length": Buffer.byteLength(this.failBody), Connection: "close" };
      return socket.end(head(`HTTP/1.1 ${status} Refused`, headers) + this.failBody);
    }
    if (this.muteWebSockets) return acceptWebSocket(request, socket);
    const upstream = net.connect(this.#port, "127.0.0.1").on("error", () => {});
    upstream.write(head(`GET ${path} HTTP/1.1`, request.headers), "latin1");
    this.#relay(upstream, socket, "client");
    this.#relay(socket, upstream, "gateway");
  }

  async #relay(from, to, towards) {
    const stream = { cut: false, towards };
    this.#streams.add(stream);
    defer(() => from.destroy());
    to.on("close", () => stream.cut || from.destroy());
    try {
      for await (const chunk of from) {
        if (stream.cut) continue;
        if (towards === "client") this.onStreamBytes(chunk);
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

function head(firstLine, headers) {
  return [firstLine, ...Object.entries(headers).map(([name, value]) => `${name}: ${value}`), "", ""].join("\r\n");
}

/** Completes the handshake in the gateway's place, and ignores all that follows. */
function acceptWebSocket(request, socket) {
  const accept = createHash("sha1").update(`${request.headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`).digest("base64");
  socket.resume().write(head("HTTP/1.1 101 Switching Protocols", { Upgrade: "websocket", Connection: "Upgrade", "Sec-WebSocket-Accept": accept }));
}
