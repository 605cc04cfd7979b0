/** The requests that the chat page makes for one member. */

import { apiUrl, requestJson } from "./api.js";

/** @typedef {{ user: string, token: string }} Member The token is a JWT, an API key, or empty. */
/** @typedef {{ message_id: string, username: string, display_name?: string, client_id?: string, content: string, created_at: string, deleted?: true }} ChatMessage */
/** @typedef {{ room: string, unread: number }} RoomSummary */

const LISTED_ROOMS = 100;

export class ChatApi {
  #token;

  /** @param {Member} member */
  constructor({ user, token }) {
    this.user = user;
    this.#token = token;
  }

  /** @returns {Promise<RoomSummary[]>} Those read, granted, or named by the token. The one with the newest post is first. */
  async rooms() {
    return (await this.#request(["chat"], { token_rooms: 1, limit: LISTED_ROOMS })).rooms;
  }

  /**
   * @param {string} room
   * @param {{ before?: string, after?: string, limit: number }} query
   * @returns {Promise<ChatMessage[]>}
   */
  async history(room, query) {
    return (await this.#request(["chat", room, "messages"], query)).messages;
  }

  /**
   * A repeat with the same `clientId` posts nothing, and answers the first post.
   * @param {string} room
   * @param {string} content
   * @param {string} clientId
   * @returns {Promise<ChatMessage>}
   */
  async post(room, content, clientId) {
    const body = JSON.stringify({ content, client_id: clientId });
    return (await this.#request(["chat", room, "message"], {}, { method: "POST", body })).message;
  }

  /**
   * @param {string} room
   * @param {string} id
   */
  async delete(room, id) {
    await this.#request(["chat", room, "messages", id], {}, { method: "DELETE" });
  }

  /**
   * @param {string} room
   * @param {string} id
   * @returns {Promise<number>} How many messages are still unread.
   */
  async markRead(room, id) {
    return (await this.#request(["chat", room, "read"], { message_id: id }, { method: "PUT" })).unread;
  }

  /**
   * @param {string} room
   * @returns {Promise<{ users: string[], more?: boolean }>}
   */
  presence(room) {
    return requestJson(apiUrl(["ramen", "presence"], { topic: `chat/${room}` }), this.#token);
  }

  /**
   * @param {string} room
   * @param {string | undefined} after
   */
  socket(room, after) {
    const url = apiUrl(["chat", room, "ws"], { user: this.user, token: this.#token, events: 1, after });
    return new WebSocket(url.href.replace(/^http/, "ws"));
  }

  /**
   * @param {string[]} path
   * @param {Record<string, string | number | undefined>} query
   * @param {{ method: string, body?: string }} [init]
   */
  #request(path, query, init) {
    return requestJson(apiUrl(path, { user: this.user, ...query }), this.#token, init);
  }
}
