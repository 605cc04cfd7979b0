import { websocket } from "./transports.js";
import { unique } from "./values.js";

/** A backend's subscription to the gateway's events, which it reads user by user. */
export class Watcher {
  #client;
  #identity = { user: unique("watcher") };
  #stream;
  #events = [];

  /** Subscribes. Events wait in its mailbox until it first reads. */
  static async on(client, topic) {
    const watcher = new Watcher();
    watcher.#client = client;
    await client.subscriptions("PUT", watcher.#identity, topic);
    return watcher;
  }

  /** Drops what it has read. The next read starts again from the first event, through `client`. */
  rewind(client = this.#client) {
    this.#stream?.close();
    [this.#client, this.#stream, this.#events] = [client, undefined, []];
  }

  /** The next event about a user. */
  async next(user) {
    this.#stream ??= await this.#client.connect(websocket, this.#identity);
    for (;;) {
      const index = this.#events.findIndex(({ data }) => data.user === user);
      if (index >= 0) return this.#events.splice(index, 1)[0];
      const event = await this.#stream.next();
      if (event.event) throw new Error(`the watcher was sent ${JSON.stringify(event)}`);
      this.#events.push(event);
    }
  }

  /**
   * For each user, the ids of the messages that are reported as unacked by the time that `seconds` have passed.
   * A sentinel that falls due then shows that there are no more.
   */
  async unackedWithin(seconds, users) {
    const sentinel = await this.#client.publish({ users, device: "none", fallback_after: seconds, data: null });
    const lists = [];
    for (const user of users) {
      const ids = [];
      for (let id; (id = (await this.next(user)).data.message_id) !== sentinel;) ids.push(id);
      lists.push(ids);
    }
    return lists;
  }
}
