/** The gateway's errors are written for operators. These say what happened and what to do next, to someone who came to chat. */

/** @import { RamenError } from "./ramen.js" */

export const CUT_OFF = "This link or token does not work. It may have been cut off when it was copied. Use the whole of it, or ask for a new link.";
export const UNREACHABLE = "The chat cannot be reached. This page keeps trying, and sends what you write as soon as it can.";
const NOT_SET_UP = "This chat is not set up to be used from this address. Tell whoever runs it.";

/** @type {Record<string, string>} */
const SIGN_IN_PROBLEMS = {
  missing_credential: "This chat needs a personal link. Open yours or paste it here. If you came by one, it was cut off.",
  token_expired: "Your sign-in has expired. Get a new link from where you got the last one.",
  token_revoked: "Your access was withdrawn. Ask whoever runs this chat for a new link.",
  token_not_yet_valid: "This link does not work yet. Open it again later.",
  invalid_issuer: "This link is for another service. Ask whoever runs this chat for a new one.",
  invalid_audience: "This link is for another service. Ask whoever runs this chat for a new one.",
  scope_required: "This key is not allowed to chat. Ask whoever runs this chat for a personal link.",
  host_forbidden: NOT_SET_UP,
  origin_forbidden: NOT_SET_UP,
};

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/**
 * Keeps a right-to-left name from reordering the sentence around it.
 * @param {string} name
 */
export const isolated = (name) => `\u2068${name}\u2069`;

/** @param {RamenError} error Of a first request with a name and a token. */
export function whyNotSignedIn({ code, status, permanent }) {
  if (!permanent) return "The chat cannot be reached. Check your connection; this page keeps trying.";
  return SIGN_IN_PROBLEMS[code] ?? (status === 401 ? CUT_OFF : "That name cannot be used here. Try a shorter one.");
}

/** @param {RamenError} error A 401 for a member who had been let in. */
export function whySignedOut({ code }) {
  const known = code === "token_expired" || code === "token_revoked";
  return `${known ? SIGN_IN_PROBLEMS[code] : "Your sign-in no longer works. Ask whoever runs this chat for a new link."} What you wrote is kept.`;
}

/**
 * @param {RamenError} error
 * @param {string} room
 */
export function whyNoRoom({ code, status }, room) {
  if (code === "topic_forbidden") return "You do not have access to this room. Pick another of your rooms, or ask whoever runs this chat to let you in.";
  if (status === 403) return SIGN_IN_PROBLEMS[code] ?? NOT_SET_UP;
  if (room.includes("/")) return "A room's name cannot have a slash in it. Open a room with another name.";
  if (/^\.\.?$/.test(room)) return "A room's name cannot be just dots. Open a room with another name.";
  return "This room's name is too long. Open a room with a shorter one.";
}

/** @param {RamenError} error Of a post that will be tried again. */
export function whyWaiting({ code, status, permanent }) {
  if (permanent) return status === 401 ? "Will be sent when you sign in again." : "Will be sent if you are given access to this room.";
  if (code === "rate_limited") return "You are sending quickly. This will be sent in a moment.";
  if (code === "too_many_rooms") return "This chat has no space for a new room. Will be sent when it has.";
  return code === "network" || code === "http_error" ? "Will be sent when the connection is back." : "The chat is busy. Will be sent as soon as it can be.";
}

/**
 * @param {RamenError} error
 * @param {string} content
 */
export function whyRefused({ code, status, message }, content) {
  if (code === "too_many_rooms") return "You have started as many rooms as you may. Write in one that exists.";
  if (status !== 413) return "The chat did not accept this message. Edit it, or try again.";
  const [, bytes, most] = /is (\d+) bytes; the most is (\d+)/.exec(message) ?? [];
  if (!most) return "This message is too long. Edit it, and send it in parts.";
  const fitting = Math.floor(([...content].length * Number(most)) / Number(bytes));
  return `This message is too long: about ${counted(fitting, "character")} fit. Edit it, and send it in parts.`;
}

/** @param {RamenError} error */
export function whyNotDeleted({ code, status, permanent }) {
  if (permanent) return status === 401 ? "Sign in again first." : "You no longer have access to it. Ask whoever runs this chat.";
  return code === "rate_limited" ? "You are going quickly. Try again in a moment." : "The chat cannot be reached. Try again when the connection is back.";
}
