import assert from "node:assert/strict";
import { suite, test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { pluck } from "../e2e/support/values.js";
import { until } from "../e2e/support/wait.js";
import { App, gate, send, untilPending, withdraw } from "./support/app.js";
import { startProxy } from "./support/proxy.js";

const never = 3_600_000;

/** Waits until alice's default device has been sent this many of the messages that it holds. */
function untilSent(client, count) {
  const sent = async () => (await client.mailbox({ user: "alice" })).pending.filter((message) => message.sent);
  return until(`${count} sent`, async () => (await sent()).length === count);
}

for (const transport of ["sse", "ws"]) {
  suite(`ramen.js in Node, withdrawals over ${transport}`, () => {
    test("a message that waits for the handlers is dropped, and the app hears of the withdrawal in its turn", async () => {
      const { gateway, client } = await serve();
      const { passed, release } = gate();
      const app = await App.open(gateway.url, { transport, handle: ({ data }) => data === "slow" && passed });
      const [, offer] = await send(client, "slow", "offer", "kept");
      await untilSent(client, 3);
      await withdraw(client, offer);
      await send(client, "last");
      await untilSent(client, 3);
      // The bye comes last, so once it has been seen, all the rest is in the client's queue.
      await gateway.stop();
      await until("the bye", () => app.causes.includes("shutdown"));
      release();
      assert.deepEqual(await app.through("last"), ["slow", "kept", { withdrawn: offer }, "last"]);
    });

    test("a withdrawal moves the cursor, and is acknowledged", async () => {
      const { gateway, client } = await serve();
      const proxy = await startProxy(gateway);
      const { passed, release } = gate();
      const app = await App.open(proxy.url, { transport, ackIntervalMs: never, handle: () => passed });
      const withdrawals = [];
      app.ramen.on("withdrawn", (withdrawal) => withdrawals.push(withdrawal));
      const [offer] = await send(client, "offer");
      await untilSent(client, 1);
      await withdraw(client, offer);
      release();
      await until("the withdrawal", () => withdrawals.length > 0);
      assert.deepEqual(withdrawals, [{ seq: 2, message_id: offer }]);
      await app.ramen.close();
      assert.equal(proxy.queries("/ramen/ack").at(-1).get("seq"), "2");

      const fresh = await App.open(gateway.url, { transport });
      await send(client, "last");
      assert.deepEqual(await fresh.through("last"), ["last"]);
    });

    test("a handler that throws gets the withdrawal again", async () => {
      const { gateway, client } = await serve();
      const { passed, release } = gate();
      const app = await App.open(gateway.url, { transport, handle: () => passed });
      const attempts = [];
      app.ramen.on("withdrawn", ({ message_id: id }) => attempts.push(id) === 1 && Promise.reject(new Error("not now")));
      const [offer] = await send(client, "offer");
      await untilSent(client, 1);
      await withdraw(client, offer);
      release();
      await until("a second attempt", () => attempts.length > 1);
      await untilPending(client, 0);
      assert.deepEqual(attempts, [offer, offer]);
      assert.deepEqual(pluck(app.errors, "code"), ["handler_failed"]);
    });

    test("a message with once is withdrawn from the device that was slower", async () => {
      const { gateway, client } = await serve();
      const [onPhone, onTablet] = [gate(), gate()];
      const phone = await App.open(gateway.url, { transport, device: "phone", ackIntervalMs: 10, handle: () => onPhone.passed });
      const tablet = await App.open(gateway.url, { transport, handle: () => onTablet.passed });
      const offer = await client.publish({ user: "alice", data: "offer", once: true });
      await untilSent(client, 1);
      onPhone.release();
      await untilPending(client, 0);
      onTablet.release();
      await send(client, "last");
      assert.deepEqual(await tablet.through("last"), ["offer", { withdrawn: offer }, "last"]);
      assert.deepEqual(await phone.through("last"), ["offer", "last"]);
    });
  });
}
