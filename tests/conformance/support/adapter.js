import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { within } from "../../e2e/support/wait.js";

/** A running adapter, which holds any number of clients. docs/writing-a-client.md has its protocol. */
export class Adapter {
  /** The optional calls that its client has. */
  abilities;
  #child;
  #ended;
  #stderr = "";
  #lastNumber = 0;
  /** What takes the outcome of each call, by `ref`. */
  #calls = new Map();
  /** What takes the events of each client. */
  #listeners = new Map();

  static async start([command, ...args]) {
    const adapter = new Adapter(spawn(command, args));
    ({ abilities: adapter.abilities } = await adapter.#outcome(undefined, "the adapter's first line"));
    return adapter;
  }

  constructor(child) {
    this.#child = child;
    child.stdin.on("error", () => {}); // Its end is reported by the calls that wait.
    child.stderr.setEncoding("utf8").on("data", (text) => (this.#stderr += text));
    child.on("error", (error) => (this.#stderr += error.message));
    this.#ended = new Promise((resolve) => child.on("close", resolve));
    createInterface({ input: child.stdout }).on("line", (text) => this.#take(JSON.parse(text)));
  }

  /** Gives the number of a new client. For an event that asks, `listener` gives the answer, or throws. */
  listen(listener) {
    this.#listeners.set(++this.#lastNumber, listener);
    return this.#lastNumber;
  }

  /** The promise of the result, which also has the call's `ref`. It rejects with the fields of the client's error. */
  call(client, call, fields) {
    const ref = ++this.#lastNumber;
    this.#write({ client, ref, call, ...fields });
    const result = this.#outcome(ref, `the result of ${call}`).then(({ result, error }) => {
      if (error) throw Object.assign(new Error(), error);
      return result;
    });
    result.catch(() => {}); // A scenario may look at it later.
    return Object.assign(result, { ref });
  }

  /** As `kill -9`. */
  async kill() {
    this.#child.kill("SIGKILL");
    await this.#ended;
  }

  async #outcome(ref, what) {
    const outcome = new Promise((resolve) => this.#calls.set(ref, resolve));
    const line = await within(() => `${what}\n${this.#stderr.slice(-2000)}`, Promise.race([outcome, this.#ended.then(() => null)]));
    this.#calls.delete(ref);
    if (!line) throw new Error(`the adapter ended before ${what}:\n${this.#stderr.slice(-4000)}`);
    return line;
  }

  async #take(line) {
    if (!line.event) return this.#calls.get(line.ref)?.(line);
    const listener = this.#listeners.get(line.client);
    if (!line.ask) return listener(line);
    try {
      this.#write({ answer: line.ask, value: await listener(line) });
    } catch {
      this.#write({ answer: line.ask, fail: true });
    }
  }

  #write(line) {
    this.#child.stdin.write(`${JSON.stringify(line)}\n`);
  }
}
