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
