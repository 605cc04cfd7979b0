import { unique, unknownId } from "./values.js";
import { untilEqual } from "./wait.js";

/** Waits until a user's message has these states, by the name of each device that it matched. */
export function untilStates(client, id, user, expected) {
  const read = async () => {
    const { json } = await client.tryFate(id, { user });
    return json.error ?? Object.fromEntries(json.devices.map(({ device, state }) => [device, state]));
  };
  return untilEqual(`the states of ${id}`, read, expected);
}

/** Waits until a user's message as a whole has this state. */
export function untilState(client, id, user, expected) {
  const read = async () => {
    const { json } = await client.tryFate(id, { user });
    return json.error ?? json.state;
  };
  return untilEqual(`the state of ${id}`, read, expected);
}

/** Ids, each with a recipient that has no such message. `own` went to `user`, and `shared` to `${topic}/a`. */
export function wrongPairs({ user, topic, own, shared }) {
  return [
    [unknownId, { user }],
    [unknownId, { topic }],
    ["7", { user }],
    [own, { user: unique("user") }],
    [own, { topic }],
    [shared, { user }],
    [shared, { topic }],
    [shared, { topic: `${topic}/b` }],
  ];
}
