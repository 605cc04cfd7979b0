import assert from "node:assert/strict";
import { randomInt } from "node:crypto";
import { makeDirectory } from "../e2e/support/files.js";
import { range, seededRandom } from "../e2e/support/values.js";
import { subject } from "./support/scenario.js";

const seed = Number(process.env.RAMEN_TEST_SEED ?? randomInt(2 ** 31));
const ROUNDS = 8;
const MESSAGES_A_ROUND = 20;

/** Each is done while messages are under way in both directions. */
const faults = [
  ({ link }) => link.cut(),
  ({ link }) => link.cutSilently(),
  ({ link }) => link.cutSilently("client"),
  ({ link }) => (link.answersToLose = 1),
  async ({ link, untilConnects }) => {
    link.failWith = 502;
    link.cut();
    await untilConnects(link.connects.length + 1);
    link.failWith = undefined;
  },
  async ({ gateway, link }) => {
    await gateway.kill();
    link.cut();
    await gateway.start();
  },
  ({ link, transport }) => {
    link.blockWebSockets = transport === undefined;
    link.cut();
  },
];

subject("random faults", (scenario) => {
  const settings = { over: ["sse", "ws", "default"], flags: ["--heartbeat", "100ms"] };
  scenario("nothing is lost, repeated or out of order, either way", settings, async (stage, context) => {
    context.diagnostic(`RAMEN_TEST_SEED=${seed}`);
    const { backend, open } = stage;
    const random = seededRandom(seed);
    const all = range(ROUNDS * MESSAGES_A_ROUND);
    const failing = new Set(range(2).map(() => random(all.length)));
    const handle = (data) => assert.ok(!failing.delete(data));
    const app = await open({ handle, storage: makeDirectory(), silenceMs: 1000, ackIntervalMs: 50 });

    for (const round of range(ROUNDS)) {
      const values = all.slice(round * MESSAGES_A_ROUND, (round + 1) * MESSAGES_A_ROUND);
      const split = 1 + random(values.length - 1);
      const published = Promise.allSettled(values.map((data) => app.publish({ topic: "log", data, retain: true })));
      await backend.send(...values.slice(0, split));
      await faults[random(faults.length)](stage);
      await backend.send(...values.slice(split));
      await app.through(values.at(-1));
      assert.deepEqual((await published).filter(({ reason }) => reason), []);
    }

    assert.deepEqual(await app.catchUp(), all);
    assert.deepEqual(await backend.retainedData("log"), all);
    await backend.untilPending(0);
  });
});
