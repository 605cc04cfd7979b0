import { HEARTBEAT } from "./frame.js";

/** Turns an event stream, split anywhere, into objects shaped like the WebSocket's frames. */
export class EventStreamParser {
  #decoder = new TextDecoder();
  #partialLine = "";
  /** @type {Map<string, string>} */
  #fields = new Map();
  #parseData;

  /** @param {(text: string) => object} parseData */
  constructor(parseData) {
    this.#parseData = parseData;
  }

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
      const { id, event, data } = Object.fromEntries(this.#fields);
      this.#fields.clear();
      if (data) yield { ...(id && { seq: Number(id) }), ...(event && { event }), ...this.#parseData(data) };
    }
  }
}
