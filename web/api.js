/** The pages' HTTP requests to the gateway that served them. */

import { RamenError } from "./ramen.js";

/** A request fails after this much silence. It has no limit as a whole, which a slow link could never meet. */
const SILENCE_MS = 7000;
/** An upload shows no progress, so it is given time by its length. */
const UPLOAD_MS_PER_BYTE = 1;

/** With a proxy's path prefix, if there is one. */
export const gatewayUrl = new URL("..", import.meta.url);

/**
 * @param {string[]} segments Each stays one segment, whatever it holds.
 * @param {Record<string, string | number | undefined>} [query]
 */
export function apiUrl(segments, query = {}) {
  const dots = segments.find((segment) => segment === "." || segment === "..");
  if (dots) throw new RamenError("invalid_name", `a browser cannot put the name "${dots}" in a URL`, { permanent: true });
  const url = new URL(segments.map(encodeURIComponent).join("/"), gatewayUrl);
  for (const [name, value] of Object.entries(query)) {
    if (value) url.searchParams.set(name, String(value));
  }
  return url;
}

/**
 * Answers the body of a success, and throws a RamenError for anything else.
 * @param {URL} url
 * @param {string} token A JWT, an API key, or empty.
 * @param {{ method?: string, body?: string }} [init]
 */
export async function requestText(url, token, init) {
  if (/[^ -~]/.test(token)) {
    throw new RamenError("invalid_token", "a token or key holds only ASCII characters", { status: 401, permanent: true });
  }
  const headers = token ? { authorization: `Bearer ${token}` } : undefined;
  const silent = new AbortController();
  const uploadMs = UPLOAD_MS_PER_BYTE * new Blob([init?.body ?? ""]).size;
  let watchdog = setTimeout(() => silent.abort(), SILENCE_MS + uploadMs);
  try {
    const response = await fetch(url, { ...init, headers, cache: "no-store", signal: silent.signal });
    if (!response.ok) throw await RamenError.from(response);
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    for (let text = ""; ; ) {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => silent.abort(), SILENCE_MS);
      const chunk = await reader?.read();
      if (!chunk || chunk.done) return text;
      text += chunk.value;
    }
  } catch (cause) {
    throw RamenError.wrap(cause);
  } finally {
    clearTimeout(watchdog);
  }
}

/** @type {(...request: Parameters<typeof requestText>) => Promise<any>} */
export const requestJson = async (...request) => {
  const text = await requestText(...request);
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new RamenError("network", "the answer is not the gateway's", { cause });
  }
};

/**
 * Whether the gateway itself refused with this status. A proxy's answer says nothing of the token or the room.
 * @param {unknown} error
 * @param {number} status
 */
export const refusedWith = (error, status) => error instanceof RamenError && error.permanent && error.status === status;
