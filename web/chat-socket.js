/** One WebSocket to a room, which ends when it is closed or found dead. */

import { RamenError } from "./ramen.js";

/** @import { ChatMessage } from "./chat-api.js" */

/**
 * @typedef {object} Frame
 * @property {ChatMessage} [message]
 * @property {{ message_id?: string, room?: string }} [deleted]
 * @property {{ username: string }} [typing]
 * @property {{ username: string, online: boolean }} [presence]
 * @property {boolean} [presence_stale]
 */

/** @typedef {{ awayMs: number, routine?: boolean }} Ending `routine` if nothing is known to be wrong. */

const CHECK_INTERVAL_MS = 5000;
/** Only a missed post gives a dead socket away, so a socket is replaced after this many checks with no frame. */
const MOST_QUIET_CHECKS = 12;
/** The close codes of a gateway that is stopping or overloaded, which many sockets get at once. */
const CROWD_CLOSE_CODES = [1001, 1013];

/** The same spread that the gateway gives its devices in `bye`. */
const scatterMs = () => 1000 + 5000 * Math.random();

/**
 * @param {WebSocket} socket
 * @param {object} owner
 * @param {() => void} owner.onOpen
 * @param {() => void} owner.onSteady It has stayed open for a while.
 * @param {(frame: Frame) => void} owner.onFrame
 * @param {() => Promise<boolean>} owner.isBehind Whether the room has a message that has not come.
 * @returns {{ ended: Promise<Ending>, drop: () => void, send: (frame: object) => void }}
 */
export function watchSocket(socket, { onOpen, onSteady, onFrame, isBehind }) {
  /** Zero if a frame has come since the last check. */
  let quietChecks = 1;
  let behind = false;
  let asking = false;
  /** @type {(ending: Ending) => void} */
  let resolve;
  const ended = new Promise((settle) => (resolve = settle));

  const drop = (awayMs = 0, routine = false) => {
    clearInterval(timer);
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
    resolve({ awayMs, routine });
  };
  // Scripts cannot see pings. A quiet socket is dead if the room has moved on without it, or cannot be asked.
  const check = async () => {
    if (socket.readyState !== WebSocket.OPEN || (behind && quietChecks > 0)) return drop();
    if (asking) return;
    if (quietChecks >= MOST_QUIET_CHECKS) return drop(0, true);
    onSteady();
    behind = false;
    asking = true;
    if (quietChecks++ > 0) behind = await isBehind();
    asking = false;
  };
  const timer = setInterval(() => check().catch((error) => drop(RamenError.wrap(error).retryAfterMs)), CHECK_INTERVAL_MS);

  socket.binaryType = "arraybuffer";
  socket.onopen = onOpen;
  socket.onclose = ({ code }) => drop(CROWD_CLOSE_CODES.includes(code) ? scatterMs() : 0);
  socket.onmessage = ({ data }) => {
    quietChecks = 0;
    // With `--chat-frames android` a post's frame is binary, and is the message itself.
    onFrame(typeof data === "string" ? JSON.parse(data) : { message: JSON.parse(new TextDecoder().decode(data)) });
  };
  return { ended, drop: () => drop(), send: (frame) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(frame)) };
}
