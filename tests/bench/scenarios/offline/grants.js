// Whether publishing costs more when a topic's users have it by grant, and not by subscription.

import { withDirectory } from "../../directory.js";
import { pipeline, request } from "../../pipeline.js";
import { figure } from "../../report.js";
import { gateway, onSqlite, sqliteFlags } from "../../servers/gateway.js";
import { withServer } from "../../servers/server.js";
import { comparePublishing } from "./publishing.js";
import { names, Topic } from "./topic.js";

/**
 * Leaves each user with one device, which has the topic only by grant.
 * @param {Topic} topic
 */
async function grant(topic) {
  await topic.register();
  /** @type {((user: string) => Buffer)[]} */
  const steps = [
    (user) => request("PUT", `/ramen/users/${user}/topics?topic=${topic.name}`),
    (user) => request("DELETE", `/ramen/subscriptions?user=${user}&topic=${topic.name}`),
  ];
  for (const step of steps) {
    await pipeline(topic.port, topic.subscribers, (index) => step(topic.user(index)), { connections: 512, depth: 8 });
  }
}

/**
 * @param {import("../../settings.js").Settings} settings
 * @returns {Promise<import("../../report.js").Finding[]>}
 */
export function grants(settings) {
  const { devices } = settings;
  const server = gateway(onSqlite.name, [...sqliteFlags, "--max-devices", `${2 * devices}`]);
  return withDirectory(settings, (directory) =>
    withServer(settings, server, directory, async ({ port, child }) => {
      const granted = new Topic(port, names.granted, devices);
      const subscribed = new Topic(port, names.crowd, devices);
      console.error(`  registering ${figure(2 * devices)} devices`);
      await grant(granted);
      await subscribed.register();
      const subjects = [
        { name: "granted", topic: granted },
        { name: "subscribed", topic: subscribed },
      ];
      return comparePublishing(settings, child.pid, subjects, "the topic is", "Publishing to granted ÷ to subscribed");
    }),
  );
}
