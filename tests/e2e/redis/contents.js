import { untilEqual } from "../support/wait.js";

const search = `local found = {}
  for _, key in ipairs(redis.call('KEYS', '*')) do
    if (key .. (redis.call('DUMP', key) or '')):find(ARGV[1], 1, true) then found[#found + 1] = key end
  end
  return found`;

/** The keys, of a Redis or a cluster, that have `text` in their name or in what they hold. */
export async function keysWith(text, redis) {
  const keys = [];
  for (const node of redis.nodes ?? [redis]) {
    await node.command("CONFIG", "SET", "rdbcompression", "no");
    keys.push(...(await node.command("EVAL", search, 0, text)).split("\n").filter(Boolean));
  }
  return keys;
}

export function untilWiped(text, redis) {
  return untilEqual(`the keys with ${text}`, () => keysWith(text, redis), []);
}
