// These run a copy of `dev` against stand-ins for Debian's tools, so they install and compile nothing.
import assert from "node:assert/strict";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { makeDirectory } from "../e2e/support/files.js";
import { outputOf } from "../e2e/support/program.js";
import { test } from "../e2e/support/scope.js";

const standIns = {
  "dpkg-query": `for name; do :; done; grep -qxF "$name" installed && printf 'install ok installed'`,
  "apt-get": `
    echo "$*" >>calls
    [ "$1" = install ] || exit 0
    shift
    for word; do ! grep -qxF -- "$word" absent || exit 100; done
    case " $* " in *" --simulate "*) ;; *) printf '%s\\n' "$@" >>installed ;; esac`,
  sudo: `exec "$@"`,
  cmake: "",
};

/** A system whose apt has every package but the `absent` ones. */
function makeSystem({ absent, installed = [] }) {
  const directory = makeDirectory();
  const path = (name) => join(directory, name);
  const linesOf = (name) => readFileSync(path(name), "utf8").split("\n").filter(Boolean);
  copyFileSync(new URL("../../dev", import.meta.url), path("dev"));
  for (const [name, script] of Object.entries(standIns)) {
    writeFileSync(path(name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  }
  writeFileSync(path("absent"), absent.join("\n"));
  writeFileSync(path("installed"), `${installed.join("\n")}\n`);
  return {
    boostPackages: () => linesOf("installed").filter((name) => name.startsWith("libboost")),
    /** Gives the calls that it made to apt-get. */
    async build() {
      writeFileSync(path("calls"), "");
      await outputOf("bash", [path("dev"), "build"], { env: { PATH: `${directory}:${process.env.PATH}` } });
      return linesOf("calls");
    },
  };
}

const debian12 = { absent: ["libboost-url-dev"] };
const debian13 = { absent: ["libboost1.81-dev", "libboost-url1.81-dev"] };

for (const [name, release, boost] of [
  ["Debian 12", debian12, "libboost-url1.81-dev"],
  ["Debian 13", debian13, "libboost-url-dev"],
]) {
  test(`on ${name} the first build installs ${boost}, and the second leaves apt alone`, async () => {
    const system = makeSystem(release);
    await system.build();
    assert.deepEqual(await system.build(), []);
    assert.deepEqual(system.boostPackages(), [boost]);
  });
}

test("Debian 12's default Boost, which is too old, does not pass for the one that is needed", async () => {
  const system = makeSystem({ ...debian12, installed: ["libboost-dev"] });
  await system.build();
  assert.ok(system.boostPackages().includes("libboost-url1.81-dev"));
});
