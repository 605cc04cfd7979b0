/** Each message's data, and each gap's reason. */
export const outline = (events) => events.map((event) => (event.event === "gap" ? event.reason : event.data));
