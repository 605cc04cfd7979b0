import { RamenError } from "./error.js";

/** @import { Options } from "./options.js" */
/** @import { Progress } from "./progress.js" */

const FIRST_TOKEN_TIMEOUT_MS = 10_000;
const LONGEST_TOKEN_TIMEOUT_MS = 80_000;

/** One user's use of the client, until the next close. It gets and renews a token, which no later session uses. */
export class Session {
  /** @type {Progress | undefined} Known once the first token has named the user. */
  progress;
  /** @type {string | undefined} */
  #token;
  #valid = false;
  /** @type {Promise<void> | undefined} */
  #renewal;
  #timeoutMs = FIRST_TOKEN_TIMEOUT_MS;
  #source;
  #identify;
  #report;

  /**
   * @param {Options["token"]} source
   * @param {AbortSignal} closed Aborted by the close that ends this session.
   * @param {(token: string | undefined) => Promise<Progress>} identify Rejects if the token may not be used.
   * @param {(error: RamenError) => void} report Told when the token function throws or does not answer.
   */
  constructor(source, closed, identify, report) {
    this.#source = source;
    this.closed = closed;
    this.#identify = identify;
    this.#report = report;
  }

  get hasTokenFunction() {
    return typeof this.#source === "function";
  }

  /** Whether a token is held that could be exchanged for a newer one. */
  get renewable() {
    return this.#valid && this.hasTokenFunction && !this.closed.aborted;
  }

  /** Makes the next call of `credentials` ask for a new token. */
  expire() {
    this.#valid = false;
  }

  /**
   * The token and its user's progress. Callers that overlap share one renewal. After the close it gives the last token
   * and asks for none, as someone else may have signed in.
   */
  async credentials() {
    if (!this.#valid && !this.closed.aborted) await (this.#renewal ??= this.#renew().finally(() => (this.#renewal = undefined)));
    if (!this.progress) throw this.closed.reason;
    return { token: this.#token, progress: this.progress };
  }

  /** The app's latest token, which is not used until it is adopted. */
  async askForToken() {
    const token = await (typeof this.#source === "function" ? this.#ask(this.#source) : this.#source);
    this.closed.throwIfAborted();
    return token;
  }

  /** @param {string | undefined} token One of this session's user. */
  adopt(token) {
    this.#token = token;
    this.#valid = true;
  }

  async #renew() {
    const token = await this.askForToken();
    this.progress = await this.#identify(token);
    this.adopt(token);
  }

  /**
   * An answer after the timeout or the close is ignored. The timeout doubles, so that a slow function gets through.
   * @param {() => string | Promise<string>} source
   */
  async #ask(source) {
    const settled = new AbortController();
    /** @type {ReturnType<typeof setTimeout> | undefined} */
    let timer;
    try {
      return await new Promise((/** @type {(token: string) => void} */ resolve, reject) => {
        this.closed.addEventListener("abort", () => reject(this.closed.reason), { signal: settled.signal });
        timer = setTimeout(() => {
          reject(new RamenError("token_failed", `the token function did not answer within ${this.#timeoutMs} ms`));
          this.#timeoutMs = Math.min(2 * this.#timeoutMs, LONGEST_TOKEN_TIMEOUT_MS);
        }, this.#timeoutMs);
        Promise.resolve()
          .then(source)
          .then(resolve, (cause) => reject(new RamenError("token_failed", "the token function threw", { cause })));
      });
    } catch (error) {
      if (!this.closed.aborted) this.#report(RamenError.wrap(error));
      throw error;
    } finally {
      clearTimeout(timer);
      settled.abort();
    }
  }
}
