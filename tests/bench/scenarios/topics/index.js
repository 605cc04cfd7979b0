// Whether retained messages, lists of rooms and presence cost what they give, and not what the gateway holds.

import { onSqlite } from "../../servers/gateway.js";
import { onRedis } from "../../servers/redis.js";
import { gaining } from "./gaining.js";
import { presenceStorm } from "./presence.js";
import { roomLists } from "./room-lists.js";

/**
 * @typedef {import("../../settings.js").Settings} Settings
 * @typedef {import("../../report.js").Finding} Finding
 */

/** @type {import("../index.js").Scenario[]} */
export const topicScenarios = [
  { name: "retained", about: "Gaining a topic among many that retain", measure: gaining },
  { name: "room-lists", about: "A user's list of short rooms, and of long ones", measure: roomLists },
  { name: "presence", about: "Everyone in a large room connects, and reconnects", measure: presenceStorm },
].map(({ name, about, measure }) => ({
  name,
  title: () => about,
  async run(/** @type {Settings} */ settings) {
    /** @type {Finding[]} */
    const findings = [];
    for (const server of [onSqlite, onRedis]) findings.push(`${server.name}:`, ...(await measure(settings, server)));
    return findings;
  },
  onlyWhenNamed: true,
}));
