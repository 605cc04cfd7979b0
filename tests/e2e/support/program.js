import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { until, within } from "./wait.js";

const sanitizerReport = /(Address|Leak|Thread|Memory|UndefinedBehavior)Sanitizer|: runtime error: /;

const LSAN_OPTIONS = `print_suppressions=0:suppressions="${fileURLToPath(new URL("leaks.txt", import.meta.url))}"`;

const running = new Set();
process.prependListener("exit", () => running.forEach((child) => child.kill("SIGKILL")));
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

/** The caller's own settings and proxies must not reach what is tested. */
function cleanEnvironment() {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^RAMEN_|_proxy$/i.test(name)));
}

/** A child process, and what it has printed so far. */
export class Program {
  stdout = "";
  stderr = "";
  /** `{code, signal}` once it has ended. */
  exit;
  #child;
  #ended;

  /** With `input: null`, standard input stays open until `endInput`. */
  constructor(command, args, { env = {}, cwd, input = "" } = {}) {
    this.name = command;
    const child = spawn(command, args.map(String), { cwd, env: { ...cleanEnvironment(), LSAN_OPTIONS, ...env } });
    this.#child = child;
    this.pid = child.pid;
    running.add(child);
    child.stdout.setEncoding("utf8").on("data", (text) => (this.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (this.stderr += text));
    child.on("error", (error) => (this.stderr += `cannot run ${command}: ${error.message}\n`));
    child.stdin.on("error", () => {}); // It may end without reading.
    if (input !== null) this.endInput(input);
    this.#ended = new Promise((resolve) => {
      child.on("close", (code, signal) => {
        running.delete(child);
        this.exit = { code, signal };
        resolve();
      });
    });
  }

  endInput(input) {
    this.#child.stdin.end(input);
  }

  signal(name) {
    this.#child.kill(name);
  }

  /** Its other threads run on until one of them has taken the signal, which on a busy machine can be long. */
  async pause() {
    this.signal("SIGSTOP");
    const tasks = `/proc/${this.pid}/task`;
    const hasStopped = (task) => /^State:\s+T/m.test(readFileSync(`${tasks}/${task}/status`, "utf8"));
    await until(`${this.name} to stop`, () => {
      try {
        return readdirSync(tasks).every(hasStopped);
      } catch (error) {
        // A thread has just ended.
        if (this.exit || !["ENOENT", "ESRCH"].includes(error.code)) throw error;
      }
    });
  }

  resume() {
    this.signal("SIGCONT");
  }

  /** Waits for `pattern` on "stdout" or "stderr", and returns the match. */
  printed(stream, pattern) {
    const what = () => `${pattern} on the ${stream} of ${this.#summary()}`;
    return until(what, () => {
      const match = this[stream].match(pattern);
      assert.ok(match || !this.exit, `it ended without ${match || what()}`);
      return match;
    });
  }

  /** Waits for it to end, and fails on a sanitizer's report. */
  async finished() {
    try {
      await within(() => `the end of ${this.#summary()}`, this.#ended);
    } finally {
      this.signal("SIGKILL");
    }
    assert.ok(!sanitizerReport.test(this.stderr), `a sanitizer reported:\n${this.stderr}`);
    return { ...this.exit, stdout: this.stdout, stderr: this.stderr };
  }

  #summary() {
    return `${this.name}\nstdout: ${this.stdout.slice(-2000)}\nstderr: ${this.stderr.slice(-4000)}`;
  }
}

/** Runs a program to its end: `{code, signal, stdout, stderr}`. */
export function run(command, args, options) {
  return new Program(command, args, options).finished();
}

/** The standard output of a program that must succeed. */
export async function outputOf(command, args, options) {
  const { code, stdout, stderr } = await run(command, args, options);
  assert.equal(code, 0, `${command} ${args.join(" ")} failed: ${stderr}${stdout}`);
  return stdout;
}
