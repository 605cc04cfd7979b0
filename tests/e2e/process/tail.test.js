import assert from "node:assert/strict";
import { binary } from "../support/gateway.js";
import { Program } from "../support/program.js";
import { defer, test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer, keyFlags, makeToken } from "../support/tokens.js";
import { sse } from "../support/transports.js";
import { pluck, range } from "../support/values.js";
import { until } from "../support/wait.js";

function startTail(gateway, ...args) {
  const tail = new Program(binary, ["tail", "--url", gateway.url, ...args]);
  defer(() => tail.signal("SIGKILL"));
  return tail;
}

/** The JSON lines of a tail that ends well. */
async function linesOf(tail) {
  const { code, stdout, stderr } = await tail.finished();
  assert.equal(code, 0, stderr);
  return stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
}

const online = (client, identity) => until("tail to connect", async () => (await client.device(identity))?.online);

test("it prints JSON lines, and acknowledges just what it printed", async () => {
  const { gateway, client } = await serve();
  const ids = await client.publish(range(5).map((data) => ({ user: "alice", type: "n", data })));
  const lines = await linesOf(startTail(gateway, "--user", "alice", "--device", "laptop", "--count", 3));
  assert.deepEqual(
    lines.map(({ id, type, data }) => [id, type, data]),
    range(3).map((n) => [ids[n], "n", n]),
  );
  assert.deepEqual(pluck((await client.mailbox({ user: "alice", device: "laptop" })).pending, "id"), ids.slice(3));
});

test("it acknowledges while it runs", async () => {
  const { gateway, client } = await serve();
  const ids = await client.publish(range(600).map((data) => ({ user: "alice", data })));
  await startTail(gateway, "--user", "alice", "--device", "laptop").printed("stdout", new RegExp(ids.at(-1)));
  await until("an ack", async () => (await client.device({ user: "alice", device: "laptop" })).pending < 256);
});

test("it prints a withdrawal, and acknowledges it", async () => {
  const { gateway, client } = await serve();
  const identity = { user: "alice", device: "laptop", app: "shell" };
  const stream = await client.connect(sse, identity);
  const [message_id, id] = await client.publish([1, 2].map((data) => ({ user: "alice", data })));
  await stream.take(2);
  await client.withdraw(message_id, { user: "alice" });
  const tail = startTail(gateway, "--user", "alice", "--device", "laptop", "--app", "shell", "--count", 1);
  assert.deepEqual(await linesOf(tail), [
    { event: "withdrawn", message_id },
    { id, data: 2 },
  ]);
  assert.deepEqual(await (await client.connect(sse, identity)).rest(), []);
});

test("it reconnects after a crash, and prints nothing twice", async () => {
  const { gateway, client } = await serve();
  const tail = startTail(gateway, "--user", "alice", "--count", 2);
  const first = await client.publish({ user: "alice", data: 1 });
  await tail.printed("stdout", new RegExp(first));
  await gateway.kill();
  await gateway.restart();
  const second = await client.publish({ user: "alice", data: 2 });
  assert.deepEqual(
    pluck(
      (await linesOf(tail)).filter(({ id }) => id),
      "id",
    ),
    [first, second],
  );
});

test("it prints a gap when the gateway has lost its state, though its number is known there", async () => {
  const [first, second] = [await serve(), await serve()];
  const unseen = await second.client.publish({ user: "alice", data: 2 });
  const identity = { user: "alice", device: "laptop", app: "shell" };
  await (await second.client.connect(sse, identity)).next();
  await second.gateway.stop();

  const tail = startTail(first.gateway, "--user", "alice", "--device", "laptop", "--app", "shell", "--count", 2);
  const seen = await first.client.publish({ user: "alice", data: 1 });
  await tail.printed("stdout", new RegExp(seen));
  await first.gateway.stop();
  await serve([], { directory: second.gateway.directory, listen: `127.0.0.1:${first.gateway.port}` });
  assert.deepEqual((await linesOf(tail)).map(({ id, reason }) => id ?? reason), [seen, "reset", unseen]);
});

test("it takes a token or an API key, and subscribes to topics", async () => {
  const { gateway, client } = await serve(keyFlags);
  const backend = client.with(bearer(apiKey));
  const common = ["--device", "laptop", "--app", "shell", "--topic", "a", "--topic", "b", "--count", 2];
  const tails = [
    startTail(gateway, "--token", makeToken({ sub: "alice", topics: ["a", "b"] }), ...common),
    startTail(gateway, "--user", "김 철수", "--api-key", apiKey, ...common),
  ];
  for (const user of ["alice", "김 철수"]) await online(backend, { user, device: "laptop", app: "shell" });
  await backend.publish([
    { topic: "a", data: 1 },
    { topic: "b/c", data: 2 },
  ]);
  for (const tail of tails) assert.deepEqual(pluck(await linesOf(tail), "topic"), ["a", "b/c"]);
});

test("it ends with the reason when it is refused", async () => {
  const { gateway } = await serve(keyFlags);
  const { code, stderr } = await startTail(gateway, "--token", makeToken({ sub: "alice", exp: 1 })).finished();
  assert.equal(code, 1);
  assert.match(stderr, /expired/);
});

test("it does not fight a connection that replaced it", async () => {
  const { gateway, client } = await serve();
  const identity = { user: "alice", device: "laptop", app: "shell" };
  const tail = startTail(gateway, "--user", "alice", "--device", "laptop", "--app", "shell");
  await online(client, identity);
  await client.connect(sse, identity);
  assert.match((await tail.finished()).stderr, /replaced/);
});
