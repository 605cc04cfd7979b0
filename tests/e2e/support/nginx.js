import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { makeDirectory } from "./files.js";
import { Program } from "./program.js";
import { freePort, openRaw } from "./raw.js";
import { defer } from "./scope.js";
import { sse } from "./transports.js";
import { until } from "./wait.js";

/** `text` with each `[from, to]` applied. A `from` that is absent fails, lest a test run on the real port or path. */
export function adapt(text, ...changes) {
  return changes.reduce((result, [from, to]) => {
    assert.ok(result.includes(from), `no ${from} in:\n${result}`);
    return result.replaceAll(from, () => to);
  }, text);
}

/**
 * Runs a real nginx until the test ends. `configure` makes the whole configuration from the address to listen on.
 * Gives that `address`, and `logs`, which stops nginx and gives its standard error and every `*.log` that it wrote.
 */
export async function startNginx(configure) {
  const directory = makeDirectory();
  const address = `127.0.0.1:${await freePort()}`;
  const temporaryPaths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (name) => `${name}_temp_path ${name};`,
  );
  const given = adapt(configure(address), ["http {", `http { ${temporaryPaths.join(" ")}`]);
  writeFileSync(join(directory, "nginx.conf"), `daemon off; master_process off; pid nginx.pid;\n${given}`);
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const args = ["-e", "stderr", "-p", `${directory}/`, "-c", "nginx.conf"];
  const nginx = new Program("nginx", args, { env, cwd: directory });
  const stop = (signal) => {
    nginx.signal(signal);
    return nginx.finished();
  };
  defer(() => stop("SIGKILL"));

  const probe = await until("nginx to listen", () => {
    if (nginx.exit) throw new Error(`nginx ended: ${nginx.stderr}`);
    return openRaw(`http://${address}`).catch(() => false);
  });
  probe.socket.destroy();

  async function logs() {
    await stop("SIGTERM");
    const files = readdirSync(directory).filter((name) => name.endsWith(".log"));
    return nginx.stderr + files.map((name) => readFileSync(join(directory, name), "utf8")).join("");
  }
  return { address, logs };
}

/** With this in `events`, the listener and three streams leave one connection: enough for a client, but no upstream. */
export const fewConnections = "worker_connections 8;";

/** Makes an nginx with `fewConnections` log its alert about a request that has `token` in its URL. */
export async function exhaustConnections({ address }, token) {
  const statuses = [];
  for (let device = 0; device < 4; ++device) {
    const stream = await openRaw(`http://${address}`, sse.rawRequest({ token, device }));
    statuses.push((await stream.head()).status);
  }
  assert.deepEqual(statuses, [200, 200, 200, 500]);
}
