import assert from "node:assert/strict";
import { makeDirectory } from "../e2e/support/files.js";
import { range } from "../e2e/support/values.js";
import { until, untilEqual } from "../e2e/support/wait.js";
import { alice } from "./support/backend.js";
import { subject } from "./support/scenario.js";
import { tokenFor } from "./support/tokens.js";

const keys = { keys: true };
const token = tokenFor("alice", { topics: ["news", "sport"] });
const forbidden = (app) => app.errors.map(({ code, topic }) => [code, topic]);
/** More topics beneath `name` than a URL can hold. */
const long = (name) => range(30).map((number) => `${name}/${10 + number}${"x".repeat(200)}`);

subject("topics and grants", (scenario) => {
  scenario("subscribe and unsubscribe take effect in the order asked, even while connecting", async ({ backend, create }) => {
    const app = await create({ topics: ["news"] });
    const [, ...answers] = await Promise.all([app.connect(), app.subscribe("a&b/c"), app.subscribe("sport"), app.unsubscribe("news")]);
    assert.deepEqual(answers, [["a&b/c", "news"], ["a&b/c", "news", "sport"], ["a&b/c", "sport"]]);
    await assert.rejects(app.subscribe("a//b"), { code: "invalid_topic", status: 400 });
    await app.reconnect();
    await backend.announce("news", "sport");
    assert.deepEqual(await app.through("sport"), ["sport"]);
  });

  scenario("more topics than a URL can hold are restored ahead of the gap, and swapped by a later run", { flags: ["--max-subscriptions", 100] }, async ({ backend, open }) => {
    const storage = makeDirectory();
    const topics = range(100).map((number) => `${100 + number}/${"long-".repeat(40)}`);
    const heldAtGap = [];
    const app = await open({ storage, topics, handle: async (value) => value.gap && heldAtGap.push(await backend.topicsOf()) });
    await app.catchUp();
    await app.close();
    await backend.forget(alice);
    await app.connect();
    await app.through({ gap: "reset" });
    assert.deepEqual([heldAtGap, app.errors], [[topics], []]);
    await app.catchUp();
    await app.close();

    const others = topics.map((topic) => `other/${topic}`);
    await (await open({ storage, topics: others })).catchUp();
    assert.deepEqual(await backend.topicsOf(), others);
  });

  scenario("among more topics than a URL can hold, one that is narrowed is never without a subscription", async ({ backend, link, open }) => {
    const storage = makeDirectory();
    const first = await open({ storage, topics: [...long("a"), "news"] });
    await first.catchUp();
    await first.close();
    const topics = [...long("b"), "news/local"];
    await (await open({ storage, topics })).catchUp();
    assert.deepEqual(await backend.topicsOf(), topics);
    const query = link.connects.at(-1).searchParams;
    assert.ok(query.getAll("unsubscribe").includes("news") && query.getAll("subscribe").includes("news/local"));
  });

  scenario("among more topics than a URL can hold, one that is widened misses nothing", async ({ backend, link, open, gate }) => {
    const storage = makeDirectory();
    const first = await open({ storage, topics: ["sport/chess", ...long("old")] });
    await first.catchUp();
    await first.close();
    const { passed, release } = gate();
    link.onAnswer = ({ pathname }) => pathname === "/ramen/subscriptions" && passed;
    const second = await open({ storage, topics: ["sport"] });
    await backend.announce("sport/chess");
    release();
    assert.deepEqual([await second.catchUp(), await backend.topicsOf()], [["sport/chess"], ["sport"]]);
  });

  scenario("a topic that is narrowed to more than a URL can hold stays, so that nothing beneath it is missed", async ({ backend, open }) => {
    const storage = makeDirectory();
    const first = await open({ storage, topics: ["news", "sport"] });
    await first.catchUp();
    await first.close();
    const topics = [...long("news"), "sport/chess", "weather"];
    const second = await open({ storage, topics });
    await second.catchUp();
    assert.deepEqual([await backend.topicsOf(), second.errors], [["news", "sport/chess", "weather"], []]);
    await second.close();
    await (await open({ storage, topics: ["news/local"] })).catchUp();
    assert.deepEqual(await backend.topicsOf(), ["news/local"]);
  });

  for (const topics of [undefined, [], ["news"]]) {
    scenario(`a backend's subscription stays, with the topics option ${JSON.stringify(topics)}`, async ({ backend, link, open, cutAndReturn }) => {
      await backend.subscriptions("PUT", alice, "before");
      const app = await open({ topics });
      await app.subscribe("sport");
      await backend.subscriptions("PUT", alice, "during");
      await cutAndReturn(app);
      assert.deepEqual(await backend.topicsOf(), ["before", "during", ...(topics ?? []), "sport"]);
      assert.ok(link.connects.every(({ searchParams }) => !searchParams.has("topic")));
    });
  }

  scenario("a subscription that a backend made and then removed does not come back", async ({ backend, open, cutAndReturn }) => {
    await backend.subscriptions("PUT", alice, "orders");
    const app = await open();
    await app.subscribe("news");
    await backend.subscriptions("DELETE", alice, "orders");
    await cutAndReturn(app);
    assert.deepEqual(await backend.topicsOf(), ["news"]);
  });

  for (const [failWith, failBody] of [[404, "<h1>Not found</h1>"], [200, "{}"]]) {
    scenario(`a change is retried after a proxy's ${failWith}`, { over: "sse" }, async ({ link, open, untilRequests }) => {
      const app = await open();
      Object.assign(link, { failWith, failBody });
      const subscribed = app.subscribe("news");
      await untilRequests("/ramen/subscriptions", 2);
      link.failWith = undefined;
      assert.deepEqual(await subscribed, ["news"]);
      assert.equal(link.connects.length, 1);
    });
  }

  scenario("a client that is not running tries a change once", { over: "default" }, async ({ link, create }) => {
    const app = await create();
    link.failWith = 502;
    await assert.rejects(app.subscribe("news"), { status: 502 });
    link.failWith = undefined;
    assert.deepEqual(await app.subscribe("sport"), ["sport"]);
  });

  scenario("the app is told each change of its topics or grants, and only a change", async ({ backend, open, cutAndReturn }) => {
    const app = await open({ topics: ["news"] });
    await app.catchUp();
    await cutAndReturn(app);
    await app.catchUp();
    await app.subscribe("sport");
    await app.subscribe("sport/chess");
    await backend.grants("PUT", "alice", "orders");
    await until("the grant", () => app.topicLists.at(-1).granted.length > 0);
    await app.unsubscribe("news");
    const last = { topics: ["sport"], granted: ["orders"] };
    const lists = [{ topics: ["news"], granted: [] }, { topics: ["news", "sport"], granted: [] }, { topics: ["news", "sport"], granted: ["orders"] }, last];
    await untilEqual("the topics events", () => app.topicLists, lists);
    const { topics, granted } = await app.status();
    assert.deepEqual({ topics, granted }, last);
  });

  scenario("a topic that the token does not cover is one error, and the rest goes on", keys, async ({ backend, open, cutAndReturn }) => {
    const app = await open({ token, topics: ["news", "secret"] });
    await app.catchUp();
    await cutAndReturn(app);
    await backend.announce("secret", "news");
    assert.deepEqual(await app.catchUp(), ["news"]);
    assert.deepEqual(forbidden(app), [["topic_forbidden", "secret"]]);
  });

  scenario("a forbidden topic comes back with a token that covers it, and is reported if it is lost again", keys, async ({ backend, open }) => {
    const app = await open({ token: (call) => tokenFor("alice", { topics: call === 2 ? ["secret"] : [] }), topics: ["secret"] });
    await app.catchUp();
    await app.reconnect();
    await backend.announce("secret");
    assert.deepEqual(await app.catchUp(), ["secret"]);
    assert.deepEqual(forbidden(app), [["topic_forbidden", "secret"]]);
    await app.reconnect();
    await app.catchUp();
    assert.deepEqual(forbidden(app), Array(2).fill(["topic_forbidden", "secret"]));
  });

  scenario("a topic beneath one that is held, or granted, is not forbidden", keys, async ({ backend, open }) => {
    await backend.grants("PUT", "alice", "orders");
    const app = await open({ token, topics: ["sport", "sport/chess", "orders/5", "sports"] });
    await app.catchUp();
    assert.deepEqual(forbidden(app), [["topic_forbidden", "sports"]]);
  });

  scenario("a subscribe that is refused fails, and is not asked for again", keys, async ({ link, open, cutAndReturn }) => {
    const app = await open({ token });
    await assert.rejects(app.subscribe("secret"), { code: "topic_forbidden", status: 403 });
    await cutAndReturn(app);
    assert.deepEqual(link.connects.at(-1).searchParams.getAll("subscribe"), []);
  });

  scenario("a grant's messages arrive, and its notice neither reaches a handler nor answers a change of topic", keys, async ({ backend, open }) => {
    const app = await open({ token, topics: ["news"] });
    const [, topics] = await Promise.all([backend.grants("PUT", "alice", "orders/5"), app.subscribe("sport")]);
    assert.deepEqual(topics, ["news", "sport"]);
    assert.deepEqual(await app.unsubscribe("news"), ["sport"]);
    await app.reconnect();
    await backend.announce("news", "orders/5", "sport");
    assert.deepEqual(await app.through("sport"), ["orders/5", "sport"]);
    assert.deepEqual(app.errors, []);
  });

  for (const topics of [["news"], undefined]) {
    const title = `a topic that only a grant allowed is not asked for once that has gone, ${topics ? "with" : "without"} the topics option`;
    scenario(title, keys, async ({ backend, open }) => {
      await backend.grants("PUT", "alice", "orders");
      const app = await open({ token, topics });
      await app.subscribe("orders/5");
      await app.subscribe("news");
      await backend.grants("DELETE", "alice", "orders");
      await app.reconnect();
      await backend.announce("orders/5", "news");
      assert.deepEqual(await app.catchUp(), ["news"]);
      assert.deepEqual(app.errors, []);
    });
  }
});
