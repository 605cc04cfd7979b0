import { untilEqual } from "./wait.js";

/** Waits until each series has its value, summed over one client or several. Loops count a moment after they answer. */
export async function untilMetrics(clients, expected) {
  for (const [series, value] of Object.entries(expected)) {
    const total = async () => {
      const values = await Promise.all([clients].flat().map((client) => client.metric(series)));
      return values.reduce((sum, each) => sum + each);
    };
    await untilEqual(series, total, value);
  }
}
