import assert from "node:assert/strict";
import { Redis, serveOn } from "../support/redis.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { websocket } from "../support/transports.js";
import { range, seededRandom } from "../support/values.js";

const seed = Number(process.env.RAMEN_TEST_SEED ?? 1);
const topics = ["a", "a/b", "a/b/c", "d"];
const devices = ["phone", "tablet"];
const sizes = [4, 4096];

/** One user's doings on one store. Each step gives all that the user or an operator could see of it. */
class Player {
  #streams = new Map();
  #seen = new Map();

  constructor(client, user, random) {
    Object.assign(this, { client, user, random });
  }

  async step(number) {
    const identity = { user: this.user, device: this.#pick(devices) };
    const act = this.#pick([...range(5).map(() => this.#publish), this.#connect, this.#ack, this.#change, this.#leave]);
    const answer = await act.call(this, identity, number);
    const arrived = [];
    for (const [device, stream] of this.#streams) arrived.push(await this.#drain(device, stream));
    return { act: act.name, identity, answer, arrived, state: await this.#state() };
  }

  #pick(choices) {
    return choices[this.random(choices.length)];
  }

  /** One of the last few numbers, or now and then one that was never given. */
  #someSeq({ device }) {
    return Math.max(0, (this.#seen.get(device) ?? 0) - this.random(8)) + (this.random(12) === 0 ? 20 : 0);
  }

  async #publish({ user, device }, number) {
    const topic = `${user}/${this.#pick(topics)}`;
    const to = this.#pick([{ user }, { user, device }, { topic }]);
    const [priority, dedup] = [this.#pick(["high", "medium", "low"]), this.#pick([false, false, "x", "y"])];
    await this.client.publish({ ...to, priority, dedup, type: `step${number}`, data: null });
  }

  async #connect(identity) {
    const topic = this.#pick([undefined, undefined, "", `${this.user}/${this.#pick(topics)}`]);
    const stream = await this.client.connect(websocket, { ...identity, topic, seq: this.#someSeq(identity) });
    this.#streams.set(identity.device, stream);
  }

  async #ack(identity) {
    return (await this.client.get("/ramen/ack", { ...identity, seq: this.#someSeq(identity) })).json;
  }

  #change(identity) {
    return this.client.subscriptions(this.#pick(["PUT", "DELETE"]), identity, `${this.user}/${this.#pick(topics)}`);
  }

  async #leave({ device }) {
    await this.#streams.get(device)?.disconnect();
    this.#streams.delete(device);
  }

  /** Reads up to a sentinel, whose number counts as much as any. */
  async #drain(device, stream) {
    const last = await this.client.publish({ user: this.user, device, priority: "low", dedup: "last", data: null });
    for (const events = []; ; ) {
      const { id, seq, type, event, reason } = await stream.next();
      assert.notEqual(event, "end");
      this.#seen.set(device, seq);
      events.push(`${seq} ${type ?? reason}`);
      if (id === last) return events;
    }
  }

  async #state() {
    const { devices: known } = await this.client.devices(this.user);
    const state = {};
    for (const { device, topics: held, online } of known) {
      const { pending, undelivered } = await this.client.mailbox({ user: this.user, device });
      const outline = ({ type, sent, reason }) => `${type} ${sent} ${reason}`;
      state[device] = { held, online, pending: pending.map(outline), undelivered: undelivered.map(outline) };
    }
    return state;
  }
}

for (const size of sizes) {
  test(`Redis does as the embedded store does, with mailboxes of ${size} (seed ${seed})`, async () => {
    const flags = ["--mailbox-messages", size];
    const stores = [await serve(["--store", "memory", ...flags]), await serveOn(await Redis.start(), flags)];
    for (const round of range(4)) {
      const players = stores.map(({ client }) => new Player(client, `u${round}`, seededRandom(seed * 7919 + round)));
      for (const number of range(80)) {
        const [expected, actual] = await Promise.all(players.map((player) => player.step(number)));
        assert.deepEqual({ round, number, ...actual }, { round, number, ...expected });
      }
    }
  });
}
