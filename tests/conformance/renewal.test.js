import assert from "node:assert/strict";
import { secondsFromNow } from "../e2e/support/tokens.js";
import { until, untilClock } from "../e2e/support/wait.js";
import { never, subject } from "./support/scenario.js";
import { tokenFor } from "./support/tokens.js";

const keys = { keys: true };

/** A first token's life. Its renewal is due at about half of that, which leaves a busy machine some seconds. */
const SHORT = 10;
/** The same where a second try must come in time too. */
const LONGER = 18;

/** A token function that gives a short-lived token with the claims `first`, and then long-lived ones with `later`. */
function renewing(first, later) {
  return (call) => tokenFor("alice", call === 1 ? { seconds: SHORT, ...first } : later);
}

async function assertStayedOpen(app, link) {
  await app.catchUp();
  assert.deepEqual(app.states, ["connecting", "open"]);
  assert.equal(link.connects.length, 1);
}

function clockAhead(hours) {
  return { LD_PRELOAD: "/usr/$LIB/faketime/libfaketimeMT.so.1", FAKETIME: `${hours > 0 ? "+" : ""}${hours}h`, FAKETIME_DONT_FAKE_MONOTONIC: "1" };
}

subject("renewing a token", (scenario) => {
  const setbacks = {
    "the function throws": [() => assert.fail("offline"), "token_failed"],
    "the function gives the same token again": [(first) => first],
    "the gateway refuses the new token": [() => `${tokenFor("alice")}x`, "invalid_signature"],
  };
  for (const [title, [second, code]] of Object.entries(setbacks)) {
    scenario(`if ${title}, the stream goes on and it is tried again`, keys, async ({ backend, link, start }) => {
      let first;
      const token = (call) => {
        if (call === 1) return (first = tokenFor("alice", { seconds: LONGER, topics: ["news"] }));
        return call === 2 ? second(first) : tokenFor("alice", { topics: ["news", "sport"] });
      };
      const app = await start({ token, topics: ["sport"] });
      await until("a second call", () => app.tokenCalls >= 2);
      if (code) await app.reports(code);
      assert.ok((await app.subscribe("news")).includes("news"));
      await backend.untilTopics(["news", "sport"]);
      await assertStayedOpen(app, link);
      assert.equal(app.tokenCalls, 3);
      assert.deepEqual(app.errorCodes, ["topic_forbidden", ...(code ? [code] : [])]);
    });
  }

  scenario("a renewal that the link fails is tried again", { ...keys, over: "sse" }, async ({ backend, link, start, untilRequests }) => {
    Object.assign(link, { failWith: 502, failPaths: /token/ });
    const app = await start({ token: renewing({ seconds: LONGER }, { topics: ["news"] }), topics: ["news"] });
    await untilRequests("/ramen/token");
    link.failWith = undefined;
    await backend.untilTopics(["news"]);
    await assertStayedOpen(app, link);
  });

  for (const [hours, title] of [[0, "agrees"], [1, "is an hour ahead"], [-1, "is an hour behind"]]) {
    const settings = { ...keys, env: hours ? clockAhead(hours) : {} };
    scenario(`a stream outlives its first token when the gateway's clock ${title}`, settings, async ({ link, start }) => {
      const asked = [];
      const token = (call) => asked.push(Date.now()) && tokenFor("alice", { seconds: 3600 * hours + (call === 1 ? SHORT : 3600) });
      const app = await start({ token });
      await until("a second call", () => asked.length >= 2);
      assert.ok(asked[1] - asked[0] >= 400 * SHORT, `it asked again after only ${asked[1] - asked[0]} ms`);
      await untilClock(asked[0] + 1000 * SHORT + 1000);
      await assertStayedOpen(app, link);
      assert.equal(app.tokenCalls, 2);
      assert.deepEqual(app.errors, []);
    });
  }

  scenario("a renewed token is renewed in its turn", keys, async ({ link, start }) => {
    const app = await start({ token: () => tokenFor("alice", { seconds: SHORT }) });
    await until("a third call", () => app.tokenCalls >= 3);
    await assertStayedOpen(app, link);
  });

  scenario("a narrower token loses a topic with an error, and a wider one brings another", keys, async ({ backend, link, start }) => {
    const token = renewing({ topics: ["kept", "lost"] }, { topics: ["gained", "kept"] });
    const app = await start({ token, topics: ["gained", "kept", "lost"] });
    await until("two errors", () => app.errors.length >= 2);
    await backend.untilTopics(["gained", "kept"]);
    await backend.announce("lost", "gained", "kept");
    assert.deepEqual(await app.through("kept"), ["gained", "kept"]);
    await assertStayedOpen(app, link);
    assert.deepEqual(app.errors.map(({ code, topic }) => [code, topic]), [["topic_forbidden", "gained"], ["topic_forbidden", "lost"]]);
    await until("the app to be told", () => app.topicLists.at(-1).topics.join() === "gained,kept");
  });

  scenario("if the token expires all the same, it reconnects with a new one and misses nothing", keys, async ({ backend, start }) => {
    let first;
    // As a cache does, it gives the same token for as long as that is good.
    const token = () => {
      first ??= { exp: secondsFromNow(6) };
      return tokenFor("alice", Date.now() < 1000 * first.exp ? first : {});
    };
    const app = await start({ token });
    await app.loses("token_expired");
    await backend.send("meanwhile");
    assert.deepEqual(await app.through("meanwhile"), ["meanwhile"]);
    assert.ok(app.tokenCalls <= 8, `it asked ${app.tokenCalls} times`);
    assert.deepEqual(app.errors, []);
  });

  scenario("a renewal that does not answer holds up neither messages, requests nor the close", keys, async ({ backend, start, gate }) => {
    const { passed } = gate();
    const token = (call) => (call === 1 ? tokenFor("alice", { seconds: LONGER, topics: ["news"] }) : passed);
    const app = await start({ token, ackIntervalMs: never });
    await until("a second call", () => app.tokenCalls >= 2);
    await app.subscribe("news");
    await backend.announce("news");
    assert.deepEqual(await app.catchUp(), ["news"]);
    await app.close();
    assert.equal(await backend.pending(), 0);
    assert.deepEqual(app.errors, []);
  });

  scenario("it stops if the token function turns to another user", keys, async ({ backend, start }) => {
    const app = await start({ token: (call) => (call === 1 ? tokenFor("alice", { seconds: 6 }) : tokenFor("bob")) });
    await app.reports("user_changed");
    assert.equal((await app.status()).state, "closed");
    assert.deepEqual(app.errorCodes, ["user_changed"]);
    assert.deepEqual((await backend.devices("bob")).devices, []);
  });
});
