import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { delimiter } from "node:path";
import { fileURLToPath } from "node:url";
import { makeDirectory } from "../e2e/support/files.js";
import { Program } from "../e2e/support/program.js";
import { defer } from "../e2e/support/scope.js";

const fromHere = (path) => fileURLToPath(new URL(path, import.meta.url));

export const jar = fromHere("../../build/java/ramen-client.jar");

const classPath = (...more) => [...more, jar, process.env.RAMEN_TEST_JAVA_LIBRARIES || fromHere("../../build/java/lib/*")].join(delimiter);

/** Compiles Java files against the client, and gives the folder of their classes. */
export function compile(...files) {
  const classes = makeDirectory();
  execFileSync("javac", ["-J-XX:TieredStopAtLevel=1", "-encoding", "UTF-8", "-cp", classPath(), "-d", classes, ...files]);
  return classes;
}

/** Starts a JVM that is killed when the test ends. Its standard input stays open. */
export function startJava(classes, name, args = []) {
  const flags = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx96m", "-cp", classPath(classes)];
  const program = new Program("java", [...flags, name, ...args], { input: null, cwd: makeDirectory() });
  defer(() => program.signal("SIGKILL"));
  return program;
}

let programs;

/** Starts one of the classes in programs/. */
export function start(name, ...args) {
  programs ??= compile(...readdirSync(fromHere("programs")).map((file) => fromHere(`programs/${file}`)));
  return startJava(programs, `programs.${name}`, args);
}

/** The lines that a program printed. It must end by itself, and well. */
export async function linesOf(program) {
  const { code, stdout, stderr } = await program.finished();
  if (code !== 0) throw new Error(`it ended with ${code}:\n${stdout}${stderr}`);
  return stdout.split("\n").slice(0, -1);
}
