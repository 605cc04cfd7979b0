import { range } from "./values.js";

const words = "spicy miso shoyu pork chicken tofu garlic sesame noodles dumplings broth egg seaweed corn butter kimchi rice tea bamboo ginger".split(" ");

/** An order of about `bytes` in JSON, with ids, times, prices and words that differ from each other's. */
export function order(random, bytes) {
  const hex = (length) => range(length).map(() => random(16).toString(16)).join("");
  const phrase = (length) => range(length).map(() => words[random(words.length)]).join(" ");
  const time = () => new Date(1.8e12 + random(1e9)).toISOString();
  const place = { lat: 37 + random(1e6) / 1e6, lng: 127 + random(1e6) / 1e6 };
  const value = { order_id: hex(24), status: "preparing", placed_at: time(), courier: { id: hex(12), place }, note: phrase(8), items: [] };
  while (JSON.stringify(value).length < bytes - 100) {
    const price = { amount: 100 + random(4000), currency: "KRW" };
    value.items.push({ sku: hex(8), name: phrase(3), quantity: 1 + random(4), price, options: [phrase(1), phrase(2)], updated_at: time() });
  }
  return value;
}
