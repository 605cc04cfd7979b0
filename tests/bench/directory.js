// Where a server keeps its files during a run.

import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";

/**
 * Lends `use` an empty directory. It is beside the build, because the system's temporary one may be in memory.
 * @template T
 * @param {import("./settings.js").Settings} settings
 * @param {(directory: string) => Promise<T>} use
 */
export async function withDirectory(settings, use) {
  const directory = mkdtempSync(join(settings.build, "bench-"));
  const remove = () => rmSync(directory, { recursive: true, force: true });
  process.on("exit", remove);
  try {
    return await use(directory);
  } finally {
    process.off("exit", remove);
    remove();
  }
}

/**
 * Copies a store that is not being written, and flushes the copy, which a gateway's next sync would otherwise wait for.
 * @param {string} from
 * @param {string} to
 */
export function copyStore(from, to) {
  cpSync(from, to, { recursive: true });
  execFileSync("sync", ["--file-system", to]);
}

/**
 * The size of a store, with its write-ahead log and any other file beside it.
 * @param {string} directory
 */
export function directoryBytes(directory) {
  return readdirSync(directory).reduce((bytes, name) => bytes + statSync(join(directory, name)).size, 0);
}
