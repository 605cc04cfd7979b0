import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import { makeDirectory } from "../support/files.js";
import { outputOf } from "../support/program.js";

export const sqlite = (path, sql, options = []) => outputOf("sqlite3", ["-init", "/dev/null", ...options, path, sql]);

export const storeOf = (gateway) => join(gateway.directory, "ramen.db");

export function filesIn(directory) {
  return Object.fromEntries(readdirSync(directory).map((name) => [name, readFileSync(join(directory, name))]));
}

/** The path of a fresh copy of a store in format 1, whose gateway ended by "stop" or "kill". */
export function copyOfVersion1(ending) {
  const path = join(makeDirectory(), "ramen.db");
  for (const suffix of ["", "-wal"]) {
    const fixture = new URL(`fixtures/version_1_${ending}.db${suffix}.gz`, import.meta.url);
    if (existsSync(fixture)) writeFileSync(path + suffix, gunzipSync(readFileSync(fixture)));
  }
  return path;
}

/** The path of disk_shim.cpp as a library. */
export async function buildDiskShim() {
  const shim = join(makeDirectory(), "disk_shim.so");
  await outputOf("c++", ["-shared", "-fPIC", "-o", shim, fileURLToPath(new URL("disk_shim.cpp", import.meta.url))]);
  return shim;
}
