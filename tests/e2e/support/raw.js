import assert from "node:assert/strict";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import net from "node:net";
import { makeAnswer } from "./http.js";
import { defer } from "./scope.js";
import { until } from "./wait.js";

/** The key is the example in RFC 6455. */
export const upgradeHeaders = {
  Connection: "Upgrade",
  Upgrade: "websocket",
  "Sec-WebSocket-Version": 13,
  "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
};

export function requestHead(method, target, headers = {}, version = "1.1") {
  const lines = Object.entries({ Host: "localhost", ...headers }).map(([name, value]) => `${name}: ${value}\r\n`);
  return `${method} ${target} HTTP/${version}\r\n${lines.join("")}\r\n`;
}

export function publishRequest(message, headers = {}) {
  const body = JSON.stringify(message);
  return requestHead("POST", "/ramen/publish", { "Content-Length": Buffer.byteLength(body), ...headers }) + body;
}

/** Connects and sends `bytes`. With `reading: false` it reads nothing until `read` is called. */
export async function openRaw(url, bytes = "", { reading = true } = {}) {
  const { hostname, port } = new URL(url);
  const socket = net.connect({ host: hostname, port, noDelay: true });
  defer(() => socket.destroy());
  await once(socket, "connect");
  const raw = new RawConnection(socket);
  if (reading) raw.read();
  socket.write(bytes);
  return raw;
}

/** A bare TCP connection, for tests in which the bytes matter. */
class RawConnection {
  /** What has arrived and has not been taken, one character to a byte. */
  text = "";
  #closed = false;

  constructor(socket) {
    this.socket = socket;
    socket.on("error", () => {}).on("close", () => (this.#closed = true));
  }

  read() {
    this.socket.setEncoding("latin1").on("data", (text) => (this.text += text));
  }

  /** Waits for `pattern`, and takes everything up to its end. */
  async through(pattern) {
    const what = () => `${pattern} in ${JSON.stringify(this.text.slice(-1000))}`;
    const match = await until(what, () => {
      const found = this.text.match(pattern);
      assert.ok(found || !this.#closed, `closed without ${found || what()}`);
      return found;
    });
    const taken = this.text.slice(0, match.index + match[0].length);
    this.text = this.text.slice(taken.length);
    return taken;
  }

  /** Takes the head of the next answer: `{status, headers}`. */
  async head() {
    const [statusLine, ...lines] = (await this.through(/\r\n\r\n/)).trimEnd().split("\r\n");
    assert.match(statusLine, /^HTTP\/1\.[01] \d{3} /);
    const fields = lines.map((line) => line.match(/^([^:]+): *(.*)$/));
    const headers = Object.fromEntries(fields.map(([, name, value]) => [name.toLowerCase(), value]));
    return { status: Number(statusLine.split(" ")[1]), headers };
  }

  /** Takes the next chunk of a chunked body. The last is empty. */
  async chunk() {
    const size = parseInt(await this.through(/^[0-9a-f]+\r\n/), 16);
    return (await this.through(new RegExp(`^[^]{${size}}\r\n`))).slice(0, -2);
  }

  /** Takes the next answer whole. */
  async answer() {
    const { status, headers } = await this.head();
    let body = await this.through(new RegExp(`^[^]{${headers["content-length"] ?? 0}}`));
    for (let chunk; headers["transfer-encoding"] && (chunk = await this.chunk()); ) body += chunk;
    return makeAnswer(status, headers, Buffer.from(body, "latin1").toString());
  }

  /** Waits for the gateway to close, and gives what is left. */
  async closed() {
    await until("the gateway to close the connection", () => this.#closed);
    return this.text;
  }
}

/** A server that listens there, or nothing if the place is taken. */
async function listenIfFree(...place) {
  const server = net.createServer().listen(...place);
  try {
    await once(server, "listening");
    return server;
  } catch (error) {
    if (error.code !== "EADDRINUSE") throw error;
  }
}

/**
 * A loopback port that stays free for the caller. It is below those that Linux gives out by itself, and an abstract
 * socket named after it keeps other tests off until this process ends.
 */
export async function freePort() {
  for (;;) {
    const port = randomInt(20_000, 32_768);
    const claim = await listenIfFree(`\0ramen-test-port-${port}`);
    claim?.unref();
    const probe = claim && (await listenIfFree(port, "127.0.0.1"));
    if (!probe) continue;
    await once(probe.close(), "close");
    return port;
  }
}
