import { RamenError } from "./error.js";

/** @import { Connection } from "./connection.js" */
/** @import { Settings } from "./options.js" */
/** @import { Session } from "./session.js" */

const REQUEST_TIMEOUT_MS = 10_000;

/** The gateway's HTTP API as one device calls it: the URLs, and where the credentials go. */
export class Gateway {
  #settings;
  #device;

  /**
   * @param {Settings} settings
   * @param {string} device
   */
  constructor(settings, device) {
    this.#settings = settings;
    this.#device = device;
  }

  /**
   * Starts the connection's stream after the last message handled, which also acknowledges that one. If this rejects,
   * the caller must end the connection.
   * @param {Session} session
   * @param {Connection} connection
   */
  async openStream(session, connection) {
    const { token, progress } = await session.credentials();
    if (!connection.live) return;
    const path = connection.transport === "sse" ? "receive" : "ws";
    const url = this.#url(path, { ...this.#settings.context, seq: progress.seq, epoch: progress.epoch });
    // One empty `topic` clears the subscriptions, whereas none keeps them.
    const topics = progress.topics?.length === 0 ? [""] : (progress.topics ?? []);
    for (const topic of topics) url.searchParams.append("topic", topic);
    if (connection.transport === "sse") return connection.readEventStream(url, authorization(token));
    // A browser's WebSocket cannot send headers.
    if (token) url.searchParams.set("token", token);
    connection.readWebSocket(new this.#settings.WebSocket(url.href.replace(/^http/, "ws")));
  }

  /**
   * Makes a request that may outlive the page. After a 401 it is made again with a new token, if one can be had.
   * @param {Session} session
   * @param {string} method
   * @param {string} path
   * @param {Record<string, string | number>} query
   * @param {string} field One that the answer must have. A success without it came from a proxy, and is a failure.
   * @returns {Promise<any>}
   */
  async request(session, method, path, query, field) {
    const { renewable } = session;
    const headers = authorization((await session.credentials()).token);
    const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
    const response = await fetch(this.#url(path, query), { method, headers, signal, keepalive: true });
    if (response.ok) {
      const answer = await response.json();
      if (answer[field] === undefined) throw new RamenError("network", "the answer is not the gateway's");
      return answer;
    }
    const error = await RamenError.from(response);
    if (error.status !== 401 || !renewable) throw error;
    session.expire();
    return this.request(session, method, path, query, field);
  }

  /**
   * @param {string} path
   * @param {Record<string, string | number | undefined>} query
   */
  #url(path, query) {
    const { user, app, ephemeral } = this.#settings;
    const url = new URL(`ramen/${path}`, this.#settings.url);
    const identity = { user, device: this.#device, app, ephemeral: ephemeral ? 1 : undefined };
    for (const [name, value] of Object.entries({ ...query, ...identity })) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    return url;
  }
}

/**
 * @param {string | undefined} token
 * @returns {Record<string, string>}
 */
function authorization(token) {
  return token ? { authorization: `Bearer ${token}` } : {};
}
