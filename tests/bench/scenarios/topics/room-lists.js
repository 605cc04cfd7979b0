// Whether `GET /chat` takes longer when the user's rooms have more unread messages.

import { withDirectory } from "../../directory.js";
import { call } from "../../http.js";
import { pipeline, request } from "../../pipeline.js";
import { atMost, figure, spread, table } from "../../report.js";
import { alternate } from "../../runs.js";
import { withServer } from "../../servers/server.js";
import { payload } from "../device.js";

const rooms = 20;
const listsInARun = 200;

/** @typedef {{name: string, user: string, messages: number}} Subject */

/**
 * @param {number} port
 * @param {Subject} subject
 */
async function fill(port, { user, messages }) {
  await pipeline(port, rooms, (room) => request("PUT", `/ramen/users/${user}/topics?topic=chat/${user}-${room}`));
  /** @param {number} index */
  const post = (index) => request("POST", `/chat/${user}-${index % rooms}/message?user=bob`, { content: payload("") });
  await pipeline(port, rooms * messages, post, { connections: 64 });
}

/**
 * Milliseconds for each list.
 * @param {number} port
 * @param {Subject} subject
 */
async function list(port, { user, messages }) {
  const start = performance.now();
  for (let count = 0; count < listsInARun; count++) {
    /** @type {{rooms: {unread: number}[]}} */
    const answer = JSON.parse(await call(port, "GET", `/chat?user=${user}`));
    if (answer.rooms.filter(({ unread }) => unread === messages).length !== rooms)
      throw new Error(`${user} has other rooms than ${rooms} with ${messages} unread`);
  }
  return (performance.now() - start) / listsInARun;
}

/**
 * @param {import("../../settings.js").Settings} settings
 * @param {import("../../servers/server.js").Server} server
 * @returns {Promise<import("../../report.js").Finding[]>}
 */
export function roomLists(settings, server) {
  const subjects = [10_000, 10].map((messages) => ({ name: figure(messages), user: `u${messages}`, messages }));
  return withDirectory(settings, (directory) =>
    withServer(settings, server, directory, async ({ port }) => {
      for (const subject of subjects) await fill(port, subject);
      const results = await alternate(settings.runs, subjects, (subject) => list(port, subject));
      const [own, baseline] = [...results.values()];
      return [
        table(
          [`unread in each of ${rooms} rooms`, "ms"],
          [...results].map(([{ name }, times]) => [name, spread(times)]),
        ),
        atMost(
          2,
          `${server.name}: listing rooms of ${subjects[0].name} messages ÷ of ${subjects[1].name}`,
          own.map((ms, run) => ms / baseline[run]),
        ),
      ];
    }),
  );
}
