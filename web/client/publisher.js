import { RamenError } from "./error.js";
import { stringifyExactly } from "./json.js";
import { randomName } from "./random.js";

/** @import { Connector } from "./connector.js" */
/** @import { Gateway } from "./gateway.js" */
/** @import { Retries } from "./retries.js" */
/** @import { Session } from "./session.js" */

/**
 * A message to publish, with one of `data`, `dataJson` and `data_base64`.
 * @typedef {object} Publication
 * @property {string} topic
 * @property {any} [data] Anything that JSON can hold, and BigInts.
 * @property {string} [dataJson] JSON text, which is passed on as it is.
 * @property {string} [data_base64]
 * @property {string} [type]
 * @property {"medium" | "low"} [priority]
 * @property {number | string} [ttl] Seconds, or a time such as "2m": 30 minutes at most.
 * @property {string | boolean} [dedup]
 * @property {boolean} [retain]
 * @property {boolean} [volatile]
 * @property {string} [idempotency_key] By default a new one for each call.
 */

/** The gateway knows an idempotency key for 5 minutes, after which a retry could publish twice. */
const RETRY_MS = 240_000;
const MOST_WAITING = 1024;
/** A frame over 64 KiB ends the stream. */
const MOST_FRAME_BYTES = 60_000;

/** Publishes the app's messages once each, and in the order of the calls. */
export class Publisher {
  /** @type {Promise<unknown>} Resolves when the latest stored message has ended, however it did. */
  #last = Promise.resolve();
  #waiting = 0;
  #retries;
  #connector;
  #gateway;

  /**
   * @param {Retries} retries
   * @param {Connector} connector
   * @param {Gateway} gateway
   */
  constructor(retries, connector, gateway) {
    this.#retries = retries;
    this.#connector = connector;
    this.#gateway = gateway;
  }

  /**
   * @param {Publication} message
   * @returns {Promise<string>} Its id.
   */
  async publish(message) {
    const body = encode(message);
    if (this.#waiting >= MOST_WAITING) throw new RamenError("too_many_pending", `${MOST_WAITING} messages are waiting to be published`);
    const options = message.volatile ? { limitMs: 0 } : { limitMs: RETRY_MS, after: this.#last };
    const published = this.#retries.run((session) => this.#send(session, body), options);
    if (!message.volatile) this.#last = published.catch(() => {});
    this.#waiting++;
    return published.finally(() => this.#waiting--);
  }

  /**
   * @param {Session} session
   * @param {string} body
   */
  async #send(session, body) {
    const { socket } = this.#connector;
    const fits = new TextEncoder().encode(body).length < MOST_FRAME_BYTES;
    return (await (socket && fits ? socket.command("publish", body) : this.#gateway.publish(session, body))).id;
  }
}

/** @param {Publication} message */
function encode({ dataJson, ...fields }) {
  if (!fields.volatile) fields.idempotency_key ??= randomName();
  const text = stringifyExactly(fields);
  if (dataJson === undefined) return text;
  // Text that is not one whole value could add fields of its own.
  try {
    JSON.parse(dataJson);
  } catch (cause) {
    throw new RamenError("invalid_json", "dataJson is not JSON", { permanent: true, cause });
  }
  return `${text.slice(0, -1)},"data":${dataJson}}`;
}
