import { before, describe, it } from "node:test";
import { defer, suite } from "../../e2e/support/scope.js";
import { Adapter } from "./adapter.js";
import { chosenClients } from "./clients.js";
import { Stage } from "./stage.js";

/** Scenarios mostly wait, and each has a gateway of its own. */
const SCENARIOS_AT_ONCE = 6;

/** As an option's value in ms: not within the scenario. */
export const never = 3_600_000;

/**
 * Declares a file's scenarios for each client. `declare` is given `scenario(name, [settings], body)`, and each `body`
 * a Stage and the test's context. The settings are:
 *
 * - `over`: the transports to run it on, of "sse", "ws" and "default", which leaves the choice to the client. The first two, if absent.
 * - `needs`: an ability without which it is skipped.
 * - `keys`, `flags` and `env`: whether the gateway has keys, and what else it is started with.
 * - `prefix`: the path under which the link serves it.
 */
export function subject(title, declare) {
  suite(title, () => {
    for (const client of chosenClients()) {
      describe(client.name, { concurrency: SCENARIOS_AT_ONCE }, () => {
        let adapter;
        before(async () => {
          adapter = await Adapter.start(client.command());
          defer(() => adapter.kill());
        });
        declare((name, ...rest) => {
          const [body, { over = ["sse", "ws"], needs, ...settings } = {}] = rest.reverse();
          for (const transport of [over].flat()) {
            it(transport === "default" ? name : `${name} (${transport})`, async (context) => {
              if (needs && !adapter.abilities.includes(needs)) return context.skip(`the client has no ${needs}`);
              const stage = new Stage(client, adapter, transport === "default" ? undefined : transport);
              context.after(() => stage.tearDown());
              await stage.setUp(settings);
              await body(stage, context);
            });
          }
        });
      });
    }
  });
}
