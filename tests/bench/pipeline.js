// Requests written straight to sockets, for work in which Node's HTTP client would cost more than the server does.

import net from "node:net";

import { host, silenceMs } from "./http.js";

/**
 * The bytes of a request.
 * @param {string} method
 * @param {string} path
 * @param {unknown} [json]
 */
export function request(method, path, json) {
  const body = json === undefined ? "" : JSON.stringify(json);
  const head = `${method} ${path} HTTP/1.1\r\nHost: ${host}\r\nContent-Length: ${Buffer.byteLength(body)}`;
  return Buffer.from(`${head}\r\n\r\n${body}`);
}

/**
 * Counts the whole answers at the start of `text`. Throws at one that is not a 2xx.
 * @param {string} text A character for each byte.
 */
function takeAnswers(text) {
  for (let answers = 0, at = 0; ; answers++) {
    const headEnd = text.indexOf("\r\n\r\n", at);
    if (headEnd < 0) return { answers, rest: text.slice(at) };
    const head = text.slice(at, headEnd);
    const length = /^content-length: *(\d+)/im.exec(head)?.[1];
    if (length === undefined) throw new Error(`an answer has no length: ${head}`);
    const end = headEnd + 4 + Number(length);
    if (end > text.length) return { answers, rest: text.slice(at) };
    if (!head.startsWith("HTTP/1.1 2")) throw new Error(`${head.split("\r")[0]}: ${text.slice(headEnd + 4, end)}`);
    at = end;
  }
}

/**
 * Sends `count` requests, and resolves at the last answer. Rejects unless each is a 2xx.
 * @param {number} port
 * @param {number} count
 * @param {(index: number) => Buffer} requestOf
 * @param {{connections?: number, depth?: number}} [options] `depth` is how many may be unanswered on a connection.
 */
export async function pipeline(port, count, requestOf, { connections = 1, depth = 1 } = {}) {
  let next = 0;
  async function converse() {
    const socket = net.connect({ host, port, noDelay: true }).setEncoding("latin1");
    socket.setTimeout(silenceMs, () => socket.destroy(new Error("the server fell silent")));
    let unanswered = 0;
    let partial = "";
    function topUp() {
      const requests = [];
      for (; unanswered < depth && next < count; unanswered++) requests.push(requestOf(next++));
      if (requests.length > 0) socket.write(Buffer.concat(requests));
    }

    topUp();
    if (unanswered === 0) return socket.destroy();
    for await (const text of socket) {
      const { answers, rest } = takeAnswers(partial + text);
      partial = rest;
      unanswered -= answers;
      topUp();
      if (unanswered === 0) return;
    }
    throw new Error(`the server closed a connection with ${unanswered} requests unanswered`);
  }
  await Promise.all(Array.from({ length: connections }, converse));
}
