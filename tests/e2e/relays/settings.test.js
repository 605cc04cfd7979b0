import assert from "node:assert/strict";
import { runGateway } from "../support/gateway.js";
import "../support/needs_grpc.js";
import { freePort } from "../support/raw.js";
import { suite, test } from "../support/scope.js";

const peer = `127.0.0.1:${await freePort()}`;
const redis = ["--tier-redis", `redis://${peer}`];

const refused = {
  "an upstream with no port": [["--upstream", "127.0.0.1"], /--upstream.*HOST:PORT/],
  "an upstream on port 0": [["--upstream", "127.0.0.1:0"], /--upstream.*HOST:PORT/],
  "an upstream with a path": [["--upstream", `${peer}/ramen`], /--upstream.*HOST:PORT/],
  "an upstream of another scheme": [["--upstream", `ws://${peer}`], /--upstream.*HOST:PORT/],
  "a topic with no upstream": [["--upstream-topic", "a"], /--upstream-topic needs --upstream/],
  "a bad topic": [["--upstream", peer, "--upstream-topic", "a//b"], /--upstream-topic: /],
  "an upstream's key that is no header": [["--upstream", peer, "--upstream-key", "a\nb"], /--upstream-key/],
  "an upstream's key beyond ASCII": [["--upstream", peer, "--upstream-key", "열쇠"], /--upstream-key/],
  "a missing key file": [["--upstream", peer, "--upstream-key-file", "missing"], /--upstream-key-file.*missing/],
  "a tier with no gRPC": [["--tier", "core", ...redis], /--tier needs --grpc-listen/],
  "a tier with no Redis": [["--tier", "core", "--grpc-listen", "127.0.0.1:0"], /--tier-redis/],
  "a followed tier with no Redis": [["--upstream-tier", "core"], /--tier-redis/],
  "a tier's Redis that is no URL of one": [["--upstream-tier", "core", "--tier-redis", peer], /--tier-redis: /],
  "a tier's address with no tier": [["--tier-address", peer], /--tier-address needs --tier/],
  "a lease under a second": [["--tier-lease", "10ms"], /--tier-lease/],
  "a region that is no URL": [["--replicate-to", peer], /--replicate-to must be an http or https URL/],
  "a region with a query": [["--replicate-to", `http://${peer}/?a=b`], /--replicate-to/],
  "a region's key that is no header": [["--replicate-key", "a\nb"], /--replicate-key is not one line/],
};

suite("the settings of relays and regions refuse", () => {
  for (const [name, [flags, cause]] of Object.entries(refused)) {
    test(name, async () => {
      const { code, stderr } = await runGateway(["--listen", "127.0.0.1:0", ...flags]);
      assert.equal(code, 2, stderr);
      assert.match(stderr, cause);
    });
  }
});
