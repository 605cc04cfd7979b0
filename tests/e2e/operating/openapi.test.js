import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { before } from "node:test";
import { Validator } from "@seriousme/openapi-schema-validator";
import addFormats from "ajv-formats";
import Ajv from "ajv/dist/2020.js";
import { expectStatus, withQuery } from "../support/http.js";
import { openRaw, requestHead, upgradeHeaders } from "../support/raw.js";
import { suite, test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer, keyFlags, makeToken, signedIn } from "../support/tokens.js";
import { websocket } from "../support/transports.js";
import { KiB, pluck, unknownId } from "../support/values.js";

const methods = ["get", "post", "put", "delete"];

/** Makes real requests, and holds each request and answer against the OpenAPI document. */
class Checker {
  /** The operations that have been seen to succeed. */
  succeeded = new Set();
  #ajv = addFormats(new Ajv({ allowUnionTypes: true }));

  /** `document` has its references resolved. */
  constructor(document) {
    this.document = document;
  }

  assertValid(schema, value) {
    assert.ok(this.#ajv.validate(schema, value), `${this.#ajv.errorsText()} in ${JSON.stringify(value)}`);
  }

  isValid(schema, value) {
    return this.#ajv.validate(schema, value);
  }

  /** `parameters` holds those of the path and the query alike. */
  async call(client, status, route, { body, ...parameters } = {}) {
    const { method, target, operation } = this.#prepare(route, parameters);
    const answer = await client.request(method, target, { body });
    expectStatus(answer, status);
    if (body && status < 300) this.assertValid(operation.requestBody.content["application/json"].schema, body);
    this.assertValid(this.#match(route, operation, answer).schema, answer.json ?? answer.text);
    return answer.json;
  }

  /** For streams, of which only the head is read. */
  async open(client, status, route, parameters) {
    const { method, target, operation } = this.#prepare(route, parameters);
    const headers = { ...client.options.headers, ...(status === 101 ? upgradeHeaders : {}) };
    const head = await (await openRaw(client.url(), requestHead(method, target, headers))).head();
    assert.equal(head.status, status);
    this.#match(route, operation, head);
  }

  #prepare(route, parameters) {
    const [method, template] = route.split(" ");
    const item = this.document.paths[template];
    const operation = item[method.toLowerCase()];
    const declared = [...(item.parameters ?? []), ...(operation.parameters ?? [])];
    const query = {};
    let path = template;
    for (const [name, value] of Object.entries(parameters)) {
      const parameter = declared.find((each) => each.name === name);
      assert.ok(parameter, `${route} does not declare ${name}`);
      this.assertValid(parameter.schema, value);
      if (parameter.in === "path") path = path.replace(`{${name}}`, value);
      else query[name] = value;
    }
    return { method, target: withQuery(path, query), operation };
  }

  /** Gives what the document says of this answer's content. */
  #match(route, operation, { status, headers }) {
    const response = operation.responses[status];
    assert.ok(response, `${route} does not declare ${status}`);
    for (const name of Object.keys(response.headers ?? {}))
      assert.ok(headers[name.toLowerCase()], `${route} sent no ${name}`);
    if (status < 300) this.succeeded.add(route);
    const content = response.content?.[headers["content-type"]?.split(";")[0]];
    assert.ok(content || status === 101, `${route} does not declare ${headers["content-type"]} for ${status}`);
    return content;
  }
}

