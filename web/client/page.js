/** Whether the client runs in a browser's page, and not in Node or a worker. */
export const inPage = typeof document !== "undefined";
