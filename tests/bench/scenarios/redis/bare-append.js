// The least that Redis can do for a message: a function that appends it to a stream, and publishes it.

import net from "node:net";

import { host, silenceMs } from "../../http.js";
import { cpuMicroseconds } from "../../process.js";
import { payload } from "../device.js";
import { concurrency } from "./sizes.js";
import { withBareRedis } from "./stage.js";

const rounds = 20;
const data = JSON.stringify(payload(""));

// The numbers are strings, which Redis would otherwise have to format at each call.
const library = `#!lua name=bare
redis.register_function('append', function(keys, args)
  redis.call('XADD', keys[1], 'MAXLEN', '~', '4096', '*', 'm', args[1])
  return redis.call('SPUBLISH', keys[1], args[1])
end)`;

/** @param {string[]} words In ASCII. */
const encode = (...words) => `*${words.length}\r\n${words.map((word) => `$${word.length}\r\n${word}\r\n`).join("")}`;

/**
 * A connection on which all that Redis will say is known beforehand.
 * @param {number} port
 */
function connect(port) {
  const socket = net.connect({ host, port, noDelay: true }).setEncoding("latin1");
  socket.setTimeout(silenceMs, () => socket.destroy(new Error("Redis fell silent")));
  // `expect` learns of a failure by reading.
  const chunks = socket.on("error", () => {})[Symbol.asyncIterator]();
  return {
    socket,
    /** @param {string} expected */
    async expect(expected) {
      for (let at = 0; at < expected.length; ) {
        const { value: text } = await chunks.next();
        if (!text || !expected.startsWith(text, at)) throw new Error(`Redis said ${text?.slice(0, 200) ?? "no more"}`);
        at += text.length;
      }
    },
  };
}

/**
 * Redis's CPU time for one call. To keep that low, the streams exist beforehand and each batch is one write.
 * @param {import("../../settings.js").Settings} settings
 * @param {number} keyCount
 */
export function bareAppendMicroseconds(settings, keyCount) {
  const keys = Array.from({ length: keyCount }, (_, i) => `u${i}`);
  const calls = keys.map((key) => encode("FCALL", "append", "1", key, data));
  const notices = keys.map((key) => encode("smessage", key, data));

  return withBareRedis(settings, async (redis) => {
    redis.ask("FUNCTION", "LOAD", library);
    const [caller, listener] = [connect(redis.port), connect(redis.port)];
    async function callForEachKey() {
      for (let first = 0; first < keyCount; first += concurrency) {
        const batch = calls.slice(first, first + concurrency);
        caller.socket.write(batch.join(""));
        await caller.expect(":1\r\n".repeat(batch.length));
        await listener.expect(notices.slice(first, first + concurrency).join(""));
      }
    }

    try {
      listener.socket.write(keys.map((key) => encode("SSUBSCRIBE", key)).join(""));
      await listener.expect(keys.map((key, i) => `*3${encode("ssubscribe", key).slice(2)}:${i + 1}\r\n`).join(""));
      await callForEachKey();
      const before = cpuMicroseconds(redis.child.pid);
      for (let round = 0; round < rounds; round++) await callForEachKey();
      return (cpuMicroseconds(redis.child.pid) - before) / (rounds * keyCount);
    } finally {
      for (const { socket } of [caller, listener]) socket.destroy();
    }
  });
}
