import assert from "node:assert/strict";
import { suite, test } from "../e2e/support/scope.js";
import { serveWithKeys, tokenFor } from "./support/access.js";
import { App, changeGrant } from "./support/app.js";

const token = tokenFor("alice", { topics: ["news", "sport"] });

async function reconnect(app) {
  await app.ramen.close();
  app.ramen.connect();
  await app.reaches("open");
}

for (const transport of ["sse", "ws"]) {
  suite(`ramen.js in Node, with grants, over ${transport}`, () => {
    test("a grant's messages arrive, and its notice neither reaches a handler nor answers a change of topic", async () => {
      const { gateway, client } = await serveWithKeys();
      const app = await App.open(gateway.url, { transport, token, topics: ["news"] });
      const [, topics] = await Promise.all([changeGrant(client, "PUT", "orders/5"), app.ramen.subscribe("sport")]);
      assert.deepEqual(topics, ["news", "sport"]);
      assert.deepEqual(await app.ramen.unsubscribe("news"), ["sport"]);
      await reconnect(app);
      await client.publish(["news", "orders/5", "sport"].map((topic) => ({ topic, data: topic })));
      assert.deepEqual(await app.through("sport"), ["orders/5", "sport"]);
      assert.deepEqual(app.errors, []);
    });

    for (const topics of [["news"], undefined]) {
      test(`a topic that only a grant allowed is not asked for once that has gone, ${topics ? "with" : "without"} the topics option`, async () => {
        const { gateway, client } = await serveWithKeys();
        await changeGrant(client, "PUT", "orders");
        const app = await App.open(gateway.url, { transport, token, topics });
        await app.ramen.subscribe("orders/5");
        await app.ramen.subscribe("news");
        await changeGrant(client, "DELETE", "orders");
        await reconnect(app);
        await client.publish(["orders/5", "news"].map((topic) => ({ topic, data: topic })));
        assert.deepEqual(await app.through("news"), ["news"]);
        assert.deepEqual(app.errors, []);
      });
    }
  });
}
