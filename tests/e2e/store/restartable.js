import { outline } from "../support/outline.js";
import { serve } from "../support/serve.js";
import { apiKey, bearer, keyFlags } from "../support/tokens.js";
import { sse } from "../support/transports.js";

/**
 * A client with the API key, one with no credential, and a restart by "stop" or "kill" that also changes how users are
 * spread over threads.
 */
export async function serveRestartable(ending, flags = []) {
  let threads = 4;
  const allFlags = () => ["--threads", threads, ...keyFlags, ...flags];
  const { gateway, client: anonymous } = await serve(allFlags());
  const client = anonymous.with(bearer(apiKey));
  const restart = async () => {
    await gateway[ending]();
    threads = threads === 4 ? 3 : 4;
    await gateway.restart(allFlags());
  };
  const mailOf = async (query) => outline(await (await client.connect(sse, query)).rest());
  return { gateway, client, anonymous, restart, mailOf };
}
