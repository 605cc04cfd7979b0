/** 64 random bits as text. `crypto` is not global in Node 18, and no secret depends on this. */
export function randomName() {
  const half = () => Math.floor(Math.random() * 2 ** 32).toString(36).padStart(7, "0");
  return half() + half();
}
