import { join } from "node:path";
import { makeDirectory } from "./files.js";
import { outputOf, Program } from "./program.js";
import { freePort } from "./raw.js";
import { defer } from "./scope.js";
import { serve } from "./serve.js";
import { until } from "./wait.js";

/** A real `redis-server` on a free loopback port, which is killed when the test ends. */
export class Redis {
  #directory = makeDirectory();
  #flags;
  #program;

  /** `flags` may be a function of the port. */
  static async start(flags = []) {
    const redis = new Redis();
    redis.port = await freePort();
    redis.url = `redis://127.0.0.1:${redis.port}`;
    redis.#flags = typeof flags === "function" ? await flags(redis.port) : flags;
    defer(() => redis.kill());
    await redis.restart();
    return redis;
  }

  /** It comes back with what was last saved, which is nothing unless the test asked. */
  async restart() {
    await this.kill();
    const usual = ["--port", this.port, "--bind", "127.0.0.1", "--save", "", "--repl-diskless-sync-delay", 0];
    const local = ["--unixsocket", this.#socket];
    this.#program = new Program("redis-server", [...usual, ...local, ...this.#flags], { cwd: this.#directory });
    await this.#program.printed("stdout", /ready to accept connections/i);
  }

  pause() {
    return this.#program.pause();
  }

  resume() {
    this.#program.resume();
  }

  async kill() {
    this.#program?.signal("SIGKILL");
    await this.#program?.finished();
  }

  /** What `redis-cli` prints. An error from Redis is thrown. */
  async command(...args) {
    return (await outputOf("redis-cli", ["-e", "-s", this.#socket, ...args])).trim();
  }

  /** How often a command has run, in functions too. `NaN` if it never has. */
  async calls(name) {
    return Number(new RegExp(`cmdstat_${name}:calls=(\\d+)`).exec(await this.command("INFO", "commandstats"))?.[1]);
  }

  async keys() {
    return (await this.command("KEYS", "*")).split("\n").filter(Boolean);
  }

  /** All that a key holds, as text in which ASCII is as it was stored. */
  async dump(key) {
    await this.command("CONFIG", "SET", "rdbcompression", "no");
    return this.command("DUMP", key);
  }

  /** Becomes a replica, by way of `port` if that is given, and waits until it confirms writes. */
  async follow(primary, port = primary.port) {
    await this.command("REPLICAOF", "127.0.0.1", port);
    const isOnline = async () => /state=online/.test(await primary.command("INFO", "replication"));
    await until("the replica to connect", isOnline);
    await primary.replicated();
  }

  /** Waits until a replica has all that has been written here. */
  async replicated() {
    const input = "PUBLISH replicated 1\nWAIT 1 200\n";
    const confirmed = async () => /\n1\n$/.test(await outputOf("redis-cli", ["-s", this.#socket], { input }));
    await until("a replica to confirm", confirmed);
  }

  /** The tests' own way in, which needs no certificate. */
  get #socket() {
    return join(this.#directory, "redis.sock");
  }
}

/** A gateway on the Redis at `url`, and a client for it. */
export function serveOn({ url }, flags = [], options = {}) {
  return serve(["--store", url, "--threads", 1, ...flags], options);
}

/** Waits until `/readyz` has this status, and gives the answer. */
export function untilReadiness(client, status) {
  return until(`/readyz to be ${status}`, async () => {
    const answer = await client.get("/readyz");
    return answer.status === status && answer;
  });
}

/** Publishes until that is accepted, and gives the id. The message should have an idempotency key. */
export function publishPersistently(client, message) {
  return until("a publish to be accepted", async () => (await client.tryPublish(message)).json.id);
}
