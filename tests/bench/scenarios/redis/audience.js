// Devices on SSE that count their messages, and acknowledge nothing by themselves.

import { setTimeout as sleep } from "node:timers/promises";

import { open, silenceMs } from "../../http.js";
import { inParallel } from "../../parallel.js";
import { payload } from "../device.js";
import { concurrency } from "./sizes.js";

/** No envelope contains it, so messages can be counted without being parsed. */
const mark = "~";
const longestIdLine = 24;

/** The data of a message that an audience counts. */
export const counted = payload(mark);

/**
 * @param {number} port
 * @param {string} query
 */
async function listen(port, query) {
  const stream = await open(port, "GET", `/ramen/receive?${query}`);
  if (stream.statusCode !== 200) throw new Error(`the stream of ${query} was answered ${stream.statusCode}`);
  const device = { query, stream, messages: 0, seq: 0 };
  let tail = "";
  // Heartbeats may be rare here. `checkOpen` reports a stream that has failed.
  stream.setTimeout(0).on("error", () => {});
  stream.setEncoding("latin1").on("data", (/** @type {string} */ chunk) => {
    for (let at = chunk.indexOf(mark); at >= 0; at = chunk.indexOf(mark, at + 1)) device.messages++;
    const text = tail + chunk;
    const id = /^id: (\d+)\n/.exec(text.slice(text.lastIndexOf("id: ")));
    if (id) device.seq = Number(id[1]);
    tail = text.slice(-longestIdLine);
  });
  return device;
}

/**
 * @param {number} port
 * @param {number} count
 * @param {(index: number) => string} queryOf A device's identity and topics.
 */
export async function connectAudience(port, count, queryOf) {
  /** @type {Awaited<ReturnType<typeof listen>>[]} */
  const devices = new Array(count);
  await inParallel(count, concurrency, async (index) => (devices[index] = await listen(port, queryOf(index))));

  function checkOpen() {
    const ended = devices.find(({ stream }) => stream.destroyed);
    if (ended) throw new Error(`the stream of ${ended.query} ended`);
  }

  return {
    checkOpen,
    /**
     * Rejects unless every device comes to have had exactly so many messages.
     * @param {number} each
     */
    async received(each) {
      for (const device of devices) {
        for (const deadline = Date.now() + silenceMs; device.messages !== each; await sleep(5)) {
          checkOpen();
          if (device.messages < each && Date.now() < deadline) continue;
          throw new Error(`${device.query} got ${device.messages} messages, not ${each}`);
        }
      }
    },
    /**
     * The path that acknowledges what a device has had.
     * @param {number} index
     * @param {number} [spared] How many of the latest messages to leave.
     */
    ackPath: (index, spared = 0) => `/ramen/ack?${devices[index].query}&seq=${devices[index].seq - spared}`,
    close: () => devices.forEach(({ stream }) => stream.destroy()),
  };
}
