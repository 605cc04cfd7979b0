import { arrive, listenTo, untilPresent } from "../support/presence.js";
import { test } from "../support/scope.js";
import { websocket } from "../support/transports.js";
import { serveRestartable } from "./restartable.js";

const topic = "chat/room";

for (const ending of ["stop", "kill"]) {
  test(`${ending}: after a restart, presence is who has reconnected, and a listener is still subscribed`, async () => {
    const { client, restart } = await serveRestartable(ending);
    const { identity } = await listenTo(client, topic);
    for (const user of ["back", "gone"]) await client.connect(websocket, { user, topic });
    await client.join("room", { user: "socket" });
    await untilPresent(client, topic, ["back", "gone", "socket"]);

    await restart();
    await untilPresent(client, topic, []);
    await arrive(client, undefined, await client.connect(websocket, identity), { user: "back" });
    await untilPresent(client, topic, ["back"]);
  });
}
