import { test } from "./scope.js";

/**
 * Tests that mostly wait, and so run at the same time. `declare(test)` adds them.
 * Each is reported as a subtest, and all are cleaned up once the last has ended.
 */
export function together(title, declare) {
  const bodies = new Map();
  declare((name, body) => bodies.set(name, body));
  test(title, async (context) => {
    const outcomes = await Promise.allSettled([...bodies.values()].map((body) => body()));
    for (const [i, name] of [...bodies.keys()].entries()) {
      await context.test(name, () => {
        if (outcomes[i].status === "rejected") throw outcomes[i].reason;
      });
    }
  });
}
