import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

const fromRoot = (path) => fileURLToPath(new URL(`../../../${path}`, import.meta.url));

/** Compiles the Java adapter unless these very sources have been compiled against this jar, and gives the folder. */
function compileJavaAdapter(jar, classPath) {
  const folder = fromRoot("tests/conformance/adapters/java");
  const sources = readdirSync(folder).map((name) => join(folder, name));
  const digest = [jar, ...sources].reduce((hash, file) => hash.update(readFileSync(file)), createHash("sha256"));
  const classes = fromRoot(`build/conformance/${digest.digest("hex").slice(0, 16)}`);
  if (existsSync(classes)) return classes;

  // Several test files may be compiling at once. Each has its own draft, and the first rename wins.
  mkdirSync(fromRoot("build/conformance"), { recursive: true });
  const draft = mkdtempSync(`${classes}-`);
  try {
    execFileSync("javac", ["-J-XX:TieredStopAtLevel=1", "-Xlint:all", "-Werror", "-encoding", "UTF-8", "-cp", classPath, "-d", draft, ...sources]);
    renameSync(draft, classes);
  } catch (error) {
    rmSync(draft, { recursive: true });
    if (!existsSync(classes)) throw error;
  }
  return classes;
}

function javaCommand() {
  const jar = fromRoot("build/java/ramen-client.jar");
  if (!existsSync(jar)) throw new Error(`${jar} is missing; build it with ./dev java`);
  const classPath = (libraries) => [jar, libraries].join(delimiter);
  const usual = fromRoot("build/java/lib/*");
  const classes = compileJavaAdapter(jar, classPath(usual));
  const quickStart = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"];
  return ["java", ...quickStart, "-cp", [classes, classPath(process.env.RAMEN_TEST_JAVA_LIBRARIES || usual)].join(delimiter), "Adapter"];
}

const builtIn = {
  javascript: () => [process.execPath, fromRoot("tests/conformance/adapters/javascript.js")],
  java: javaCommand,
};

/** The clients to test. `command()` gives the words that start one's adapter. */
export function chosenClients() {
  const { RAMEN_TEST_ADAPTER: other, RAMEN_TEST_CLIENTS: chosen } = process.env;
  if (other) return [{ name: other, command: () => ["sh", "-c", `exec ${other}`] }];
  return (chosen?.match(/[^,\s]+/g) ?? Object.keys(builtIn)).map((name) => {
    if (!Object.hasOwn(builtIn, name)) throw new Error(`RAMEN_TEST_CLIENTS names ${name}; the clients are ${Object.keys(builtIn).join(", ")}`);
    return { name, command: builtIn[name] };
  });
}
