import { RamenError } from "./error.js";
import { inPage } from "./page.js";

/**
 * What to tell an app whose client has never reached the gateway, if the failure points to its `url`.
 * @param {RamenError} cause
 * @param {URL} base
 * @returns {RamenError | undefined}
 */
export function explainFirstFailure(cause, base) {
  const { code, status = 0 } = cause;
  const url = base.origin + base.pathname;
  const details = { status: cause.status, permanent: cause.permanent, cause };
  if (code === "not_found") return new RamenError("wrong_url", `the url ${url} has the wrong path: ${cause.message}`, details);
  if (code === "http_error" && status < 500 && status !== 408 && status !== 429) {
    return new RamenError("wrong_url", `what answers at ${url} is not the gateway (${cause.message}); check the url option`, details);
  }
  if (!["http_error", "network", "silence"].includes(code) || globalThis.navigator?.onLine === false) return undefined;
  // A browser hides every answer that lacks CORS headers.
  const origin = inPage && location.origin !== base.origin ? `, and that it has --allow-origin ${location.origin}` : "";
  return new RamenError("unreachable", `no gateway answers at ${url}; check the url option, that the gateway is running${origin}`, details);
}
