import assert from "node:assert/strict";
import { Backend } from "../support/backend.js";
import { makeCertificate } from "../support/certificates.js";
import { assertError, expectStatus } from "../support/http.js";
import { untilRegion } from "../support/relays.js";
import { suite, test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { websocket } from "../support/transports.js";
import { pluck, range, unknownId } from "../support/values.js";

const urgent = { user: "alice", priority: "high", data: 0 };

function idsIn(call) {
  return pluck(JSON.parse(call.body), "id");
}

suite("forwarding to a region that fails", () => {
  test("one that never answers holds up no 202, no local device, no other region and no stop", async () => {
    const [silent, far] = [await Backend.start(), await serve([])];
    const near = await serve(["--replicate-to", silent.url, "--replicate-to", far.gateway.url]);
    const streams = await Promise.all([near, far].map(({ client }) => client.connect(websocket, { user: "alice" })));
    const ids = [await near.client.publish(urgent)];
    const call = await silent.next();
    for (let round = 0; round < 20; round++) ids.push(await near.client.publish(urgent));
    for (const stream of streams) assert.deepEqual(pluck(await stream.take(ids.length), "id"), ids);
    assert.deepEqual([silent.calls.length, call.socket.destroyed], [1, false], "the first call is still open");
    await near.gateway.stop();
  });

  test("a failure is tried again with the TTL that is left, until that ends", async () => {
    const region = await Backend.start();
    const near = await serve(["--replicate-to", `${region.url}/push`]);
    const [brief, lasting] = await near.client.publish([{ ...urgent, ttl: 2 }, urgent]);
    const statuses = [503, 404, 429, 500];
    let call = await region.next();
    assert.deepEqual([call.method, call.url, idsIn(call)], ["POST", "/push/ramen/forward", [brief, lasting]]);
    for (let count = 0; idsIn(call).includes(brief); count++, call = await region.next()) {
      call.answer(statuses[count % statuses.length]);
    }
    assert.deepEqual(idsIn(call), [lasting]);
    const [first, last] = [region.calls[0], call].map(({ body }) => JSON.parse(body).at(-1).ttl_ms);
    assert.ok(first <= 300_000 && last < first && last <= 298_000, `${first}, then ${last}`);
    call.answer(202);
    await untilRegion(near, `${region.url}/push`, { messages_total: 1, losses_total: 1, up: 1 });
  });

  test("its queue is bounded, and gives up the oldest", async () => {
    const region = await Backend.start();
    const near = await serve(["--replicate-to", region.url, "--queue-messages", 5]);
    await near.client.publish(range(5).map(() => urgent));
    const held = await region.next();
    const ids = await near.client.publish(range(20).map(() => urgent));
    held.answer(202);
    const later = [];
    while (later.at(-1) !== ids.at(-1)) {
      const call = await region.next();
      later.push(...idsIn(call));
      call.answer(202);
    }
    assert.deepEqual(later, ids.slice(-5));
    await near.gateway.program.printed("stderr", /were dropped \(--queue-messages/);
  });

  test("one whose certificate is trusted is sent its messages over HTTPS", async () => {
    const { cert, key, ca } = await makeCertificate("region");
    const far = await serve(["--tls-cert", cert, "--tls-key", key]);
    far.client.options.ca = ca;
    const near = await serve(["--replicate-to", far.gateway.url], { env: { SSL_CERT_FILE: cert } });
    const id = await near.client.publish(urgent);
    assert.equal((await (await far.client.connect(websocket, { user: "alice" })).next()).id, id);
  });

  test("one whose certificate is not trusted is sent nothing, and a password in its URL is not shown", async () => {
    const region = await Backend.start(await makeCertificate("region"));
    const near = await serve(["--replicate-to", region.url.replace("//", "//user:hunter2@")]);
    await near.client.publish(urgent);
    await near.gateway.program.printed("stderr", /takes no messages: .*certificate/);
    assert.deepEqual(region.calls, []);
    assert.doesNotMatch(near.gateway.output + (await near.client.get("/metrics")).text, /hunter2/);
  });
});

suite("POST /ramen/forward", () => {
  test("it keeps the id, and refuses a bad one or a bad TTL", async () => {
    const { client } = await serve([]);
    const forward = (fields) => client.request("POST", "/ramen/forward", { body: [{ ...urgent, ...fields }] });
    for (const id of [undefined, "x", 7]) assertError(await forward({ id }), 400, /\bid\b/);
    for (const left of [-1, 1.5, "5", 604_800_001]) {
      assertError(await forward({ id: unknownId, ttl_ms: left }), 400, /ttl_ms/);
    }
    assertError(await client.tryPublish({ ...urgent, id: unknownId }), 400, /\bid\b/);
    assert.deepEqual(expectStatus(await forward({ id: unknownId, ttl_ms: 604_800_000 }), 202), { ids: [unknownId] });
    const stream = await client.connect(websocket, { user: "alice" });
    assert.deepEqual(pluck(await stream.rest(), "id"), [unknownId]);
  });
});
