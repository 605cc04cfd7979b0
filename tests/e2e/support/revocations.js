import { untilEqual } from "./wait.js";

/** The last two things on a stream that was thrown out. */
export const revokedEnding = [{ event: "bye", reason: "revoked", reconnect: false }, { event: "end" }];

/** The same for a chat socket. */
export const revokedClose = { event: "end", code: 1000, reason: "revoked" };

/** What a gateway says to a token: "admitted", or the status and code of its refusal. */
export async function verdictOn(client, { token }) {
  const { status, json } = await client.trySubscriptions("GET", { token });
  return status === 200 ? "admitted" : `${status} ${json.error.code}`;
}

/** Waits until each of these gateways refuses the token as revoked. */
export async function untilRevoked(clients, query) {
  for (const client of clients) await untilEqual("the verdict", () => verdictOn(client, query), "401 token_revoked");
}
