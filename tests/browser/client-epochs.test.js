import { Redis } from "../e2e/support/redis.js";
import { test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { until } from "../e2e/support/wait.js";
import { send } from "./support/app.js";
import { becomes, browserSuite, openPage } from "./support/browser.js";

const stores = { SQLite: async () => "ramen.db", Redis: async () => (await Redis.start()).url };

/** Connects as alice, and gives the device's name once the page has had `hello`. */
function connect(page) {
  return page.evaluate(async () => {
    const { RamenClient } = await import("/ramen.js");
    const greeted = Promise.withResolvers();
    class WatchedSocket extends WebSocket {
      constructor(url) {
        super(url);
        this.addEventListener("message", greeted.resolve);
      }
    }
    const ramen = new RamenClient({ user: "alice", WebSocket: WatchedSocket });
    window.handled = [];
    ramen.on("message", ({ data }) => window.handled.push(data));
    ramen.on("gap", ({ reason }) => window.handled.push(reason));
    ramen.connect();
    await greeted.promise;
    return ramen.device;
  });
}

for (const [name, makeStore] of Object.entries(stores)) {
  browserSuite(`epochs in Chromium, on ${name}`, () => {
    test("a tab that has had no message gets a gap if it was forgotten, and only then", async () => {
      const { gateway, client } = await serve(["--store", await makeStore()]);
      const page = await openPage(`${gateway.url}/`);
      const identity = { user: "alice", device: await connect(page) };
      await page.reload();
      await until("the tab to be offline", async () => !(await client.device(identity)).online);
      await client.forget(identity);
      await connect(page);
      await send(client, 1);
      await becomes(() => page.evaluate(() => window.handled), ["reset", 1]);

      await page.reload();
      await connect(page);
      await send(client, 2);
      await becomes(() => page.evaluate(() => window.handled), [2]);
    });
  });
}
