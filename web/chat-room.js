/** A member's link to one chat room: its history, then each later message once and in order, across reconnects. */

import { apiUrl, refusedWith, requestJson } from "./api.js";
import { Backoff, RamenError } from "./ramen.js";

/** @typedef {{ room: string, user: string, token: string }} Member */
/** @typedef {{ message_id: string, username: string, display_name?: string, content: string, created_at: string }} ChatMessage */
/** @typedef {{ messages: ChatMessage[], more: boolean }} Page */

/**
 * @typedef {object} RoomListener
 * @property {(page: Page) => void} onHistory Replaces all that was shown.
 * @property {(message: ChatMessage) => void} onMessage
 * @property {(state: "open" | "waiting") => void} onState
 * @property {(error: RamenError) => void} onRefused The room has closed itself.
 */

const PAGE_MESSAGES = 50;
const CHECK_INTERVAL_MS = 5000;
/** The close codes of a gateway that is stopping or overloaded, which many sockets get at once. */
const CROWD_CLOSE_CODES = [1001, 1013];

/** The same spread that the gateway gives its devices in `bye`. */
const scatterMs = () => 1000 + 5000 * Math.random();

export class Room {
  #member;
  #listener;
  #closed = new AbortController();
  #backoff = new Backoff();
  /** @type {string | undefined} The newest message passed on. */
  #lastId;
  #dropSocket = () => {};

  /**
   * @param {Member} member
   * @param {RoomListener} listener
   */
  constructor(member, listener) {
    this.#member = member;
    this.#listener = listener;
    const { signal } = this.#closed;
    addEventListener("offline", () => this.#dropSocket(), { signal });
    addEventListener("online", () => this.#backoff.reset(), { signal });
    document.addEventListener("visibilitychange", () => document.hidden || this.#backoff.reset(), { signal });
    void this.#run(signal);
  }

  close() {
    this.#closed.abort();
    this.#dropSocket();
    this.#backoff.reset();
  }

  /**
   * @param {string} [before] A message's id. Without it, the newest page.
   * @returns {Promise<Page>}
   */
  async page(before) {
    const messages = await this.#history({ before, limit: PAGE_MESSAGES + 1 });
    return { messages: messages.slice(-PAGE_MESSAGES), more: messages.length > PAGE_MESSAGES };
  }

  /**
   * Posts over HTTP, where there is an answer and a retry with the same key is safe.
   * @param {string} content
   * @param {string} key
   * @returns {Promise<ChatMessage>}
   */
  async post(content, key) {
    const body = JSON.stringify({ content, idempotency_key: key });
    return (await requestJson(this.#url("message"), this.#member.token, { method: "POST", body })).message;
  }

  /** @param {AbortSignal} closed */
  async #run(closed) {
    while (!closed.aborted) {
      let retryAfterMs;
      try {
        // Either request also shows a 401, 403 or 410, which a failed handshake would hide.
        await (this.#lastId ? this.#catchUp() : this.#startAfresh());
        if (closed.aborted) return;
        retryAfterMs = await this.#listen();
      } catch (cause) {
        const error = RamenError.wrap(cause);
        if (closed.aborted) return;
        ({ retryAfterMs } = error);
        if (refusedWith(error, 410) && this.#lastId) {
          this.#lastId = undefined;
          continue;
        }
        if (error.permanent) {
          this.close();
          this.#listener.onRefused(error);
        }
      }
      if (closed.aborted) return;
      this.#listener.onState("waiting");
      await this.#backoff.wait(retryAfterMs);
    }
  }

  async #startAfresh() {
    const page = await this.page();
    this.#lastId = page.messages.at(-1)?.message_id;
    if (!this.#closed.signal.aborted) this.#listener.onHistory(page);
  }

  /** A socket that is slow with a long message is taken for dead. HTTP shows progress, so the message gets through here. */
  async #catchUp() {
    for (const message of await this.#history({ after: this.#lastId, limit: PAGE_MESSAGES })) {
      if (!this.#closed.signal.aborted) this.#passOn(message);
    }
  }

  /** @param {ChatMessage} message */
  #passOn(message) {
    this.#lastId = message.message_id;
    this.#listener.onMessage(message);
  }

  /**
   * Passes messages on until the socket ends or is found dead.
   * @returns {Promise<number>} How long to stay away, in milliseconds.
   */
  #listen() {
    const url = this.#url("ws", { after: this.#lastId ?? "start", token: this.#member.token });
    const socket = new WebSocket(url.href.replace(/^http/, "ws"));
    socket.binaryType = "arraybuffer";
    let heard = false;
    let behind = false;
    let asking = false;

    return new Promise((resolve) => {
      const drop = (awayMs = 0) => {
        clearInterval(timer);
        socket.onopen = socket.onmessage = socket.onclose = null;
        socket.close();
        resolve(awayMs);
      };
      // Scripts cannot see pings. A quiet socket is dead if the room has moved on without it, or cannot be asked.
      const check = async () => {
        if (socket.readyState !== WebSocket.OPEN || (behind && !heard)) return drop();
        if (asking) return;
        this.#backoff.reset();
        const wasQuiet = !heard;
        heard = behind = false;
        asking = true;
        if (wasQuiet) behind = await this.#isBehind();
        asking = false;
      };
      const timer = setInterval(() => check().catch((error) => drop(RamenError.wrap(error).retryAfterMs)), CHECK_INTERVAL_MS);
      this.#dropSocket = drop;
      socket.onclose = ({ code }) => drop(CROWD_CLOSE_CODES.includes(code) ? scatterMs() : 0);
      socket.onopen = () => this.#listener.onState("open");
      socket.onmessage = ({ data }) => {
        // With `--chat-frames android` a frame is binary, and is the message itself.
        const message = typeof data === "string" ? JSON.parse(data).message : JSON.parse(new TextDecoder().decode(data));
        heard = true;
        this.#passOn(message);
      };
    });
  }

  /** Whether the room has a message after the last one passed on. */
  async #isBehind() {
    const after = this.#lastId;
    return (await this.#history({ after, limit: 1 })).length > 0 && after === this.#lastId;
  }

  /**
   * @param {{ before?: string, after?: string, limit: number }} query
   * @returns {Promise<ChatMessage[]>}
   */
  async #history(query) {
    return (await requestJson(this.#url("messages", query), this.#member.token)).messages;
  }

  /**
   * @param {string} action
   * @param {Record<string, string | number | undefined>} [query]
   */
  #url(action, query) {
    return apiUrl(["chat", this.#member.room, action], { user: this.#member.user, ...query });
  }
}
