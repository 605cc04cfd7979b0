import assert from "node:assert/strict";
import { order } from "../e2e/support/order.js";
import { range, seededRandom } from "../e2e/support/values.js";
import { subject } from "./support/scenario.js";

subject("compression", (scenario) => {
  scenario("a 2 KB JSON message takes at most 45% of its bytes", async ({ backend, link, open }, context) => {
    const random = seededRandom(1);
    const orders = range(20).map(() => order(random, 2048));
    const app = await open();
    await app.catchUp();
    const before = link.bytesToClients;
    for (const each of orders) {
      await backend.send(each);
      await app.through(each);
    }
    const share = (link.bytesToClients - before) / orders.map((each) => JSON.stringify(each)).join("").length;
    context.diagnostic(`${(100 * share).toFixed(1)}% of the payloads' bytes`);
    assert.ok(share <= 0.45, `it took ${share} of them`);
    assert.deepEqual(app.handled, orders);
  });

  const links = {
    "a plain link": {},
    "a proxy that strips the offers to compress": { stripHeaders: ["accept-encoding", "sec-websocket-extensions"] },
  };
  for (const [title, faults] of Object.entries(links)) {
    scenario(`small and large messages arrive intact through ${title}`, async ({ backend, link, open }) => {
      Object.assign(link, faults);
      const random = seededRandom(2);
      const values = [1, order(random, 600), "small", order(random, 50_000), "라면 🍜".repeat(20_000), order(random, 2048), "last"];
      const app = await open();
      await backend.send(...values);
      assert.deepEqual(await app.through("last"), values);
      assert.equal(link.connects.length, 1);
    });
  }

  scenario("a compressed message may arrive a byte at a time", async ({ backend, link, start }) => {
    link.trickle = true;
    const value = order(seededRandom(3), 700);
    await backend.send(value, "last");
    assert.deepEqual(await (await start()).through("last"), [value, "last"]);
  });
});
