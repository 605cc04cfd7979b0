import { createHmac } from "node:crypto";
import { makeFile } from "./files.js";
import { serve } from "./serve.js";
import { range } from "./values.js";
import { until } from "./wait.js";

function tomlValue(value) {
  if (Array.isArray(value) || typeof value !== "object") return JSON.stringify(value);
  return `{ ${Object.entries(value).map(([key, each]) => `${JSON.stringify(key)} = ${tomlValue(each)}`)} }`;
}

/** The text of a rule file, from rules by name. A rule with no source is on the topic of its name. */
export function ruleText(rules) {
  const lines = Object.entries(rules).flatMap(([name, rule]) => {
    const keys = { name, ...(!rule.every && !rule.stream && { on: name }), ...rule };
    return ["[[trigger]]", ...Object.entries(keys).map(([key, value]) => `${key} = ${tomlValue(value)}`)];
  });
  return `${lines.join("\n")}\n`;
}

export function triggerFlags(rules) {
  return ["--triggers", makeFile("triggers.toml", typeof rules === "string" ? rules : ruleText(rules))];
}

/** As `serve`, with these rules. `file` is their path. */
export async function serveRules(rules, flags = [], options = {}) {
  const [flag, file] = triggerFlags(rules);
  return { ...(await serve([flag, file, "--threads", 2, ...flags], options)), file };
}

/** How often a rule has had an outcome, on all of a client's gateways. */
export async function outcomeCount(client, rule, outcome) {
  const series = `ramen_trigger_events_total{rule="${rule}",outcome="${outcome}"}`;
  const counts = await Promise.all(range(client.gatewayCount ?? 1).map(() => client.metric(series)));
  return counts.reduce((sum, count) => sum + count);
}

/** Waits until the rule's outcomes have exactly these counts. */
export async function untilOutcomes(client, rule, expected) {
  for (const [outcome, count] of Object.entries(expected)) {
    let actual;
    await until(
      () => `${rule} to have ${outcome} ${count} times, not ${actual}`,
      async () => (actual = await outcomeCount(client, rule, outcome)) === count,
    );
  }
}

/** The `X-Ramen-Signature` that a webhook's call has if it was signed with `secret`. */
export function signatureOf({ headers, body }, secret) {
  return `sha256=${createHmac("sha256", secret).update(`${headers["x-ramen-timestamp"]}.${body}`).digest("hex")}`;
}
