/** The frame that stands for a heartbeat, which has no content on either transport. */
export const HEARTBEAT = { event: "ping" };

/** Turns an event stream, split anywhere, into objects shaped like the WebSocket's frames. */
export class EventStreamParser {
  /** The stream's latest `retry:`. */
  retryMs = 0;
  #decoder = new TextDecoder();
  #partialLine = "";
  /** @type {Map<string, string>} */
  #fields = new Map();

  /**
   * Yields the frames that these bytes complete, and keeps the rest for the next call.
   * @param {Uint8Array} bytes
   */
  *parse(bytes) {
    const lines = this.#decoder.decode(bytes, { stream: true }).split("\n");
    lines[0] = this.#partialLine + lines[0];
    this.#partialLine = lines.pop() ?? "";
    for (const line of lines) {
      const field = /^(\w*): ?(.*?)\r?$/s.exec(line);
      if (field) {
        this.#fields.set(field[1], field[2]);
        continue;
      }
      if (this.#fields.size === 0) yield HEARTBEAT;
      const { id, event, data, retry } = Object.fromEntries(this.#fields);
      this.#fields.clear();
      if (retry) this.retryMs = Number(retry);
      if (data) yield { ...(id && { seq: Number(id) }), ...(event && { event }), ...JSON.parse(data) };
    }
  }
}
