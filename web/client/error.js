/** Any failure that the client reports: the gateway's, the network's or the app's own. */
export class RamenError extends Error {
  /**
   * @param {string} code The gateway's error code or `bye` reason, or one of the client's own.
   * @param {string} message
   * @param {{ status?: number, permanent?: boolean, retryAfterMs?: number, topic?: string, cause?: unknown }} [details]
   */
  constructor(code, message, { status, permanent = false, retryAfterMs = 0, topic, cause } = {}) {
    super(message, cause === undefined ? {} : { cause });
    this.name = "RamenError";
    this.code = code;
    /** The HTTP status, if there was an answer. */
    this.status = status;
    /** Whether trying again would be of no use. */
    this.permanent = permanent;
    /** The least pause that the server asked for before another try. */
    this.retryAfterMs = retryAfterMs;
    /** The topic that it concerns, if just one. */
    this.topic = topic;
  }

  /**
   * What `fetch` or a socket threw, as a failure that may pass. A RamenError stays as it is.
   * @param {unknown} cause
   * @returns {RamenError}
   */
  static wrap(cause) {
    return cause instanceof RamenError ? cause : new RamenError("network", "the gateway cannot be reached", { cause });
  }

  /**
   * The error in an answer from the gateway, or from a proxy before it. Only the gateway's own refusal can be
   * permanent: a proxy may answer with any status during a deploy.
   * @param {{ status: number, headers: { get(name: string): string | null }, json(): Promise<any> }} response
   */
  static async from(response) {
    const { status } = response;
    const { code, message } = (await response.json().catch(() => null))?.error ?? {};
    const own = typeof code === "string" && /^[a-z][a-z0-9_]*$/.test(code) && typeof message === "string";
    return new RamenError(own ? code : "http_error", own ? message : `the answer was HTTP ${status}`, {
      status,
      permanent: own && status < 500 && status !== 408 && status !== 429,
      retryAfterMs: 1000 * Number(response.headers.get("retry-after")) || 0,
    });
  }
}

/** The error for a token, or a request, of another user than the one being served. */
export function userChanged() {
  return new RamenError("user_changed", "the token is another user's; connect again to serve that user", { permanent: true });
}
