import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** @import { ProgressStorage } from "../client/options.js" */

/**
 * A `storage` for Node, with a file for each key. A file is replaced whole, so a kill leaves the old one or the new.
 * @param {string} directory It is made if it is missing.
 * @returns {ProgressStorage}
 */
export function fileStorage(directory) {
  const pathOf = (/** @type {string} */ key) => join(directory, `${createHash("sha256").update(key).digest("hex").slice(0, 32)}.json`);
  return {
    getItem(key) {
      try {
        return readFileSync(pathOf(key), "utf8");
      } catch (error) {
        if (/** @type {NodeJS.ErrnoException} */ (error).code === "ENOENT") return null;
        throw error;
      }
    },
    setItem(key, value) {
      mkdirSync(directory, { recursive: true });
      writeFileSync(`${pathOf(key)}.new`, value, { mode: 0o600 });
      renameSync(`${pathOf(key)}.new`, pathOf(key));
    },
    removeItem(key) {
      for (const path of [pathOf(key), `${pathOf(key)}.new`]) rmSync(path, { force: true });
    },
  };
}
