import { RamenError } from "./error.js";

/** @import { Connection } from "./connection.js" */
/** @import { Settings } from "./options.js" */
/** @import { Progress } from "./progress.js" */
/** @import { Session } from "./session.js" */

/** @typedef {Record<string, string | number | string[] | undefined>} Query */

const REQUEST_TIMEOUT_MS = 10_000;
/** A body is given time to go at this pace. */
const SLOWEST_BYTES_PER_MS = 4;

/** The gateway's HTTP API as one device calls it: the URLs, and where the credentials go. */
export class Gateway {
  #settings;

  /** @param {Settings} settings */
  constructor(settings) {
    this.#settings = settings;
  }

  /**
   * Starts the connection's stream after the last message handled, which also acknowledges that one. If this rejects,
   * the caller must end the connection.
   * @param {Connection} connection
   * @param {{ token: string | undefined, progress: Progress }} credentials
   * @param {Query} topics
   */
  async openStream(connection, { token, progress }, topics) {
    const { seq, epoch, replay } = progress;
    const query = { ...this.#settings.context, ...topics, seq, epoch, replay, ...this.#identity(progress) };
    connection.token = token;
    if (connection.transport === "sse") return connection.readEventStream(this.#url("receive", { ...query, compress: 1 }), authorization(token));
    // A browser's WebSocket cannot send headers. It asks for compression by itself.
    const url = this.#url("ws", { ...query, token: token || undefined });
    connection.readWebSocket(new this.#settings.WebSocket(url.href.replace(/^http/, "ws")));
  }

  /**
   * Makes a request for the device. After a 401 it is made again with a new token, if one can be had.
   * @param {Session} session
   * @param {string} method
   * @param {string} path
   * @param {Query} query
   * @param {string} field One that the answer must have. A success without it came from a proxy, and is a failure.
   * @param {string} [body]
   * @returns {Promise<any>}
   */
  async request(session, method, path, query, field, body) {
    const { renewable } = session;
    const { token, progress } = await session.credentials();
    try {
      return await call(token, method, this.#url(path, { ...query, ...this.#identity(progress) }), field, body);
    } catch (error) {
      if (RamenError.wrap(error).status !== 401 || !renewable) throw error;
      session.expire();
      return this.request(session, method, path, query, field, body);
    }
  }

  /**
   * @param {Session} session
   * @param {string} body
   */
  publish(session, body) {
    return this.request(session, "POST", "publish", { as: this.#settings.user }, "id", body);
  }

  /**
   * @param {Session} session
   * @param {string} token The new one.
   */
  async renew(session, token) {
    const { progress } = await session.credentials();
    await call(token, "POST", this.#url("token", this.#identity(progress)), "expires_at");
  }

  /**
   * @param {string | undefined} token
   * @param {string} device
   */
  async forget(token, device) {
    const { user, app } = this.#settings;
    await call(token, "DELETE", this.#url("device", { user, app, device }), "deleted");
  }

  /** @param {Progress} progress */
  #identity({ device, tab }) {
    const { user, app, ephemeral = tab !== undefined } = this.#settings;
    return { user, device, app, ephemeral: ephemeral ? 1 : undefined };
  }

  /**
   * @param {string} path
   * @param {Query} query
   */
  #url(path, query) {
    const url = new URL(`ramen/${path}`, this.#settings.url);
    const pairs = Object.entries(query).flatMap(([name, value]) => [value ?? []].flat().map((each) => [name, String(each)]));
    url.search = String(new URLSearchParams(pairs));
    return url;
  }
}

/**
 * A request with no body may outlive the page.
 * @param {string | undefined} token
 * @param {string} method
 * @param {URL} url
 * @param {string} field
 * @param {string} [body]
 */
async function call(token, method, url, field, body) {
  const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS + Math.ceil((body?.length ?? 0) / SLOWEST_BYTES_PER_MS));
  const response = await fetch(url, { method, headers: authorization(token), body, signal, keepalive: !body });
  if (!response.ok) throw await RamenError.from(response);
  const answer = await response.json();
  if (answer[field] === undefined) throw new RamenError("network", "the answer is not the gateway's");
  return answer;
}

/**
 * @param {string | undefined} token
 * @returns {Record<string, string>}
 */
function authorization(token) {
  return token ? { authorization: `Bearer ${token}` } : {};
}