suite("the OpenAPI file", () => {
  let client;
  let backend;
  let checker;
  before(async () => {
    ({ client } = await serve([...keyFlags, "--user-chat-rate", "1/1d", "--max-rooms", 1]));
    backend = client.with(bearer(apiKey));
    const validator = new Validator();
    const { valid, errors } = await validator.validate((await client.get("/openapi.json")).json);
    assert.ok(valid, JSON.stringify(errors));
    checker = new Checker(validator.resolveRefs());
  });

  const operations = () =>
    Object.entries(checker.document.paths).flatMap(([path, item]) =>
      methods
        .filter((method) => item[method])
        .map((method) => ({ route: `${method.toUpperCase()} ${path}`, ...item[method] })),
    );

  test("it is served as it is in the source", async () => {
    const source = readFileSync(new URL("../../../gateway/api/http/openapi.json", import.meta.url), "utf8");
    assert.deepEqual((await client.get("/openapi.json")).json, JSON.parse(source));
  });

  test("every operation's real answer fits it", async () => {
    const call = (...args) => checker.call(backend, ...args);
    for (const path of ["/healthz", "/readyz", "/metrics", "/openapi.json"]) await call(200, `GET ${path}`);

    const device = { user: "alice", device: "phone", app: "rider" };
    const connecting = {
      ...device,
      seq: 0,
      topic: ["news"],
      platform: "ios",
      version: "1",
      locale: "ko",
      ephemeral: "1",
      replay: "start",
    };
    await checker.open(backend, 200, "GET /ramen/receive", { ...connecting, heartbeat: "event" });
    await checker.open(backend, 101, "GET /ramen/ws", connecting);
    for (const method of ["PUT", "DELETE"])
      await call(200, `${method} /ramen/subscriptions`, { ...device, topic: "a" });
    await call(200, "PUT /ramen/subscriptions", { ...device, topic: "news", replay: "start" });
    await call(200, "PUT /ramen/users/{user}/topics", { user: "alice", topic: "order/5" });
    await call(200, "GET /ramen/users/{user}/topics", { user: "alice" });
    await call(200, "GET /ramen/subscriptions", device);
    const message = { ...device, type: "t", data: {}, priority: "high", ttl: "30s", dedup: true, receipt: true };
    await call(202, "POST /ramen/publish", { body: { ...message, idempotency_key: "k" } });
    await call(202, "POST /ramen/publish", {
      body: [message, { topic: ["news"], data_base64: "AA==", ttl: 30 }, { users: ["alice"], data: 1 }],
    });
    await call(202, "POST /ramen/forward", { body: [{ id: unknownId, ttl_ms: 500, users: ["dave"], data: 1 }] });
    for (const method of ["GET", "POST"]) await call(200, `${method} /ramen/ack`, { ...device, seq: 0 });

    const { devices } = await call(200, "GET /ramen/users/{user}/devices", { user: "alice" });
    const { pending, undelivered } = await call(200, "GET /ramen/users/{user}/devices/{id}/messages", {
      user: "alice",
      id: devices[0].id,
    });
    assert.deepEqual([pending.length, undelivered.length], [3, 1]);
    await call(200, "DELETE /ramen/users/{user}/devices/{id}", { user: "alice", id: devices[0].id });
    await call(200, "DELETE /ramen/users/{user}/topics", { user: "alice", topic: "order/5" });

    await backend.connect(websocket, { user: "erin", topic: "offers" });
    const offer = { user: "erin", data: 1, ttl: "2d", once: true, fallback_after: "20s" };
    const { ids } = await call(202, "POST /ramen/publish", { body: [offer, { topic: "offers", data: 2 }, offer] });
    for (const [i, recipient] of [{ user: "erin" }, { topic: "offers" }].entries()) {
      await call(200, "GET /ramen/messages/{id}/recipients", { id: ids[i] });
      for (const method of ["GET", "DELETE", "GET"])
        await call(200, `${method} /ramen/messages/{id}`, { id: ids[i], ...recipient });
    }
    const { next } = await call(200, "GET /ramen/messages", { user: "erin", limit: 1 });
    await call(200, "GET /ramen/messages", { user: "erin", before: next });
    const holder = client.with(bearer(makeToken({ sub: "frank", topics: ["trip"], publish: ["trip"] })));
    const position = { topic: "trip/7", data: 1, retain: true };
    await checker.call(holder, 202, "POST /ramen/publish", { body: [position, position, { topic: "trip", data: 1, volatile: true }] });
    const retained = await checker.call(holder, 200, "GET /ramen/messages", { topic: "trip", limit: 1 });
    assert.deepEqual([retained.messages[0].from, retained.more], ["frank", true]);
    await call(200, "GET /ramen/messages", { topic: "trip", after: retained.messages[0].id });
    await holder.connect(websocket, { device: "phone" });
    await checker.call(holder, 200, "POST /ramen/token", { device: "phone" });
    await checker.call(holder, 200, "DELETE /ramen/device", { device: "phone" });
    for (const body of [undefined, { jti: "stolen" }])
      await call(200, "POST /ramen/users/{user}/revoke", { user: "erin", body });
    await call(200, "DELETE /ramen/users/{user}", { user: "erin" });

    const room = { chat_id: "room" };
    const posted = await call(201, "POST /chat/{chat_id}/message", {
      ...room,
      user: "john",
      body: { content: "a", client_id: "k" },
    });
    await call(200, "GET /chat/{chat_id}/messages", { ...room, limit: 10 });
    const id = posted.message.message_id;
    await checker.open(backend, 101, "GET /chat/{chat_id}/ws", { ...room, user: "john", after: id, events: "1" });
    await call(200, "GET /ramen/presence", { topic: "chat/room", after: "a", limit: 10 });
    await call(200, "PUT /chat/{chat_id}/read", { ...room, user: "mary", message_id: id });
    await backend.grants("PUT", "mary", "chat/empty");
    const { rooms } = await call(200, "GET /chat", { user: "mary", limit: 10, offset: 0 });
    assert.deepEqual(pluck(rooms, "last_message"), [posted.message, null]);
    await call(200, "DELETE /chat/{chat_id}/messages/{id}", { ...room, id, user: "john" });
    await call(201, "POST /chat/{chat_id}/message", { ...room, user: "john", body: { content: "a", client_id: "k" } });
    await call(200, "DELETE /chat/{chat_id}", room);
    for (const path of ["gateways", "topics", "key"]) await call(200, `GET /ramen/${path}`);

    assert.deepEqual(checker.succeeded, new Set(operations().map(({ route }) => route)));
  });

  test("real errors fit it", async () => {
    const holder = client.with(bearer(makeToken({ sub: "bob", name: "Bob", topics: ["chat"] })));
    const post = { chat_id: "room", body: { content: "hello" } };
    await checker.call(backend, 400, "POST /ramen/publish", { body: {} });
    await checker.call(holder, 403, "POST /ramen/publish", { body: { topic: "a", data: 1 } });
    await checker.call(holder, 403, "GET /ramen/messages", { topic: "a" });
    await checker.call(backend, 400, "GET /ramen/presence", { topic: "a" });
    await checker.call(backend, 400, "GET /chat");
    await checker.call(holder, 403, "DELETE /chat/{chat_id}", { chat_id: "room" });
    await checker.call(backend, 404, "DELETE /chat/{chat_id}/messages/{id}", { chat_id: "room", id: unknownId });
    await checker.call(holder, 410, "PUT /chat/{chat_id}/read", { chat_id: "room", message_id: unknownId });
    await checker.call(backend, 413, "POST /ramen/publish", { body: { user: "bob", data: "x".repeat(257 * KiB) } });
    await checker.call(holder, 409, "POST /ramen/ack", { seq: 9 });
    await checker.call(backend, 404, "DELETE /ramen/users/{user}/devices/{id}", {
      user: "bob",
      id: "0000000000000000",
    });
    for (const method of ["GET", "DELETE"]) {
      await checker.call(backend, 404, `${method} /ramen/messages/{id}`, { id: unknownId, user: "bob" });
      await checker.call(backend, 400, `${method} /ramen/messages/{id}`, { id: unknownId });
    }
    await checker.call(backend, 400, "GET /ramen/messages");
    await checker.call(backend, 400, "PUT /ramen/users/{user}/topics", { user: "bob", topic: "a/*" });
    await checker.call(backend, 400, "POST /ramen/users/{user}/revoke", { user: "bob", body: { jti: true } });
    await checker.call(holder, 403, "DELETE /ramen/users/{user}", { user: "bob" });
    await checker.call(holder, 404, "POST /ramen/token");
    await checker.call(backend, 403, "POST /ramen/token", { user: "bob" });
    await backend.register({ user: "grace", device: "phone" });
    for (const method of ["PUT", "DELETE"])
      await checker.call(backend, 409, `${method} /ramen/subscriptions`, { user: "grace", topic: "a" });
    await checker.call(holder, 410, "GET /chat/{chat_id}/messages", { chat_id: "room", before: unknownId });
    await checker.call(holder, 201, "POST /chat/{chat_id}/message", post);
    await checker.call(holder, 429, "POST /chat/{chat_id}/message", post);
    await checker.call(backend, 503, "POST /chat/{chat_id}/message", { ...post, chat_id: "one-too-many", user: "bob" });
  });

  test("just the operations that it marks as public need no credential", async () => {
    for (const { route, security } of operations())
      await checker.call(client, security?.length === 0 ? 200 : 401, route, pathParameters(route));
  });

  test("it has every method that a path allows", async () => {
    for (const [path, item] of Object.entries(checker.document.paths)) {
      const { headers } = await backend.request("PATCH", path.replace(/{\w+}/g, "x"));
      const allowed = methods.filter((method) => headers.allow.includes(method.toUpperCase()));
      assert.deepEqual(
        methods.filter((method) => item[method]),
        allowed,
        path,
      );
    }
  });

  test("its schema for a message refuses what the gateway refuses", async () => {
    const user = "alice";
    const bodies = [
      { user },
      { data: 1 },
      { user, topic: "a", data: 1 },
      { user, data: 1, data_base64: "AA==" },
      { user, data: 1, ttl: 366 * 86_400 },
      { user, data: 1, once: "yes" },
      { user, data: 1, fallback_after: 0 },
      { user, data: 1, priority: "urgent" },
      { user, data: 1, colour: "red" },
      { user, data: 1, retain: true },
      { topic: "a", data: 1, from: user },
      { topic: "a", data: 1, volatile: true, retain: true },
      { user, data: 1, volatile: true, idempotency_key: "k" },
    ];
    for (const body of bodies) {
      expectStatus(await backend.tryPublish(body), 400);
      assert.ok(!checker.isValid(checker.document.components.schemas.Message, body), JSON.stringify(body));
    }
  });

  test("real WebSocket frames fit it", async () => {
    await backend.publish([
      { user: "carol", type: "t", data: 1, receipt: true },
      { user: "carol", data_base64: "AA==" },
    ]);
    const stream = await backend.connect(websocket, { user: "carol", seq: 5, topic: "frames" });
    await backend.publish({ topic: "frames", data: null });
    const frames = [...(await stream.take(4)), await stream.command({ subscribe: "a" }), await stream.command("{}")];
    await backend.grants("PUT", "carol", "granted");
    await backend.withdraw(frames[1].id, { user: "carol" });
    frames.push(await stream.nextReply(), await stream.next());
    const greeted = await client.connect(websocket, { ...signedIn("carol"), device: "other", epoch: "" });
    frames.push(await greeted.next(), await greeted.renew(makeToken({ sub: "carol" })));
    assert.deepEqual(pluck(frames.slice(-4), "event"), ["topics", "withdrawn", "hello", "token"]);
    await backend.publish({ topic: "frames", data: 1, volatile: true });
    frames.push(await stream.next());
    for (const topic of ["unheard", "chat/room"]) frames.push(await stream.command({ publish: { topic, data: 1 }, ref: topic }));
    assert.deepEqual(pluck(frames.slice(-3), "event"), [undefined, "published", "error"]);
    await backend.forget({ user: "carol" });
    for (const frame of [...frames, await stream.next()])
      checker.assertValid(checker.document.components.schemas.Frame, frame);
  });

  test("real chat frames fit it", async () => {
    const { client: open } = await serve();
    const member = await open.join("room", { user: "alice", events: 1 });
    const kinds = new Set();
    const hear = async (kind) => {
      while (!kinds.has(kind)) {
        const frame = await member.next();
        checker.assertValid(checker.document.components.schemas.ChatFrame, frame);
        kinds.add(Object.keys(frame)[0]);
      }
      kinds.delete(kind);
    };
    (await open.join("room", { user: "bob" })).send({ typing: true });
    const { message_id: id } = await open.post("room", "bob", "hello");
    for (const kind of ["presence", "typing", "message"]) await hear(kind);
    for (const path of [`/chat/room/messages/${id}`, "/chat/room"]) {
      await open.request("DELETE", path);
      await hear("deleted");
    }
  });
});

function pathParameters(route) {
  const valueOf = (name) => (name === "id" && route.includes("/messages/") ? unknownId : "x");
  return Object.fromEntries([...route.matchAll(/{(\w+)}/g)].map(([, name]) => [name, valueOf(name)]));
}
