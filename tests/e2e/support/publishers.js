import assert from "node:assert/strict";
import { hasGrpc } from "./gateway.js";
import { invoke, publicationOf, ramen } from "./grpc.js";
import { allTransports } from "./grpc_stream.js";
import { bearer, makeToken } from "./tokens.js";
import { sse } from "./transports.js";
import { unique } from "./values.js";

/** A client with a new token. */
export function holderOf(client, sub, claims) {
  return client.with(bearer(makeToken({ sub, ...claims })));
}

export const overHttp = {
  name: "http",
  open: (client) => async (message) => {
    const { json } = await client.tryPublish(message);
    return json.error ?? json;
  },
};

const overGrpc = {
  name: "grpc call",
  open: (client) => async (message) => {
    const call = invoke(client, ramen.Publish, { messages: [publicationOf(message)] });
    const status = await call.status();
    return status.code === "OK" ? { id: (await call.next()).ids[0] } : { code: status.name, message: status.message };
  },
};

/** The transports on which a client can send a frame. */
export const duplexTransports = allTransports.filter((transport) => transport !== sse);

function byFrame(transport) {
  return {
    name: `${transport.name} frame`,
    async open(client, query) {
      const stream = await client.connect(transport, { device: unique("publisher"), ...query });
      let refs = 0;
      return async (message) => {
        const { event, ref, ...outcome } = await stream.publish(message, ++refs);
        assert.deepEqual([event, ref], [outcome.id ? "published" : "error", refs]);
        return outcome;
      };
    },
  };
}

/** The ways to publish. `open(client)` gives a function that takes one message, and gives `{id}` or `{code, message}`. */
export const calls = hasGrpc ? [overHttp, overGrpc] : [overHttp];
export const frames = duplexTransports.map(byFrame);
export const ways = [...calls, ...frames];

/** The id of a message that must have been accepted. */
export function acceptedId(outcome) {
  assert.ok(outcome.id, `refused with ${JSON.stringify(outcome)}`);
  return outcome.id;
}

/** Checks the code of a refusal, and that its message names the cause. */
export function assertRefused(outcome, code, cause = /\S/) {
  assert.equal(outcome.code, code, `expected ${code}, got ${JSON.stringify(outcome)}`);
  assert.match(outcome.message, cause);
}
