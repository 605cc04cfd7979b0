import { Client } from "../../e2e/support/client.js";
import { websocket } from "../../e2e/support/transports.js";
import { until, untilEqual } from "../../e2e/support/wait.js";

export const alice = { user: "alice" };
export const bob = { user: "bob" };

/** The app's backend, which reaches the gateway directly. Unless told otherwise it means alice's default device. */
export class Backend extends Client {
  /** Publishes each value to alice, in order, and gives the ids. */
  send(...values) {
    return this.publish(values.map((data) => ({ ...alice, data })));
  }

  /** Publishes to each topic its own name. */
  announce(...topics) {
    return this.publish(topics.map((topic) => ({ topic, data: topic })));
  }

  retain(topic, ...values) {
    return this.publish(values.map((data) => ({ topic, data, retain: true })));
  }

  /** The data of what a topic retains. */
  async retainedData(topic) {
    return (await this.retained(topic)).messages.map(({ data }) => data);
  }

  topicsOf(identity = alice) {
    return this.subscriptions("GET", identity);
  }

  untilTopics(topics) {
    return untilEqual("the device's topics", () => this.topicsOf(), topics);
  }

  async pending(identity = alice) {
    return (await this.device(identity)).pending;
  }

  untilPending(count, identity) {
    return untilEqual("the count of pending messages", () => this.pending(identity), count);
  }

  /** Waits until this many of the pending messages have been sent. */
  untilSent(count) {
    return untilEqual("the count of sent messages", async () => (await this.mailbox(alice)).pending.filter(({ sent }) => sent).length, count);
  }

  untilOnline() {
    return until("the device to be online", async () => (await this.device(alice))?.online);
  }

  untilOffline() {
    return until("the device to be offline", async () => !(await this.device(alice))?.online);
  }

  /** Leaves a new device a message that was sent as number 1, which an ack with another mailbox's number would remove. */
  async leaveUnacknowledged(identity, data) {
    await this.publish({ ...identity, data });
    const stream = await this.connect(websocket, identity);
    await stream.next();
    await stream.disconnect();
  }

  /**
   * Waits until the client has read all that it has been sent, though its handler may be held. The sign is a grant,
   * whose notice has no number and so waits for no handler.
   */
  async untilRead(app) {
    await this.grants("PUT", "alice", "sign");
    await untilEqual("the client's grants", async () => (await app.status()).granted, ["sign"]);
  }
}
