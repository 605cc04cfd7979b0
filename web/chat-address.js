/** Links, and the page's own address: the room is in the query, and a token may come in the fragment. One in the query is taken too. */

import { gatewayUrl } from "./api.js";

/**
 * A room's name as the gateway has it.
 * @param {string} typed
 */
export const roomName = (typed) => typed.trim().normalize("NFC");

/** @param {string} room */
export const roomLink = (room) => new URL(`?${new URLSearchParams({ room })}`, gatewayUrl).href;

/**
 * A JWT from among whatever was copied with it, such as line breaks, `Bearer` or a full stop. Anything else is only trimmed.
 * @param {string} text
 */
const cleanToken = (text) => /eyJ[\w-]+\.[\w-]+\.[\w-]+/.exec(text.replace(/\s/g, ""))?.[0] ?? text.trim();

/**
 * @param {string} text A link, with any words around it, or a token alone.
 * @returns {{ room: string, token: string }} Each is empty if there is none.
 */
export function readLink(text) {
  const link = /https?:\/\/.*/is.exec(text)?.[0] ?? "";
  if (!URL.canParse(link)) return { room: "", token: cleanToken(text) };
  const { search, searchParams, hash } = new URL(link);
  // A plus in an API key is not a space.
  const token = new URLSearchParams(`${hash.slice(1)}&${search.slice(1)}`.replaceAll("+", "%2B")).get("token") ?? "";
  return { room: roomName(searchParams.get("room") ?? ""), token: cleanToken(token) };
}

/** Reads the address. A token leaves it at once, so that it is neither passed on nor there after Back. */
export function takeAddress() {
  const { room, token } = readLink(location.href);
  const isCutOff = !token && location.hash.length > 1 && "#token=".startsWith(location.hash);
  const address = new URL(location.href);
  address.hash = "";
  address.searchParams.delete("token");
  history.replaceState(history.state, "", address);
  // A listed room's name is exact, even if it has spaces around it.
  return { room: /** @type {string} */ (history.state?.room ?? room), token, isCutOff };
}

/**
 * @param {string} room
 * @param {"pushState" | "replaceState"} how
 */
export function showInAddress(room, how) {
  history[how]({ room }, "", roomLink(room));
}
