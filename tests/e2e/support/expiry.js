import { randomUUID } from "node:crypto";
import { expectStatus } from "./http.js";
import { until } from "./wait.js";

/** Publishes as if with no `ttl`, but with only `leftMs` of the default left. Only a forward can say that. */
export async function publishAged(client, message, leftMs) {
  const time = Date.now().toString(16).padStart(12, "0");
  const id = `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`;
  const body = [{ id, ttl: null, ttl_ms: leftMs, data: null, ...message }];
  expectStatus(await client.request("POST", "/ramen/forward", { body }), 202);
  return id;
}

/** Waits until a device has only `count` messages pending. */
export function untilLeft(client, identity, count = 0) {
  return until("the expiry", async () => (await client.device(identity)).pending === count);
}
