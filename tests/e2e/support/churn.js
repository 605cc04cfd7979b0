import assert from "node:assert/strict";
import { websocket } from "./transports.js";
import { pluck, range, seededRandom } from "./values.js";

export const seed = Number(process.env.RAMEN_TEST_SEED ?? 1);

/** Text that only this user's data has. What follows it, up to a full stop, says where it was put. */
export const markerOf = (user) => `mark.${user}.`;

/** The places from which a user's marker has got into this text. */
export function leaksIn(text, user) {
  const pattern = new RegExp(`${markerOf(user).replaceAll(".", "\\.")}([a-z]+\\.)?`, "g");
  return [...new Set(text.match(pattern))].sort();
}

/** Seeded traffic of mixed sizes among many users, in which mail is acknowledged, replaced, withdrawn or left pending. */
export class Churn {
  users = range(24).map((i) => `user${i}`);
  #client;
  #random = seededRandom(seed);
  /** For each user, `{id, data, dedup}` of the messages that are pending. */
  #pending = new Map(this.users.map((user) => [user, []]));
  #acked = new Set();

  constructor(client) {
    this.#client = client;
  }

  async run(rounds) {
    for (const user of this.users) {
      await this.#client.register(this.#identity(user));
      await this.#client.grants("PUT", user, `${markerOf(user)}grant.`);
    }
    for (const round of range(rounds)) {
      await this.#publish(range(40).map(() => this.#anyUser()));
      await this.#withdraw(this.#anyUser());
      for (const user of range(round % 4).map(() => this.#anyUser())) await this.#acknowledge(user);
    }
    await this.#publish(this.users);
  }

  async erase(user) {
    await this.#client.erase(user);
    this.users = this.users.filter((each) => each !== user);
  }

  /** Checks that each user who is left gets just what is pending. After a crash, what was acknowledged may come too. */
  async assertWhole({ crashed = false } = {}) {
    for (const user of this.users) {
      const stream = await this.#client.connect(websocket, this.#identity(user));
      const counts = ({ event, id }) => event !== "withdrawn" && !(crashed && this.#acked.has(id));
      const received = (await stream.rest()).filter(counts);
      const pending = this.#pending.get(user);
      assert.deepEqual(pluck(received, "id"), pluck(pending, "id"), `the mail of ${user} differs`);
      assert.ok(
        received.every(({ data }, i) => data === pending[i].data),
        `a payload of ${user} differs`,
      );
      await stream.disconnect();
    }
  }

  #identity(user) {
    return { user, device: `${markerOf(user)}device.`, platform: `${markerOf(user)}context.` };
  }

  #anyUser() {
    return this.users[this.#random(this.users.length)];
  }

  async #publish(users) {
    const messages = users.map((user) => {
      const size = Math.round(50 * 10 ** (this.#random(301) / 100));
      const marker = markerOf(user);
      const dedup = this.#random(3) === 0 && `${marker}dedup.${this.#random(2)}`;
      return { user, type: `${marker}type.`, data: "".padEnd(size, `${marker}data.`), dedup, ttl: "1h" };
    });
    const ids = await this.#client.publish(messages);
    for (const [i, { user, data, dedup }] of messages.entries()) {
      const others = this.#pending.get(user).filter((each) => !dedup || each.dedup !== dedup);
      this.#pending.set(user, [...others, { id: ids[i], data, dedup }]);
    }
  }

  async #withdraw(user) {
    const message = this.#pending.get(user).shift();
    if (message) await this.#client.withdraw(message.id, { user });
  }

  async #acknowledge(user) {
    const stream = await this.#client.connect(websocket, this.#identity(user));
    const last = (await stream.rest()).at(-1);
    if (last) await stream.ack(last.seq);
    await stream.disconnect();
    for (const { id } of this.#pending.get(user).splice(0)) this.#acked.add(id);
  }
}
