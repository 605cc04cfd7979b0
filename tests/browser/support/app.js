import WebSocket from "ws";
import { RamenClient } from "../../../web/ramen.js";
import { expectStatus } from "../../e2e/support/http.js";
import { defer } from "../../e2e/support/scope.js";
import { until } from "../../e2e/support/wait.js";

/** An app in Node that uses the library as alice, and notes all that it is told. */
export class App {
  /** Each handled message's data, each gap as `{gap: reason}`, and each withdrawal as `{withdrawn: id}`. */
  handled = [];
  states = [];
  /** The code of each cause that came with a state. */
  causes = [];
  errors = [];

  /** `handle` is awaited before a message is noted. */
  constructor(url, { handle = () => {}, ...options } = {}) {
    this.ramen = new RamenClient({ url, user: "alice", WebSocket, ...options });
    this.ramen.on("message", async (message) => {
      await handle(message);
      this.handled.push(message.data);
    });
    this.ramen.on("gap", ({ reason }) => this.handled.push({ gap: reason }));
    this.ramen.on("withdrawn", ({ message_id: id }) => this.handled.push({ withdrawn: id }));
    this.ramen.on("state", (state, cause) => {
      this.states.push(state);
      if (cause) this.causes.push(cause.code);
    });
    this.ramen.on("error", (error) => this.errors.push(error));
    defer(() => this.ramen.close());
    this.ramen.connect();
  }

  static async open(url, options) {
    const app = new App(url, options);
    await app.reaches("open");
    return app;
  }

  reaches(state) {
    return until(() => `the state ${state}, after ${this.states} (${this.causes})`, () => this.ramen.state === state);
  }

  /** Everything handled up to and including `last`. */
  async through(last) {
    await until(() => `${last}, after ${JSON.stringify(this.handled.slice(-10))}`, () => this.handled.includes(last));
    return this.handled;
  }
}

/** Publishes each value to alice, in order. */
export function send(client, ...values) {
  return client.publish(values.map((data) => ({ user: "alice", data })));
}

/** Takes back a message that was published to alice, or to another user. */
export async function withdraw(client, id, user = "alice") {
  expectStatus(await client.request("DELETE", `/ramen/messages/${id}`, { query: { user } }), 200);
}

/** Grants alice a topic with PUT, or takes it back with DELETE. */
export async function changeGrant(client, method, topic) {
  expectStatus(await client.request(method, "/ramen/users/alice/topics", { query: { topic } }), 200);
}

/** Waits until alice's default device holds this many messages. */
export function untilPending(client, count) {
  return until(`${count} pending`, async () => (await client.device({ user: "alice" })).pending === count);
}

/** A promise to hold a handler with, and its `release`. */
export function gate() {
  let release;
  const passed = new Promise((resolve) => (release = resolve));
  return { passed, release };
}
