/**
 * The client for Ramen Gateway, for browsers and Node. The build bundles this file and `client/` into one module, which
 * the gateway serves under this file's name, so that a page can import it with one request.
 */

export { Backoff } from "./client/backoff.js";
export { RamenError } from "./client/error.js";
export { RamenClient } from "./client/ramen-client.js";
export { tokenUser } from "./client/token.js";

/** @typedef {import("./client/connection.js").Transport} Transport */
/** @typedef {import("./client/events.js").Gap} Gap */
/** @typedef {import("./client/events.js").Handlers} Handlers */
/** @typedef {import("./client/events.js").Message} Message */
/** @typedef {import("./client/events.js").State} State */
/** @typedef {import("./client/events.js").Topics} Topics */
/** @typedef {import("./client/events.js").Withdrawal} Withdrawal */
/** @typedef {import("./client/options.js").Options} Options */
/** @typedef {import("./client/options.js").ProgressStorage} ProgressStorage */
/** @typedef {import("./client/publisher.js").Publication} Publication */
