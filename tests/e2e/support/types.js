import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { makeDirectory } from "./files.js";

/** The text of a file of types, from types by name. */
export function typesText(types) {
  const lines = Object.entries(types).flatMap(([name, type]) => [
    "[[type]]",
    ...Object.entries({ name, ...type }).map(([key, value]) => `${key} = ${JSON.stringify(value)}`),
  ]);
  return `${lines.join("\n")}\n`;
}

/** Writes `types.toml` in a new directory, and `files` by their paths from there. What is not text is written as JSON. */
export function typeFlags(types, files = {}) {
  const directory = join(makeDirectory(), "types");
  const all = { "types.toml": typeof types === "string" ? types : typesText(types), ...files };
  for (const [name, content] of Object.entries(all)) {
    const path = join(directory, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
  }
  return ["--types", join(directory, "types.toml")];
}

export const positionSchema = {
  type: "object",
  required: ["lat", "lon"],
  additionalProperties: false,
  properties: { lat: { type: "number", minimum: -90, maximum: 90 }, lon: { type: "number" } },
};
