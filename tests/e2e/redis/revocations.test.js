import assert from "node:assert/strict";
import { assertError, expectStatus } from "../support/http.js";
import { outline } from "../support/outline.js";
import { Redis, untilReadiness } from "../support/redis.js";
import { Cable } from "../support/redis_cable.js";
import { revokedClose, revokedEnding, untilRevoked, verdictOn } from "../support/revocations.js";
import { defer, test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer, keyFlags, signedIn } from "../support/tokens.js";
import { sse, transports, websocket } from "../support/transports.js";
import { until, untilClock, untilEqual } from "../support/wait.js";

/** So that no routine look at a log can bring the news within a test's patience. */
const flags = [...keyFlags, "--redis-lease", "1h"];
const topics = ["chat"];

/** How long a gateway may go on without knowing of a revocation. */
const graceMs = 1000;

async function serveKeyed(redis, threads = 1) {
  const { gateway, client } = await serve(["--store", redis.url, "--threads", threads, ...flags]);
  return { gateway, client, backend: client.with(bearer(apiKey)) };
}

/** Ways for a gateway to miss what happens. Each gives the function that ends it. */
const absences = {
  "cut off": ({ cable }) => {
    cable.losing = true;
    return () => {
      cable.losing = false;
      cable.cut();
    };
  },
  paused: async ({ gateway }) => {
    const resume = () => gateway.program.resume();
    await gateway.program.pause();
    defer(resume);
    return resume;
  },
};

/** A backend at one gateway, and another gateway whose link to Redis can fail. */
async function twoGateways(farThreads) {
  const redis = await Redis.start();
  const cable = await Cable.to(redis);
  return { backend: (await serveKeyed(redis)).backend, far: { ...(await serveKeyed(cable, farThreads)), cable } };
}

/** Repeats a call that may get a 5xx while another gateway is silent. */
const persistently = (call) => until("the call to succeed", async () => (await call()).status < 300);

test("a gateway that starts later honours revocations and grants from its first request", async () => {
  const redis = await Redis.start();
  const { gateway, backend } = await serveKeyed(redis);
  const { issued_before } = await backend.revoke("alice");
  await backend.revoke("bob", { jti: "stolen" });
  for (const room of ["kept", "lost"]) await backend.grants("PUT", "bob", `chat/${room}`);
  await backend.grants("DELETE", "bob", "chat/lost");
  await gateway.kill();

  const { client } = await serveKeyed(redis);
  for (const query of [signedIn("alice"), signedIn("bob", { jti: "stolen" })])
    assert.equal(await verdictOn(client, query), "401 token_revoked");
  assert.equal(await verdictOn(client, signedIn("alice", { iat: issued_before })), "admitted");
  assert.deepEqual(await client.history("kept", signedIn("bob")), []);
  assertError(await client.tryHistory("lost", signedIn("bob")), 403, /topic/);
});

