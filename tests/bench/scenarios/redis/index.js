// The Redis store. It is known only by the HTTP API, INFO, SLOWLOG and CPU time, so nothing here depends on its keys.

import { costs } from "./costs.js";
import { longestCall } from "./longest-call.js";
import { fanOut, perUser } from "./rates.js";
import { topicMessage } from "./topic-message.js";

/** @type {import("../index.js").Scenario[]} Each can also be run alone. */
export const redisParts = [
  { name: "redis-fan-out", about: "one topic", run: fanOut },
  { name: "redis-per-user", about: "one message a request", run: perUser },
  { name: "redis-topic", about: "what subscribers add to a message", run: topicMessage },
  { name: "redis-longest", about: "the longest call", run: longestCall },
  { name: "redis-costs", about: "costs, for sizing", run: costs },
].map(({ name, about, run }) => ({ name, title: () => `Part of redis: ${about}`, run, onlyWhenNamed: true }));

/** @param {import("../../settings.js").Settings} settings */
export async function redis(settings) {
  const findings = [];
  for (const { name, run } of redisParts) {
    console.error(`  ${name}`);
    findings.push(...(await run(settings)));
  }
  return findings;
}
