import { startProxy } from "../../browser/support/proxy.js";
import { freePort } from "../../e2e/support/raw.js";
import { serve } from "../../e2e/support/serve.js";
import { apiKey, bearer, keyFlags } from "../../e2e/support/tokens.js";
import { until } from "../../e2e/support/wait.js";
import { Adapter } from "./adapter.js";
import { App } from "./app.js";
import { Backend } from "./backend.js";

/** All that one run of a scenario has: a gateway, the faulty link to it, a backend, and the apps that it starts. */
export class Stage {
  gateway;
  backend;
  link;
  /** The `transport` option of its apps. */
  transport;
  #client;
  #adapter;
  #keys;
  #cleanUps = [];

  constructor(client, adapter, transport) {
    this.#client = client;
    this.#adapter = adapter;
    this.transport = transport;
  }

  async setUp({ flags = [], keys = false, env, prefix }) {
    const allFlags = ["--threads", 1, "--sync", "normal", ...(keys ? keyFlags : []), ...(typeof flags === "function" ? await flags() : flags)];
    ({ gateway: this.gateway } = await serve(allFlags, { env, listen: `127.0.0.1:${await freePort()}` }));
    this.#cleanUps.push(() => this.gateway.stop());
    this.backend = new Backend(() => this.gateway.url, { headers: keys ? bearer(apiKey) : {} });
    this.link = await startProxy(this.gateway, prefix);
    this.#cleanUps.push(() => this.link.cut());
    this.#keys = keys;
  }

  /**
   * An app that has yet to connect. It goes through the link, and in open mode is alice's. With `killable` it has a
   * process of its own, which its `kill()` ends as `kill -9` does.
   */
  create = async ({ killable, ...options } = {}) => {
    const adapter = killable ? await Adapter.start(this.#client.command()) : this.#adapter;
    const app = new App(adapter, this.backend);
    if (killable) this.#cleanUps.push((app.kill = () => adapter.kill()));
    await app.create({ url: this.link.url, user: this.#keys ? undefined : "alice", transport: this.transport, ...options });
    if (!killable) this.#cleanUps.push(() => app.close());
    return app;
  };

  /** An app that has begun to connect. */
  start = async (options) => {
    const app = await this.create(options);
    await app.connect();
    return app;
  };

  /** An app that is connected. */
  open = async (options) => {
    const app = await this.start(options);
    await app.reaches("open");
    return app;
  };

  /** A promise to hold a handler or a token function with, and its `release`. The end of the scenario releases it too. */
  gate = () => {
    let release;
    const passed = new Promise((resolve) => (release = resolve));
    this.#cleanUps.push(release);
    return { passed, release };
  };

  /** Closes the link's connections, and waits until the app has opened another. */
  cutAndReturn = async (app) => {
    const count = this.link.connects.length;
    this.link.cut();
    await this.untilConnects(count + 1);
    await app.reaches("open");
  };

  untilConnects = (count) => until(`${count} attempts to connect`, () => this.link.connects.length >= count);

  untilRequests = (path, count = 1) => until(`${count} requests for ${path}`, () => this.link.queries(path).length >= count);

  /** Fails if the gateway has crashed, or a client does not close. */
  async tearDown() {
    const outcomes = await Promise.allSettled(this.#cleanUps.reverse().map(async (cleanUp) => cleanUp()));
    const failure = outcomes.find(({ status }) => status === "rejected");
    if (failure) throw failure.reason;
  }
}
