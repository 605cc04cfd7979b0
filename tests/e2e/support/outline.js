/** Each message's data, each gap's reason, and `{withdrawn: ID}` for each withdrawal. */
export function outline(events) {
  return events.map(({ event, reason, message_id, data }) => {
    if (event === "withdrawn") return { withdrawn: message_id };
    return event === "gap" ? reason : data;
  });
}
