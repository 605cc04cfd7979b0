import { RamenError, userChanged } from "./error.js";
import { inPage } from "./page.js";
import { Progress } from "./progress.js";
import { Session } from "./session.js";
import { Tab } from "./tab.js";
import { claimsOf } from "./token.js";

/** @import { Settings } from "./options.js" */

/** Begins and ends sessions, and decides from their tokens which user and device the client serves. */
export class Sessions {
  /** @type {Session | undefined} */
  #running;
  /** @type {Session | undefined} The latest whose user is known. */
  #identified;
  /** @type {Progress | undefined} */
  #progress;
  /** @type {string | undefined} The name that the app was given before the tab had a device. */
  #guess;
  /** @type {Promise<unknown>} Loading and holding wait for the storage and for locks, and must not overlap. */
  #turn = Promise.resolve();
  /** @type {Promise<unknown>} */
  #signingOut = Promise.resolve();
  #closing = new AbortController();
  #settings;
  #listeners;

  /**
   * @param {Settings} settings
   * @param {object} listeners
   * @param {(error: RamenError) => void} listeners.onError The token function or the storage has failed.
   * @param {(error: RamenError) => void} listeners.onEnded The running session got another user's token, or another tab
   *   has signed out, so the client must be closed.
   */
  constructor(settings, listeners) {
    this.#settings = settings;
    this.#listeners = listeners;
  }

  /** The session that receives messages, from `begin` until `close`. */
  get running() {
    return this.#running;
  }

  /** The latest user's progress. It outlasts a close, so that the same user resumes. */
  get progress() {
    return this.#progress;
  }

  get device() {
    if (this.#progress) return this.#progress.device;
    const token = typeof this.#settings.token === "string" ? this.#settings.token : undefined;
    return this.#namedDevice(token) ?? (this.#guess ??= this.#newTab(this.#userOf(token)).guess());
  }

  /** Aborted by the next close. Each close makes a new one, and so ends only what was begun before it. */
  get nextClose() {
    return this.#closing.signal;
  }

  /** The latest session, if it has had a token. */
  get identified() {
    return this.#running && !this.#running.progress ? undefined : this.#identified;
  }

  begin() {
    return (this.#running = this.#create());
  }

  /** The running session or, while the client is closed, a new one that serves only the caller. */
  forRequest() {
    return this.#running ?? this.#create();
  }

  /**
   * Ends every session, and answers whether one was running.
   * @param {RamenError} reason What their unfinished work rejects with.
   */
  close(reason) {
    this.#closing.abort(reason);
    this.#closing = new AbortController();
    const wasRunning = this.#running !== undefined;
    this.#running = undefined;
    this.releaseIfClosed();
    return wasRunning;
  }

  /** A tab keeps its device only while the client runs. */
  releaseIfClosed() {
    if (!this.#running) this.#progress?.tab?.release();
  }

  /**
   * The session's token and progress, once it is sure that no other tab has the device.
   * @param {Session} session
   */
  async withDevice(session) {
    const credentials = await session.credentials();
    await this.#inTurn(session, () => credentials.progress.hold());
    return credentials;
  }

  /**
   * Runs a sign-out, for which later sessions wait. They then start afresh.
   * @param {Session} session
   * @param {(progress: Progress, token: string | undefined) => Promise<void>} work
   */
  signOut(session, work) {
    const done = this.#signingOut.then(async () => {
      const { progress, token } = await session.credentials().catch(async (error) => {
        // The gateway cannot be told, and the user may be unknown. Then every user's tabs are erased.
        if (error.code === "token_failed") await this.#forget(this.#progress ?? this.#newProgress(undefined)).eraseAll();
        throw error;
      });
      await work(this.#forget(progress), token);
    });
    this.#signingOut = done.catch(() => {});
    return done;
  }

  /**
   * Whether the app may still be given this user's messages. It may not once another user has connected, nor while a
   * new session waits for the token that says who it is.
   * @param {Progress} progress
   */
  serves(progress) {
    return progress === (this.#running ? this.#running.progress : this.#progress);
  }

  /**
   * Throws unless a further token of the session is for its user, and has the client closed if it is running.
   * @param {Session} session
   * @param {string | undefined} token
   */
  checkUser(session, token) {
    // A token that names nobody, as from an app that is signed out, is the gateway's to refuse.
    const user = this.#userOf(token);
    if (user === undefined || user === session.progress?.user) return;
    const error = userChanged();
    if (session === this.#running) this.#listeners.onEnded(error);
    throw error;
  }

  #create() {
    const signedOut = this.#signingOut;
    const identify = async (/** @type {string | undefined} */ token) => {
      await signedOut;
      return this.#inTurn(session, () => this.#identify(session, token));
    };
    /** @type {Session} */
    const session = new Session(this.#settings.token, this.#closing.signal, identify, this.#listeners.onError);
    return session;
  }

  /**
   * The progress of the user whom a token names. The user may change only between a close and the next running
   * session's first token; at any other time this throws.
   * @param {Session} session
   * @param {string | undefined} token
   */
  async #identify(session, token) {
    if (session.progress?.user !== undefined) {
      this.checkUser(session, token);
      return session.progress;
    }
    const user = this.#userOf(token);
    const named = this.#namedDevice(token);
    let progress = this.#progress;
    if (!progress || progress.user !== user || (named ?? progress.device) !== progress.device) {
      if (this.#running?.progress?.user !== undefined) throw userChanged();
      progress?.tab?.release();
      progress = this.#newProgress(token);
      await progress.load(this.#guess);
      this.#guess = undefined;
    }
    this.#progress = progress;
    session.closed.throwIfAborted();
    this.#identified = session;
    return progress;
  }

  /** @param {string | undefined} token */
  #newProgress(token) {
    const user = this.#userOf(token);
    return new Progress(this.#settings, user, this.#namedDevice(token) ?? this.#newTab(user), this.#listeners.onError);
  }

  /** @param {string | undefined} user */
  #newTab(user) {
    return new Tab(this.#settings, user, () => {
      if (this.#progress) void this.#forget(this.#progress).erase();
      this.#listeners.onEnded(new RamenError("revoked", "the user has signed out in another tab", { permanent: true }));
    });
  }

  /**
   * Has the next session start afresh.
   * @param {Progress} progress
   */
  #forget(progress) {
    if (this.#progress === progress) this.#progress = undefined;
    return progress;
  }

  /**
   * @template T
   * @param {Session} session
   * @param {() => Promise<T>} work It may take a tab's device, which is let go again if the client was closed meanwhile.
   */
  #inTurn(session, work) {
    const done = this.#turn.then(async () => {
      session.closed.throwIfAborted();
      try {
        return await work();
      } finally {
        if (session.closed.aborted) this.#progress?.tab?.release();
      }
    });
    this.#turn = done.catch(() => {});
    return done;
  }

  /** @param {string | undefined} token */
  #userOf(token) {
    return claimsOf(token).sub ?? this.#settings.user;
  }

  /**
   * The device's name, unless it is a tab's own.
   * @param {string | undefined} token
   */
  #namedDevice(token) {
    return this.#settings.device ?? claimsOf(token).device ?? (inPage ? undefined : "default");
  }
}
