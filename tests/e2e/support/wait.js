import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";

/** Long enough for an unoptimised sanitizer build on a busy machine. Only a failing test waits it out. */
const deadlineMs = Number(process.env.RAMEN_TEST_DEADLINE_MS ?? 60_000);

/** Resolves with the first truthy result of `probe`. `what` names it in the error, and may be a function. */
export async function until(what, probe) {
  const end = Date.now() + deadlineMs;
  for (let pauseMs = 2; ; pauseMs = Math.min(2 * pauseMs, 50)) {
    const result = await probe();
    if (result) return result;
    if (Date.now() > end) throw timedOut(what);
    await sleep(pauseMs);
  }
}

/** Waits until `probe` gives something that deeply equals `expected`. */
export async function untilEqual(what, probe, expected) {
  let actual;
  await until(
    () => `${what} to be ${JSON.stringify(expected)}, not ${JSON.stringify(actual)}`,
    async () => isDeepStrictEqual((actual = await probe()), expected),
  );
}

/** For a time that only the clock can show, as while a gateway is down. */
export function untilClock(time) {
  return until(`the clock to pass ${new Date(time).toISOString()}`, () => Date.now() > time);
}

/** `promise`, or a rejection if it takes past the deadline. */
export function within(what, promise) {
  let timer;
  const late = new Promise((_, reject) => {
    timer = setTimeout(() => reject(timedOut(what)), deadlineMs);
  });
  return Promise.race([promise, late]).finally(() => clearTimeout(timer));
}

function timedOut(what) {
  return new Error(`timed out waiting for ${typeof what === "function" ? what() : what}`);
}