for (const [absence, leave] of Object.entries(absences)) {
  test(`a gateway that was ${absence} admits no revoked token, and ends its streams before they get more`, async () => {
    const { backend, far } = await twoGateways();
    const [alice, stolen] = [signedIn("alice", { topics }), signedIn("bob", { topics, jti: "stolen" })];
    const open = (query) =>
      Promise.all(transports.map((each) => far.client.connect(each, { ...query, device: each.name })));
    const [alices, bobs] = [await open(alice), await open(stolen)];
    const members = [await far.client.join("room", alice), await far.client.join("room", stolen)];
    const bystander = await far.client.connect(sse, signedIn("carol"));

    const comeBack = await leave(far);
    await persistently(() => backend.tryRevoke("alice"));
    await persistently(() => backend.tryRevoke("bob", { jti: "stolen" }));
    await untilClock(Date.now() + graceMs);
    await backend.publish({ users: ["alice", "bob", "carol"], data: "afterwards" });
    await backend.post("room", "john", "afterwards");
    const verdicts = Promise.all([alice, stolen].map((query) => verdictOn(far.client, query)));
    comeBack();

    for (const verdict of await verdicts) assert.match(verdict, /^(401 token_revoked|503 revocations_unknown)$/);
    for (const stream of [...alices, ...bobs]) assert.deepEqual(await stream.take(2), revokedEnding);
    for (const member of members) assert.deepEqual(await member.next(), revokedClose);
    for (const query of [alice, stolen]) await untilRevoked([far.client], query);
    assert.equal((await bystander.next()).data, "afterwards");
  });

  test(`a gateway that was ${absence} sends nothing that was published after a grant was taken back`, async () => {
    const { backend, far } = await twoGateways();
    const alice = signedIn("alice");
    for (const topic of ["order", "chat/room"]) await backend.grants("PUT", "alice", topic);
    let stream = await far.client.connect(websocket, alice);
    const member = await far.client.join("room", alice);
    const neighbour = await far.backend.connect(websocket, { user: "bob", topic: "order" });

    const comeBack = await leave(far);
    for (const topic of ["order", "chat/room"]) await persistently(() => backend.tryGrants("DELETE", "alice", topic));
    await backend.publish({ topic: "order", data: "afterwards" });
    await backend.post("room", "john", "afterwards");
    await backend.publish({ user: "alice", priority: "low", data: "sentinel" });
    comeBack();

    assert.equal((await neighbour.next()).data, "afterwards");
    assert.deepEqual(await member.next(), revokedClose);
    await untilReadiness(far.client, 200);
    let event = await stream.next();
    // The other gateway may have taken the device from one that was silent.
    if (event.event === "bye") event = await (stream = await far.client.connect(websocket, alice)).next();
    assert.deepEqual(outline([event, ...(await stream.rest(backend))]), ["sentinel"]);
    assertError(await far.client.tryHistory("room", alice), 403, /topic/);
  });
}

/** Each takes the grant of `chat/room` from a user, or all access. */
const removals = {
  "loses the room's grant": (backend, user) => backend.grants("DELETE", user, "chat/room"),
  "loses all of chat": (backend, user) => backend.grants("DELETE", user, "chat"),
  "is erased": (backend, user) => backend.erase(user),
  "is revoked": (backend, user) => backend.revoke(user),
};

for (const [removal, remove] of Object.entries(removals)) {
  test(`a member who ${removal} is not sent the post that follows at once through another gateway`, async () => {
    const { backend, far } = await twoGateways();
    const bystander = await far.client.join("room", signedIn("bob", { topics }));
    for (const user of ["alice", "carol", "dave"]) {
      await backend.grants("PUT", user, "chat/room");
      const member = await far.client.join("room", signedIn(user));
      await remove(backend, user);
      await backend.post("room", "john", `${user} has gone`);
      assert.deepEqual(await member.next(), revokedClose);
      assert.equal((await bystander.next()).message.content, `${user} has gone`);
    }
  });
}

for (const threads of [1, 4]) {
  test(`with --threads ${threads}, a gateway that hears a revocation and what follows it together sends none of that`, async () => {
    const { backend, far } = await twoGateways(threads);
    const sequels = {
      post: (room) => backend.post(room, "john", "afterwards"),
      deletion: async (room) => expectStatus(await backend.request("DELETE", `/chat/${room}`), 200),
    };
    for (const [user, follow] of Object.entries(sequels)) {
      await backend.post(user, "john", "before");
      const stream = await far.client.connect(sse, signedIn(user));
      const member = await far.client.join(user, { ...signedIn(user, { topics }), events: 1 });
      await far.gateway.program.pause();
      try {
        await backend.revoke(user);
        await backend.publish({ user, volatile: true, data: "afterwards" });
        await follow(user);
      } finally {
        far.gateway.program.resume();
      }
      assert.deepEqual(await stream.take(2), revokedEnding);
      let event = await member.next();
      while (event.presence) event = await member.next();
      assert.deepEqual(event, revokedClose);
    }
  });
}

