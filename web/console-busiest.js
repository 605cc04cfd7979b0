/** The busiest topics, each of which leads to its look-up. */

import { explain, fetchBusiest } from "./console-api.js";
import { size, whole } from "./console-format.js";
import { may, scopeNote } from "./console-key.js";
import { hint, redraw, table } from "./console-parts.js";
import { topicLink } from "./console-query.js";
import { byId } from "./dom.js";

async function busiest() {
  if (!may("inspect")) return hint(scopeNote("inspect", "Seeing the busiest topics"));
  const { topics, complete } = await fetchBusiest();
  const rows = topics.map(({ topic, messages, bytes }) => [topicLink(topic), whole(messages), size(bytes)]);
  const count = `${rows.length > 0 ? "about" : "none in"} the last minute${complete ? "" : ", on this gateway alone"}`;
  return table("Busiest topics", ["Topic", "Messages", "Bytes"], rows, count);
}

export async function refreshBusiest() {
  redraw(byId("busiest", HTMLElement), await busiest().catch((error) => hint(`The busiest topics cannot be read: ${explain(error)}`)));
}
