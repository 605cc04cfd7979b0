import { execFileSync } from "node:child_process";
import { join } from "node:path";

import { call, host } from "../http.js";
import { startPinned } from "../process.js";
import { announcedPort, whenStarted } from "./server.js";

/**
 * @typedef {import("./server.js").Server} Server
 * @typedef {import("../settings.js").Settings} Settings
 */

/**
 * Resolves once it listens.
 * @param {Settings} settings
 * @param {string} directory
 * @param {string[]} flags
 * @param {1 | 2} threads Its event loops, and the cores that it may use.
 */
async function launch(settings, directory, flags, threads) {
  const program = join(settings.build, "ramen-gateway");
  const command = [program, "--listen", `${host}:0`, "--threads", `${threads}`, ...flags];
  // The caller's RAMEN_ variables must not change what is measured.
  const env = Object.fromEntries(Object.entries(process.env).filter(([key]) => !key.startsWith("RAMEN_")));
  const cores = [settings.cores.server, settings.cores.second].slice(0, threads);
  const child = startPinned(cores, command, { cwd: directory, env });
  return { port: await announcedPort(child), pids: [child.pid], child };
}

/**
 * A variant of the gateway. A relative path in `flags` is within the run's own directory.
 * @param {string} name
 * @param {string[]} flags
 * @param {1 | 2} [threads]
 * @returns {Server}
 */
export function gateway(name, flags, threads = 1) {
  return {
    name,
    dialect: "ramen",
    transports: ["sse", "websocket"],
    async start(settings, directory) {
      const instance = await launch(settings, directory, flags, threads);
      await whenStarted(instance.child, () => call(instance.port, "GET", "/readyz"));
      return instance;
    },
  };
}

export const sqliteFlags = ["--store", "ramen.db"];

export const onMemory = gateway("Ramen, memory", ["--store", "memory"]);
export const onSqlite = gateway("Ramen, SQLite", sqliteFlags);
export const syncModes = ["full", "normal"].map((mode) =>
  gateway(`Ramen, SQLite, --sync ${mode}`, [...sqliteFlags, "--sync", mode]),
);
export const onTwoThreads = gateway("Ramen, SQLite, two threads", sqliteFlags, 2);

/** @type {Server} */
export const overTls = {
  ...onSqlite,
  name: "Ramen, SQLite, TLS",
  loadFlags: { tls: "on" },
  start(settings, directory) {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem"];
    const certificate = ["-x509", "-subj", `/CN=${host}`, "-out", "cert.pem"];
    execFileSync("openssl", ["req", ...key, ...certificate], { cwd: directory, stdio: "pipe" });
    return launch(settings, directory, [...sqliteFlags, "--tls-cert", "cert.pem", "--tls-key", "key.pem"], 1);
  },
};
