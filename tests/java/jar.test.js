import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { codeBlocks, shown } from "../e2e/support/docs.js";
import { makeFile } from "../e2e/support/files.js";
import { outputOf } from "../e2e/support/program.js";
import { test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { compile, jar, startJava } from "./support.js";

/** What javap says of every class in the jar, one text for each. */
async function disassemble(...flags) {
  const names = (await outputOf("jar", ["--list", "--file", jar])).match(/^\S+(?=\.class$)/gm);
  return (await outputOf("javap", ["-v", ...flags, "-cp", jar, ...names])).split(/^Classfile /m).slice(1);
}

test("the manual's first example runs as written", async () => {
  const { gateway, client } = await serve();
  const [source] = codeBlocks("java.md", "java");
  const program = startJava(compile(makeFile("Hello.java", source)), "Hello", [gateway.url]);
  await program.printed("stdout", shown(codeBlocks("java.md", "text")[0]));
  await client.publish({ user: "alice", data: "more" });
  await program.printed("stdout", /"more"/);
  assert.equal(program.stderr, "");
});

test("the jar is Java 8, and uses only what is known to be in Android API 21", async () => {
  const text = (await disassemble("-p")).join("");
  assert.deepEqual(new Set(text.match(/major version: \d+/g)), new Set(["major version: 52"]));

  const used = new Set();
  for (const [, name] of text.matchAll(/= (?:Class|\w*[Mm]ethodref|Fieldref) .*\/\/ +(\S+)$/gm)) used.add(name.replaceAll('"', ""));
  // Android's build tools turn lambdas into classes, which need nothing of java.lang.invoke.
  const ofPlatform = [...used].filter((name) => !/^(\[|ramen\/|okhttp3\/|okio\/|java\/lang\/invoke\/)/.test(name));
  const known = readFileSync(new URL("android-21.txt", import.meta.url), "utf8").match(/^\w.*/gm);
  assert.deepEqual(ofPlatform.sort(), known);
  // A lambda's interface is named only in descriptors.
  assert.doesNotMatch(text, /java\/(util\/(function|stream)|time|nio\/file)\//);
});

test("every reference that the public API takes or gives says whether it may be null", async () => {
  const publicClasses = (await disassemble("-public")).filter((text) => /^public /m.test(text));
  const methods = publicClasses.flatMap((text) => text.match(/^ {2}public .*\(.*\n( {4}.*\n|\n(?= {4}))+/gm) ?? []);
  const written = methods.filter((text) => !/ACC_SYNTHETIC| (values|valueOf)\(/.test(text));
  assert.ok(written.length > 80, `only ${written.length} methods were found`);

  const lacking = written.filter((text) => {
    const [, parameters, result] = text.match(/descriptor: \((.*)\)(.*)/);
    const types = parameters.match(/\[*(L[^;]+;|\w)/g) ?? [];
    const places = types.flatMap((type, index) => (type.length > 1 ? [`METHOD_FORMAL_PARAMETER, param_index=${index}`] : []));
    if (result.length > 1 && !text.includes("public T ")) places.push("METHOD_RETURN");
    return places.some((place) => !new RegExp(`${place}\\n +org.jetbrains.annotations.(NotNull|Nullable)`).test(text));
  });
  assert.deepEqual(lacking.map((text) => text.split("\n")[0]), []);
});
