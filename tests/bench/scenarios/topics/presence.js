// How many frames of presence a room sends when all its members come at once, and when they all reconnect.

import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

import WebSocket from "ws";

import { withDirectory } from "../../directory.js";
import { call, host } from "../../http.js";
import { figure, table } from "../../report.js";
import { withServer } from "../../servers/server.js";

const atOnce = 250;
/** Longer than a user stays after the last connection. */
const quietMs = 6000;

/**
 * Connects each member, in place of its earlier socket, and counts the frames until none has come for a while.
 * @param {number} port
 * @param {(WebSocket | undefined)[]} sockets
 */
async function connectAll(port, sockets) {
  let frames = 0;
  const start = performance.now();
  /** @param {number} user */
  function connect(user) {
    sockets[user]?.terminate();
    const socket = new WebSocket(`ws://${host}:${port}/chat/hall/ws?user=u${user}&events=1`);
    sockets[user] = socket.on("message", () => frames++);
    return once(socket, "open");
  }
  for (let first = 0; first < sockets.length; first += atOnce)
    await Promise.all(Array.from({ length: Math.min(atOnce, sockets.length - first) }, (_, n) => connect(first + n)));
  const seconds = (performance.now() - start) / 1000;
  for (let before = -1; before !== frames; await sleep(quietMs)) before = frames;
  const { count } = JSON.parse(await call(port, "GET", "/ramen/presence?topic=chat/hall"));
  if (count !== sockets.length) throw new Error(`the room has ${count} users, and not ${sockets.length}`);
  return [figure(frames), figure(seconds)];
}

/**
 * @param {import("../../settings.js").Settings} settings
 * @param {import("../../servers/server.js").Server} server
 * @returns {Promise<import("../../report.js").Finding[]>}
 */
export function presenceStorm(settings, server) {
  /** @type {(WebSocket | undefined)[]} */
  const sockets = Array.from({ length: Math.ceil(10_000 * settings.scale) });
  return withDirectory(settings, (directory) =>
    withServer(settings, server, directory, async ({ port }) => {
      try {
        const rows = [];
        for (const step of ["connect", "reconnect"]) rows.push([step, ...(await connectAll(port, sockets))]);
        return [table([`${figure(sockets.length)} members`, "frames in all", "seconds to connect"], rows)];
      } finally {
        for (const socket of sockets) socket?.terminate();
      }
    }),
  );
}
