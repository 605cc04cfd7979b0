// Many small tasks, a few at a time.

/**
 * Calls `task` with each number below `count`, starting them in order, `width` at a time.
 * @param {number} count
 * @param {number} width
 * @param {(index: number) => Promise<unknown>} task
 */
export async function inParallel(count, width, task) {
  let next = 0;
  const work = async () => {
    while (next < count) await task(next++);
  };
  await Promise.all(Array.from({ length: width }, work));
}
