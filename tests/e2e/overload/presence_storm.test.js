import assert from "node:assert/strict";
import { withQuery } from "../support/http.js";
import { arrive, listenTo, presenceAt } from "../support/presence.js";
import { openRaw, requestHead, upgradeHeaders } from "../support/raw.js";
import { Redis } from "../support/redis.js";
import { test } from "../support/scope.js";
import { serve } from "../support/serve.js";
import { sse, websocket } from "../support/transports.js";
import { KiB, range } from "../support/values.js";
import { until, untilClock } from "../support/wait.js";

const topic = "chat/room";
const crowdSize = 1000;
const wave = 200;

const socketRequest = (query) => requestHead("GET", withQuery("/chat/room/ws", query), upgradeHeaders);

const audiences = {
  sockets: {
    request: () => socketRequest({ events: 1 }),
    listen: (client) => client.join("room", { events: 1 }),
    userIn: (frame) => frame.presence?.username,
    assertStale: (frame) => assert.deepEqual(frame, { presence_stale: true }),
  },
  devices: {
    request: (i) => sse.rawRequest({ user: `listener${i}`, topic: `$presence/${topic}` }),
    listen: (client) => listenTo(client, topic),
    userIn: (event) => event.data.user,
    assertStale: ({ type, topic: about, volatile, data }) =>
      assert.deepEqual([type, about, volatile, data], ["presence.stale", `$presence/${topic}`, true, {}]),
  },
};

/** Opens a connection for each request, and gives them once they have been answered. */
function openAll(url, requests) {
  const open = async (request) => {
    const raw = await openRaw(url, request);
    await raw.through(/^HTTP\/1.1 (101|200) /);
    return raw;
  };
  return Promise.all(requests.map(open));
}

async function listOf(client) {
  const users = [];
  for (let page = { more: true }; page.more; users.push(...page.users))
    page = await presenceAt(client, topic, { after: users.at(-1) });
  return users;
}

for (const [name, { request, listen, userIn, assertStale }] of Object.entries(audiences)) {
  test(`in a storm of arrivals, ${name} are told to read the list in place of each change, and so miss no one`, async () => {
    const { gateway, client } = await serve(["--store", "memory", "--threads", 1]);
    const crowd = [];
    while (crowd.length < crowdSize)
      crowd.push(
        ...(await openAll(
          gateway.url,
          range(wave).map((i) => request(crowd.length + i)),
        )),
      );
    const listener = await listen(client);

    // A slow gateway earns more frames as it goes, so the storm lasts until it has reached the bound.
    const users = [];
    const arrive = () => {
      const names = range(wave).map((i) => `user${users.length + i}`);
      users.push(...names);
      return openAll(
        gateway.url,
        names.map((user) => socketRequest({ user })),
      );
    };
    const isStale = (raw) => /presence.stale/.test(raw.text);
    while (!isStale(crowd[0])) {
      assert.ok(users.length < 5000, "every change is being sent");
      await arrive();
    }
    await arrive();

    const known = new Set();
    let changes = 0;
    while (known.size < users.length) {
      const event = await listener.next();
      if (userIn(event)) {
        known.add(userIn(event));
        changes++;
      } else {
        assertStale(event);
        for (const user of await listOf(client)) known.add(user);
      }
    }
    assert.deepEqual(known, new Set(users));
    assert.ok(changes < users.length, `all ${changes} changes were sent`);
    await until("every listener to be told", () => crowd.every(isStale));
    const sent = crowd[0].text.split('"online":true').length - 1;
    assert.ok(sent >= 490 && sent < users.length, `${sent} of ${users.length} changes were sent`);
  });
}

for (const store of ["memory", "redis"]) {
  async function serveStalling(flags = []) {
    const url = store === "redis" ? (await Redis.start()).url : store;
    const { client } = await serve(["--store", url, "--threads", 1, "--write-timeout", "10m", ...flags]);
    return { client, reader: await listenTo(client, topic) };
  }

  test(`${store}: a device that was too far behind for a change is told to read the list`, async () => {
    const { client, reader } = await serveStalling();
    const stalled = await client.connect(websocket, { user: "stalled", topic: [`$presence/${topic}`, "flood"] });
    const flood = () => client.publish(range(60).map(() => ({ topic: "flood", volatile: true, data: "x".repeat(100 * KiB) })));
    const witness = await client.connect(websocket, { user: "witness" });
    stalled.socket.pause();
    for (let round = 0; round < 4; round++) await flood();
    // On Redis the flood is answered before it has come back to the gateway.
    await client.publish({ user: "witness", data: null });
    await witness.next();
    await arrive(client, topic, reader);
    // A change that was not dropped at once waits for 5 s.
    await untilClock(Date.now() + 5000);

    stalled.socket.resume();
    let event;
    while ((event = await stalled.next()).topic === "flood");
    audiences.devices.assertStale(event);
    assert.deepEqual(await reader.rest(), []);
  });

  test(`${store}: a socket that was too far behind for a change is told to read the list`, async () => {
    const { client, reader } = await serveStalling(["--max-chat-bytes", "2MiB"]);
    const stalled = await client.join("room", { events: 1 });
    stalled.socket.pause();
    // The kernel takes only a small part of one such post, so the rest leaves no room for a change.
    for (let round = 0; round < 3; round++) await client.post("room", "john", "x".repeat(2048 * KiB));
    await arrive(client, topic, reader);

    stalled.socket.resume();
    let frame;
    while ((frame = await stalled.next()).message);
    audiences.sockets.assertStale(frame);
  });
}
