import { writeFileSync } from "node:fs";
import { until } from "./wait.js";

/** Puts a new secret in one of a gateway's key files, sends SIGHUP, and waits until it has been read. */
export async function rotate(gateway, file, secret) {
  const start = gateway.stderr.length;
  writeFileSync(file, `${secret}\n`);
  gateway.program.signal("SIGHUP");
  await until(
    () => `the keys to be reloaded\n${gateway.stderr.slice(start)}`,
    () => gateway.stderr.includes("reloaded the keys", start),
  );
}