test("a member is not sent a page of history that was read after its revocation, whose notice is late", async () => {
  const { backend, far } = await twoGateways();
  const { message_id: after } = await backend.post("room", "john", "before");
  far.cable.stall = {
    at: "_history",
    async during() {
      far.cable.deaf = true;
      await backend.revoke("alice");
      await backend.post("room", "john", "afterwards");
    },
  };
  const member = await far.client.join("room", { ...signedIn("alice", { topics }), after });
  assert.deepEqual(await member.next(), revokedClose);
});

test("a page of history that the gateway has heard too, or that is not for a member, costs Redis no ping", async () => {
  const redis = await Redis.start();
  const { backend, client } = await serveKeyed(redis);
  const alice = signedIn("alice", { topics });
  const { message_id: after } = await backend.post("quiet", "john", "first");
  await backend.post("quiet", "john", "unheard");
  await client.join("quiet", alice);
  const listener = await client.join("room", alice);
  await backend.post("room", "john", "first");
  const { message: first } = await listener.next();
  await backend.post("room", "john", "heard");
  await listener.next();

  const reads = 100;
  const before = (await redis.calls("ping")) || 0;
  for (let count = 0; count < reads; count++) {
    const member = await client.join("room", { ...signedIn(`member${count}`, { topics }), after: first.message_id });
    assert.equal((await member.next()).message.content, "heard");
    assert.equal((await backend.history("quiet", { after })).length, 1);
  }
  // Links are also checked once a second.
  const pings = ((await redis.calls("ping")) || 0) - before;
  assert.ok(pings < reads, `${pings} pings`);
});

test("a revoked token's streams are not sent the message that follows at once through another gateway", async () => {
  const { backend, far } = await twoGateways();
  for (const [index, transport] of [...transports, ...transports].entries()) {
    const [user, jti] = [`user${index}`, index < transports.length ? undefined : "stolen"];
    const stream = await far.client.connect(transport, signedIn(user, { jti }));
    await backend.revoke(user, jti && { jti });
    await backend.publish({ user, priority: "high", data: "afterwards" });
    assert.deepEqual(await stream.take(2), revokedEnding);
  }
});

test("while the revocations cannot be read, no token is admitted, but API keys and open streams carry on", async () => {
  const redis = await Redis.start();
  const { client, backend } = await serveKeyed(redis);
  const alice = signedIn("alice", { topics });
  const stream = await client.connect(websocket, alice);
  const allButRevocations = ["~ramen:format", "~ramen:2:[^r]*", "~ramen:2:r[^e]*"];
  await redis.command("ACL", "SETUSER", "default", "resetkeys", ...allButRevocations);
  await untilEqual("the verdict", () => verdictOn(client, alice), "503 revocations_unknown");

  const [history, renewal, ...late] = await Promise.all([
    client.tryHistory("room", alice),
    stream.renew(alice.token),
    ...transports.map((transport) => client.connect(transport, signedIn("bob"))),
  ]);
  assertError(history, 503, /revoked/);
  assert.equal(renewal.code, "revocations_unknown");
  for (const each of late) assert.deepEqual(await each.next(), { event: "bye", reason: "overloaded", reconnect: true });
  const id = await backend.publish({ user: "alice", data: 1 });
  assert.equal((await stream.next()).id, id);

  await redis.command("ACL", "SETUSER", "default", "allkeys");
  await untilEqual("the verdict", () => verdictOn(client, alice), "admitted");
});

test("revocations and grants do not lapse with the devices, and Redis has only a hash of what was revoked", async () => {
  const redis = await Redis.start();
  const { backend } = await serveKeyed(redis);
  await backend.register({ user: "alice", ephemeral: 1 });
  await backend.grants("PUT", "alice", "order");
  await backend.publish({ user: "alice", data: 1 });
  await backend.forget({ user: "alice" });
  await backend.revoke("fired-courier");
  await backend.revoke("robbed-rider", { jti: "stolen-token" });
  const decadeMs = 3650 * 86_400_000;
  for (const key of ["revocations:all", "user:alice"])
    assert.ok(Number(await redis.command("PTTL", `ramen:2:${key}`)) > decadeMs, `${key} lapses`);
  assert.doesNotMatch(await redis.dump("ramen:2:revocations:all"), /fired-courier|robbed-rider|stolen-token/);
});
