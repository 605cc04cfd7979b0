// Devices that come back for their backlogs, over SSE on bare sockets: Node's HTTP client would take most of the time.

import net from "node:net";

import { host, silenceMs } from "../../http.js";
import { inParallel } from "../../parallel.js";
import { request } from "../../pipeline.js";

/**
 * @typedef {object} Visit
 * @property {string} user
 * @property {string[]} backlog The data of its messages.
 * @property {boolean} [overflowed] Whether a gap comes first.
 */

/**
 * A failure also closes the socket, which is how `exchange` learns of it.
 * @param {number} port
 */
const connect = (port) => net.connect({ host, port }).on("error", () => {});

/**
 * Sends a request, and resolves to what has come once that is whole, or else when the server closes or takes too long.
 * @param {net.Socket} socket
 * @param {Buffer} bytes
 * @param {(text: string) => boolean} isWhole
 * @returns {Promise<string>}
 */
function exchange(socket, bytes, isWhole) {
  return new Promise((resolve) => {
    let text = "";
    const timer = setTimeout(finish, silenceMs);
    /** @param {Buffer} chunk */
    function read(chunk) {
      text += chunk.toString("latin1");
      if (isWhole(text)) finish();
    }
    function finish() {
      clearTimeout(timer);
      socket.off("data", read).off("close", finish);
      resolve(text);
    }
    socket.on("data", read).on("close", finish).write(bytes);
  });
}

/**
 * Resolves to the last message's number. Rejects unless the stream starts with exactly this backlog.
 * @param {net.Socket} socket
 * @param {Visit} visit
 */
async function receive(socket, { user, backlog, overflowed }) {
  const last = backlog[backlog.length - 1];
  const text = await exchange(socket, request("GET", `/ramen/receive?user=${user}`), (text) => {
    const at = text.lastIndexOf(last);
    return at >= 0 && text.includes("\n\n", at);
  });

  // A chunk holds whole events, so its framing is never within one of these lines.
  const got = Array.from(text.matchAll(/^data: (.*)\n/gm), ([, json]) => {
    const { data, reason } = JSON.parse(json);
    return data ?? reason;
  });
  const expected = overflowed ? ["overflow", ...backlog] : backlog;
  const wrong = expected.findIndex((data, i) => got[i] !== data);
  if (wrong >= 0) throw new Error(`${user} got ${got[wrong] ?? socket.errored ?? "nothing"}, not ${expected[wrong]}`);
  return parseInt(text.slice(text.lastIndexOf("\nid:", text.lastIndexOf(last)) + "\nid:".length));
}

/**
 * Rejects unless that leaves the mailbox empty.
 * @param {net.Socket} socket
 * @param {string} user
 * @param {number} seq
 */
async function acknowledge(socket, user, seq) {
  const ack = request("POST", `/ramen/ack?user=${user}&seq=${seq}`);
  const answer = await exchange(socket, ack, (text) => text.trimEnd().endsWith("}"));
  if (answer.includes('{"pending":0}')) return;
  throw new Error(`the last ack of ${user} got ${answer.split("\r\n").at(-1) || socket.errored || "no answer"}`);
}

/**
 * Each device connects, reads, acknowledges and leaves. Rejects unless each had exactly its backlog.
 * @param {number} port
 * @param {number} count
 * @param {number} width How many are connected at a time.
 * @param {(index: number) => Visit} visitOf
 */
export async function collect(port, count, width, visitOf) {
  /** @type {net.Socket[]} One device's ack leaves a connection for another's stream. */
  const spare = [];
  await inParallel(count, width, async (index) => {
    const visit = visitOf(index);
    const stream = spare.pop() ?? connect(port);
    const seq = await receive(stream, visit);
    const socket = connect(port);
    await acknowledge(socket, visit.user, seq);
    stream.destroy();
    spare.push(socket);
  });
  for (const socket of spare) socket.destroy();
}
