// The command line.

import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

import { claimCores } from "./process.js";

/**
 * @typedef {object} Settings
 * @property {boolean} help
 * @property {string[]} names The scenarios asked for.
 * @property {number} runs
 * @property {number} seconds
 * @property {number} churnSeconds
 * @property {number} devices
 * @property {number} scale
 * @property {string} build
 * @property {string} [baseline] Another build, to compare with.
 * @property {string} [chart] The file to draw it in.
 * @property {{server: number, load: number, second: number}} cores
 */

export const optionsHelp = `\
  --runs N           runs of each server; figures are their median (3)
  --seconds S        measured publishing in each run (3)
  --churn-seconds S  length of churn (600)
  --devices N        devices in offline and grants (1000000)
  --scale X          multiplies the sizes in redis, retained and presence, for a quick try (1)
  --chart FILE       also draw the headline comparisons, as SVG
  --build DIR        where ramen-gateway and the benchmark's programs are (build)
  --baseline DIR     where another ramen-gateway is, for baseline`;

/**
 * @param {string[]} args
 * @returns {Settings}
 */
export function parseSettings(args) {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      help: { type: "boolean", short: "h", default: false },
      runs: { type: "string", default: "3" },
      seconds: { type: "string", default: "3" },
      chart: { type: "string" },
      baseline: { type: "string" },
      "churn-seconds": { type: "string", default: "600" },
      devices: { type: "string", default: "1000000" },
      scale: { type: "string", default: "1" },
      build: { type: "string", default: fileURLToPath(new URL("../../build", import.meta.url)) },
    },
  });

  /**
   * @param {"runs" | "seconds" | "churn-seconds" | "devices" | "scale"} name
   * @param {"number" | "whole number"} kind
   */
  function positive(name, kind) {
    const number = Number(values[name]);
    if (number > 0 && (kind === "number" ? Number.isFinite(number) : Number.isInteger(number))) return number;
    throw new Error(`--${name} needs a ${kind} above 0, not '${values[name]}'`);
  }

  return {
    help: values.help,
    names: positionals,
    runs: positive("runs", "whole number"),
    seconds: positive("seconds", "number"),
    churnSeconds: positive("churn-seconds", "whole number"),
    devices: positive("devices", "whole number"),
    scale: positive("scale", "number"),
    build: resolve(values.build),
    baseline: values.baseline && resolve(values.baseline),
    chart: values.chart,
    cores: claimCores(),
  };
}
