import assert from "node:assert/strict";
import { alice } from "./support/backend.js";
import { never, subject } from "./support/scenario.js";

/** An app whose handler had "offer" when it was withdrawn. `onWithdrawn` is its handler of that. */
async function withdrawnWhileHandled({ backend, open, gate }, onWithdrawn = () => {}) {
  const { passed, release } = gate();
  const app = await open({ ackIntervalMs: never, handle: (value) => (value.withdrawn ? onWithdrawn() : passed) });
  const [offer] = await backend.send("offer");
  await app.starts("offer");
  await backend.withdraw(offer, alice);
  release();
  return { app, withdrawal: { withdrawn: offer } };
}

subject("withdrawals", (scenario) => {
  scenario("a message that waits for the handlers is dropped, and the app hears of the withdrawal in its turn", async ({ backend, open, gate }) => {
    const { passed, release } = gate();
    const app = await open({ handle: () => passed });
    const [, offer] = await backend.send("slow", "offer", "kept");
    await backend.untilSent(3);
    await backend.withdraw(offer, alice);
    await backend.send("last");
    await backend.untilSent(3);
    await backend.untilRead(app);
    release();
    assert.deepEqual(await app.through("last"), ["slow", "kept", { withdrawn: offer }, "last"]);
  });

  scenario("a withdrawal moves the cursor, and is acknowledged", async (stage) => {
    const { app, withdrawal } = await withdrawnWhileHandled(stage);
    assert.deepEqual(await app.catchUp(), ["offer", withdrawal]);
    await app.close();
    assert.equal(stage.link.queries("/ramen/ack").at(-1).get("seq"), "2");
    assert.deepEqual(await (await stage.open()).catchUp(), []);
  });

  scenario("a handler that throws gets the withdrawal again", async (stage) => {
    let attempts = 0;
    const { app, withdrawal } = await withdrawnWhileHandled(stage, () => assert.ok(++attempts > 1));
    await app.through(withdrawal);
    await app.catchUp();
    assert.deepEqual(app.started, ["offer", withdrawal, withdrawal]);
    assert.deepEqual(app.errorCodes, ["handler_failed"]);
  });

  scenario("a message with once is withdrawn from the device that was slower", async ({ backend, open, gate }) => {
    const [onPhone, onTablet] = [gate(), gate()];
    const phone = await open({ device: "phone", handle: () => onPhone.passed });
    const tablet = await open({ handle: () => onTablet.passed });
    const offer = await backend.publish({ ...alice, data: "offer", once: true });
    await tablet.starts("offer");
    onPhone.release();
    await backend.untilPending(0);
    onTablet.release();
    await backend.send("last");
    assert.deepEqual(await tablet.through("last"), ["offer", { withdrawn: offer }, "last"]);
    assert.deepEqual(await phone.through("last"), ["offer", "last"]);
  });
});
