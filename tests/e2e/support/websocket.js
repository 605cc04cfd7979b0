import WebSocket from "ws";
import { readAnswer } from "./http.js";
import { defer } from "./scope.js";
import { within } from "./wait.js";

/** The gateway answered with a status where a stream was asked for. */
export class Refusal extends Error {
  constructor(answer) {
    super(`refused with ${answer.status} ${answer.text}`);
    this.answer = answer;
  }
}

/** The answer with which an attempt to connect is refused. */
export async function refusalOf(connecting) {
  try {
    await connecting;
  } catch (error) {
    if (error instanceof Refusal) return error.answer;
    throw error;
  }
  throw new Error("the connection was accepted");
}

/**
 * Opens a socket with npm's `ws`. `listen` is called first, since frames may come with the handshake's answer.
 * It offers compression only if told to, since many tests fill a link with one repeated letter.
 */
export function openWebSocket(url, options, listen) {
  // With a shared agent, a refused socket would go back to the pool, and be terminated under its next request.
  const socket = new WebSocket(url.replace(/^http/, "ws"), { perMessageDeflate: false, ...options, agent: undefined });
  defer(() => socket.terminate());
  listen(socket);
  const opened = new Promise((resolve, reject) => {
    socket.on("open", () => resolve(socket)).on("error", reject);
    socket.on("unexpected-response", (_, response) => {
      readAnswer(response).then((answer) => reject(new Refusal(answer)), reject);
    });
  });
  return within(`the WebSocket handshake at ${url}`, opened);
}
