import { outline } from "./outline.js";
import { websocket } from "./transports.js";
import { pluck, unique } from "./values.js";
import { untilClock } from "./wait.js";

/** Retains a message for each of `values`, and gives their ids. */
export function retain(client, topic, values, fields = {}) {
  return client.publish(values.map((data) => ({ topic, data, retain: true, ...fields })));
}

/** As `retain`, but no two ids have the same millisecond, nor the last and any that follows. */
export async function retainApart(client, topic, values, fields) {
  const ids = [];
  for (const value of values) {
    ids.push(...(await retain(client, topic, [value], fields)));
    await untilClock(Date.now() + 1);
  }
  return ids;
}

/** The data that is retained at and below a topic. */
export async function retainedData(client, topic, query) {
  return pluck((await client.retained(topic, query)).messages, "data");
}

/** The outline of all that a device is sent on connecting. Without a `user`, it is a new one's. */
export async function mailOf(client, query, transport = websocket) {
  return outline(await (await client.connect(transport, { user: unique("user"), ...query })).rest());
}

/** Acknowledges all that a stream has been sent or has queued, and gives its outline. */
export async function consume(stream, backend) {
  const events = await stream.rest(backend);
  if (events.length > 0) await stream.ack(events.at(-1).seq);
  return outline(events);
}
