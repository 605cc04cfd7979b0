// These package the build that holds the binary under test. They compile nothing, and write nothing to the system.
import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { before } from "node:test";
import { curl, startCurl } from "../e2e/support/curl.js";
import { makeDirectory, makeFile } from "../e2e/support/files.js";
import { binary } from "../e2e/support/gateway.js";
import { outputOf, Program } from "../e2e/support/program.js";
import { defer, suite, test } from "../e2e/support/scope.js";

const build = dirname(binary);
const conffile = "/etc/ramen-gateway/ramen-gateway.toml";

const modeOf = (path) => statSync(path).mode & 0o777;

async function checkConfig(program, config) {
  assert.equal(await outputOf(program, ["check-config", "--config", config]), "the settings are good\n");
}

/** Serves from an empty directory; one curl publishes, and others receive and acknowledge. */
async function runMainJob(program, args) {
  const flags = ["--listen", "127.0.0.1:0", "--store", "ramen.db"];
  const gateway = new Program(program, [...args, ...flags], { cwd: makeDirectory() });
  defer(async () => {
    gateway.signal("SIGTERM");
    assert.equal((await gateway.finished()).code, 0);
  });
  const [, url] = await gateway.printed("stdout", /listening on (\S+)\n/);

  const { id } = JSON.parse(await curl(`${url}/ramen/publish`, "-d", '{"user":"alice","data":"hello"}'));
  const [, event] = await startCurl(`${url}/ramen/receive?user=alice`).printed("stdout", /^id: 1\ndata: (.*)\n/m);
  assert.deepEqual(JSON.parse(event), { id, data: "hello" });
  assert.deepEqual(JSON.parse(await curl(`${url}/ramen/ack?user=alice&seq=1`)), { pending: 0 });
  assert.match(await curl(`${url}/ramen.js`), /class RamenClient|RamenClient=class/);
}

suite("cmake --install", () => {
  const stage = makeDirectory();
  const program = join(stage, "prefix/bin/ramen-gateway");
  const sample = join(stage, "prefix/share/ramen-gateway/ramen-gateway.toml");
  before(() => outputOf("cmake", ["--install", build, "--prefix", "/prefix"], { env: { DESTDIR: stage } }));

  test("it stays under its prefix, and brings the docs", () => {
    assert.deepEqual(readdirSync(stage), ["prefix"]);
    for (const page of ["CHANGELOG.md", "docs/operations.md"]) {
      assert.ok(existsSync(join(stage, "prefix/share/doc/ramen-gateway", page)), page);
    }
  });

  test("the installed program runs the main job", () => runMainJob(program, []));

  test("the sample config is good with all its examples switched on", async () => {
    const directory = makeDirectory();
    const subject = ["-subj", "/CN=localhost", "-keyout", "privkey.pem", "-out", "fullchain.pem"];
    await outputOf("openssl", ["req", "-x509", "-newkey", "ed25519", "-nodes", ...subject], { cwd: directory });
    for (const name of ["api-keys", "jwt-secret"]) {
      await outputOf("openssl", ["rand", "-hex", "-out", join(directory, name), 32]);
    }
    const text = readFileSync(sample, "utf8").replace(/^#(?=\w)/gm, "").replaceAll(dirname(conffile), directory);
    assert.match(text, /^api-key-file = /m);
    await checkConfig(program, makeFile("all.toml", text));
  });
});

suite("the .deb", () => {
  const output = makeDirectory();
  const root = makeDirectory();
  let deb;
  before(async () => {
    await outputOf("cpack", ["--config", join(build, "CPackConfig.cmake"), "-B", output], { cwd: output });
    deb = join(output, readdirSync(output).find((name) => name.endsWith(".deb")));
    await outputOf("dpkg-deb", ["--raw-extract", deb, root]);
  });
  const field = async (name) => (await outputOf("dpkg-deb", ["--field", deb, name])).trim();

  test("it has the program's version, and depends on its libraries", async () => {
    const version = await outputOf(join(root, "usr/bin/ramen-gateway"), ["--version"]);
    assert.equal(`${await field("Package")} ${await field("Version")}\n`, version);
    const depends = await field("Depends");
    for (const library of [/libc6/, /libsqlite3/, /libssl/]) assert.match(depends, library);
  });

  test("its config is a good one, survives upgrades, and is closed to other users", async () => {
    await checkConfig(join(root, "usr/bin/ramen-gateway"), join(root, conffile));
    assert.equal(readFileSync(join(root, "DEBIAN/conffiles"), "utf8"), `${conffile}\n`);
    assert.equal(modeOf(join(root, conffile)), 0o640);
  });

  test("its maintainer scripts are executable", () => {
    for (const script of ["postinst", "prerm", "postrm"]) assert.equal(modeOf(join(root, "DEBIAN", script)), 0o755);
  });

  test("the unit's command runs the main job", async () => {
    const unit = readFileSync(join(root, "usr/lib/systemd/system/ramen-gateway.service"), "utf8");
    const words = unit.match(/^ExecStart=(.*)$/m)[1].split(" ");
    const [program, ...args] = words.map((word) => (word.startsWith("/") ? join(root, word) : word));
    await runMainJob(program, args);
  });
});
