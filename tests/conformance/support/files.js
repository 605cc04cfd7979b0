import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";

/** The path of each file in a directory, at any depth. */
export function filesIn(directory) {
  return readdirSync(directory, { recursive: true })
    .map((name) => join(directory, name))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
}
