import { userChanged } from "./error.js";
import { Progress } from "./progress.js";
import { Session } from "./session.js";
import { tokenUser } from "./token.js";

/** @import { RamenError } from "./error.js" */
/** @import { Settings } from "./options.js" */

/** Begins and ends sessions, and decides from their tokens which user the client serves. */
export class Sessions {
  /** @type {Session | undefined} */
  #running;
  #progress;
  #closing = new AbortController();
  #settings;
  #listeners;

  /**
   * @param {Settings} settings
   * @param {object} listeners
   * @param {(error: RamenError) => void} listeners.onTokenFailed The token function threw or did not answer.
   * @param {(error: RamenError) => void} listeners.onUserChanged The running session got another user's token, and
   *   must be closed.
   */
  constructor(settings, listeners) {
    this.#settings = settings;
    this.#listeners = listeners;
    this.#progress = Progress.load(settings);
  }

  /** The session that receives messages, from `begin` until `close`. */
  get running() {
    return this.#running;
  }

  /** The latest user's progress. It outlasts a close, so that the same user resumes. */
  get progress() {
    return this.#progress;
  }

  /** Aborted by the next close. Each close makes a new one, and so ends only what was begun before it. */
  get nextClose() {
    return this.#closing.signal;
  }

  begin() {
    this.#running = this.#create();
    this.#progress.claim();
    return this.#running;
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
    return wasRunning;
  }

  /**
   * Whether the app may still be given this user's messages. It may not once another user has connected, nor while a
   * new session waits for the token that says who it is.
   * @param {Progress} progress
   */
  serves(progress) {
    return progress === (this.#running ? this.#running.progress : this.#progress);
  }

  #create() {
    /** @type {Session} */
    const session = new Session(
      this.#settings.token,
      this.#closing.signal,
      (token) => this.#identify(session, token),
      this.#listeners.onTokenFailed,
    );
    return session;
  }

  /**
   * The progress of the user whom a token names. The user may change only between a close and the next running
   * session's first token; at any other time this throws.
   * @param {Session} session
   * @param {string | undefined} token
   */
  #identify(session, token) {
    const user = tokenUser(token ?? "") ?? this.#settings.user;
    const known = session.progress ?? this.#progress;
    // A token that names nobody, as from an app that is signed out, is the gateway's to refuse.
    if (user === known.user || (user === undefined && session.progress)) return known;
    const mayChange = session.progress?.user === undefined && this.#running?.progress?.user === undefined;
    if (mayChange) return (this.#progress = this.#progress.afresh(user, this.#settings.topics));
    const error = userChanged();
    if (session === this.#running) this.#listeners.onUserChanged(error);
    throw error;
  }
}
