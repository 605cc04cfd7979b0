// The arithmetic behind the console's charts, with reports whose timing a real cluster cannot be made to give.

import assert from "node:assert/strict";
import { quantile, Readings } from "../../web/console-readings.js";
import { suite, test } from "../e2e/support/scope.js";

function report(id, seconds, published, rest) {
  const idle = { state: "ready", connections: { sse: 1 }, send_seconds: [], commit_seconds: [] };
  return { ...idle, id, name: id, uptime_ms: 1000 * seconds, counts: { published, failed: 0 }, ...rest };
}

/** Takes the answers a second apart. */
function read(...answers) {
  const readings = new Readings();
  answers.forEach((reports, second) => readings.add(1000 * second, reports));
  return readings;
}

const rates = (...answers) => read(...answers).points.map((point) => point.rates.published);

suite("the console's readings", () => {
  test("a rate is the sum of each gateway's rise over its own time", () => {
    assert.deepEqual(rates([report("a", 10, 1000), report("b", 50, 7)], [report("a", 12, 1020), report("b", 50.5, 9)]), [undefined, 14]);
  });

  test("what a gateway had counted before it joined or restarted is no traffic", () => {
    const quiet = (seconds) => report("a", seconds, 5);
    assert.deepEqual(rates([quiet(1)], [quiet(2), report("b", 90, 9000)], [quiet(3), report("b2", 1, 40)], [quiet(4), report("b2", 2, 43)]), [
      undefined,
      0,
      0,
      3,
    ]);
  });

  test("a repeated or older report adds nothing, and the next one fills its place", () => {
    const answers = [[report("a", 1, 0)], [report("a", 2, 100)], [report("a", 2, 100)], [report("a", 1.5, 50)]];
    assert.deepEqual(rates(...answers), [undefined, 100, undefined, undefined]);
    assert.deepEqual(rates(...answers, [report("a", 5, 130)]), [undefined, 100, 10, 10, 10]);
  });

  test("a cached answer is known for one, even if it came too soon to give a rate", () => {
    const [first, cached, fresh] = [1, 1.1, 1.2].map((seconds) => [report("a", seconds, 0, { answering: true })]);
    assert.deepEqual(
      [cached, fresh].map((reports) => read(first, cached).isRepeat(reports)),
      [true, false],
    );
  });

  test("a silent gateway is left out, and what it did meanwhile is not drawn on its return", () => {
    const answers = [[report("a", 1, 0)], [report("a", 1, 0, { state: "silent" })], [report("a", 8, 700)]];
    assert.deepEqual(
      read(...answers).points.map(({ connections, rates }) => [connections.sse, rates.published]),
      [
        [1, undefined],
        [undefined, undefined],
        [1, undefined],
      ],
    );
  });

  test("what happened during a long break is not drawn after it", () => {
    assert.deepEqual(rates([report("a", 1, 0)], undefined, [report("a", 60, 5900)]), [undefined, undefined, undefined]);
  });

  test("a latency is of all gateways' new samples", () => {
    const old = { send_seconds: [[8, 500]] };
    const { points } = read(
      [report("a", 1, 0, old), report("b", 1, 0)],
      [
        report("a", 2, 0, {
          send_seconds: [
            [2, 2],
            [8, 500],
          ],
        }),
        report("b", 2, 0, {
          send_seconds: [
            [2, 1],
            [4, 1],
          ],
        }),
      ],
    );
    assert.deepEqual([quantile(points[1].send, 0.375), quantile(points[1].send, 1), quantile(points[1].commit, 0.5)], [1.5, 4, undefined]);
  });

  test("only two minutes are kept", () => {
    assert.equal(read(...Array.from({ length: 500 }, (_, second) => [report("a", second, 0)])).points.length, 121);
  });
});
