import { parseExactly } from "./json.js";

const DATA = ',"data":';

/** The frame that stands for a heartbeat, which has no content on either transport. */
export const HEARTBEAT = { event: "ping" };

/**
 * A frame's JSON as an object. A message also gets `dataJson` and `publishedAt`.
 * @param {string} text
 * @param {boolean} [bigint] Whether large integers in `data` become BigInts.
 */
export function parseFrame(text, bigint) {
  const frame = JSON.parse(text);
  if (frame.event || !frame.id) return frame;
  // The payload comes last, and a quote inside an earlier string is escaped.
  if ("data" in frame) frame.dataJson = text.slice(text.indexOf(DATA) + DATA.length, -1);
  if (bigint && /\d{16}/.test(frame.dataJson)) frame.data = parseExactly(frame.dataJson);
  // A UUIDv7 begins with its time.
  if (frame.id[14] === "7") frame.publishedAt = new Date(parseInt(frame.id.slice(0, 8) + frame.id.slice(9, 13), 16));
  return frame;
}
