// Plain requests to a server on loopback, for setting up and checking. The timed load comes from ramen-load.

import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import { text } from "node:stream/consumers";

export const host = "127.0.0.1";

const agent = new http.Agent({ keepAlive: true });
export const silenceMs = 30_000;

/**
 * Resolves when the head of the answer is in. The request fails if the server falls silent.
 * @param {number} port
 * @param {string} method
 * @param {string} path
 * @param {unknown} [json]
 * @returns {Promise<http.IncomingMessage>}
 */
export function open(port, method, path, json) {
  return new Promise((resolve, reject) => {
    const request = http.request({ host, port, method, path, agent, timeout: silenceMs }, resolve);
    request.on("timeout", () => request.destroy(new Error(`${method} ${path}: the server fell silent`)));
    request.on("error", reject);
    request.end(json === undefined ? undefined : JSON.stringify(json));
  });
}

/**
 * The body of the answer. Rejects unless that is a 2xx.
 * @param {number} port
 * @param {string} method
 * @param {string} path
 * @param {unknown} [json]
 */
export async function call(port, method, path, json) {
  const response = await open(port, method, path, json);
  const body = await text(response);
  if (Number(response.statusCode) >= 300) throw new Error(`${method} ${path}: ${response.statusCode} ${body}`);
  return body;
}

/** For a server that cannot be told to pick a port and say which. */
export async function freePort() {
  const listener = net.createServer().listen(0, host);
  await once(listener, "listening");
  const { port } = /** @type {net.AddressInfo} */ (listener.address());
  await once(listener.close(), "close");
  return port;
}
