import { RamenError } from "./error.js";
import { claimsOf } from "./token.js";

/** @import { Connection } from "./connection.js" */
/** @import { Gateway } from "./gateway.js" */
/** @import { Session } from "./session.js" */
/** @import { Sessions } from "./sessions.js" */

/** The timers of a hidden tab may run only once a minute. */
const LONGEST_LEAD_MS = 120_000;
const SHORTEST_PAUSE_MS = 1000;
/** `setTimeout` takes anything longer for no wait at all. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Gives an open stream a new token before its own expires. */
export class Renewal {
  #sessions;
  #gateway;
  #listeners;

  /**
   * @param {Sessions} sessions
   * @param {Gateway} gateway
   * @param {object} listeners
   * @param {() => void} listeners.onRenewed The new token may cover other topics.
   * @param {(error: RamenError) => void} listeners.onRefused
   */
  constructor(sessions, gateway, listeners) {
    this.#sessions = sessions;
    this.#gateway = gateway;
    this.#listeners = listeners;
  }

  /**
   * Runs until the connection ends. If no renewal works, the gateway ends it when the token expires.
   * @param {Session} session
   * @param {Connection} connection
   * @param {number} gatewayTime In Unix milliseconds. This machine's clock may be wrong, or be set meanwhile.
   */
  async run(session, connection, gatewayTime) {
    const origin = gatewayTime - performance.now();
    let { token } = connection;
    let hasFailed = false;
    while (session.hasTokenFunction && connection.live) {
      const leftMs = expiryOf(token) - (origin + performance.now());
      const leadMs = hasFailed ? leftMs / 2 : Math.min(leftMs / 2, LONGEST_LEAD_MS) * (0.8 + 0.2 * Math.random());
      await connection.pause(Math.min(Math.max(leftMs - leadMs, hasFailed ? SHORTEST_PAUSE_MS : 0), LONGEST_TIMER_MS));
      if (!connection.live) return;
      /** @type {string | undefined} */
      const renewed = await this.#renew(session, connection, expiryOf(token));
      hasFailed = renewed === undefined;
      token = renewed ?? token;
    }
  }

  /**
   * Gives the token that the stream has taken, if it has.
   * @param {Session} session
   * @param {Connection} connection
   * @param {number} expiry The present token's.
   */
  async #renew(session, connection, expiry) {
    try {
      const token = await session.askForToken();
      this.#sessions.checkUser(session, token);
      // A function that keeps its token until nearly the end is asked again later.
      if (!token || !connection.live || expiryOf(token) <= expiry) return undefined;
      if (connection.transport === "ws") await connection.command("token", JSON.stringify(token));
      else await this.#gateway.renew(session, token);
      session.adopt(token);
      this.#listeners.onRenewed();
      return token;
    } catch (cause) {
      const error = RamenError.wrap(cause);
      if (error.permanent && connection.live && error.code !== "not_connected") this.#listeners.onRefused(error);
      return undefined;
    }
  }
}

/** @param {string | undefined} token */
function expiryOf(token) {
  return 1000 * (Number(claimsOf(token).exp) || 0);
}
