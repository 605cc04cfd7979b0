import { Redis } from "../e2e/support/redis.js";
import { test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { until } from "../e2e/support/wait.js";
import { send } from "./support/app.js";
import { crossBrowserSuite, openPage } from "./support/browser.js";
import { connect, hasHandled, read } from "./support/page-app.js";

const stores = { SQLite: async () => "ramen.db", Redis: async () => (await Redis.start()).url };

for (const [name, makeStore] of Object.entries(stores)) {
  crossBrowserSuite(`epochs on ${name}`, () => {
    test("a tab that has had no message gets a gap if it was forgotten, and only then", async () => {
      const { gateway, client } = await serve(["--store", await makeStore()]);
      const page = await openPage(`${gateway.url}/`);
      const identity = { user: "alice", device: await read(await connect(page, gateway.url), "device") };
      await page.reload();
      await until("the tab to be offline", async () => !(await client.device(identity)).online);
      await client.forget(identity);
      await connect(page, gateway.url);
      await send(client, 1);
      await hasHandled(page, [{ gap: "reset" }, 1]);

      await page.reload();
      await connect(page, gateway.url);
      await send(client, 2);
      await hasHandled(page, [2]);
    });
  });
}
