import assert from "node:assert/strict";
import { allTransports, grpc } from "../support/grpc_stream.js";
import { assertError } from "../support/http.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { pluck, range, unique } from "../support/values.js";
import { refusalOf } from "../support/websocket.js";

/** Node writes each character of a header as one byte. */
const asUtf8Header = (text) => Buffer.from(text).toString("latin1");

overSetups("devices", [], (deployment) => {
  const dataFor = async (query) => pluck(await (await deployment.connect(websocket, query)).rest(), "data");

  for (const transport of allTransports) {
    test(`${transport.name}: the user comes from user=, else x-username, else x-user-id, in UTF-8`, async () => {
      const inHeaders = transport === grpc ? ["lee", "park"] : ["이영희", "박민수"]; // gRPC's metadata is ASCII.
      const [first, second, third] = ["김 철수+&", ...inHeaders].map(unique);
      await deployment.publish([first, second, third].map((user) => ({ user, data: user })));
      const byId = deployment.with({ "x-user-id": asUtf8Header(third) });
      const byName = byId.with({ "X-Username": asUtf8Header(second) });
      assert.equal((await (await byName.connect(transport, { user: first })).next()).data, first);
      assert.equal((await (await byName.connect(transport, {})).next()).data, second);
      assert.equal((await (await byId.connect(transport, {})).next()).data, third);
    });

    test(`${transport.name}: connecting needs a user`, async () => {
      assertError(await refusalOf(deployment.connect(transport, {})), 400, /user/);
    });

    test(`${transport.name}: an upgraded app keeps its mailbox, and its context is the newest`, async () => {
      const user = unique("user");
      await deployment.register({ user, platform: "android", version: "1.0", locale: "en" });
      const before = await deployment.device({ user });
      const id = await deployment.publish({ user, data: 1 });
      const context = { platform: "android", version: "2.0", locale: "ko-KR" };
      const stream = await deployment.with({ "User-Agent": "rider/2.0" }).connect(transport, { user, ...context });
      assert.equal((await stream.next()).id, id);
      const { devices } = await deployment.devices(user);
      assert.deepEqual(pluck(devices, "id"), [before.id]);
      const { user_agent, ...given } = devices[0].context;
      assert.deepEqual(given, context);
      assert.equal(user_agent.replace(/ grpc-node-js\/\S+$/, ""), "rider/2.0");
    });

    for (const next of allTransports) {
      test(`${transport.name}: a second connection, over ${next.name}, takes over the mailbox and sequence`, async () => {
        const user = unique("user");
        const first = await deployment.connect(transport, { user });
        await deployment.publish([
          { user, data: "a" },
          { user, data: "b" },
        ]);
        const [, unacknowledged] = await first.take(2);
        const second = await deployment.connect(next, { user, seq: 1 });
        assert.deepEqual(await first.take(2), [
          { event: "bye", reason: "replaced", reconnect: false },
          { event: "end" },
        ]);
        const id = await deployment.publish({ user, data: "c" });
        assert.deepEqual(await second.take(2), [unacknowledged, { seq: 3, id, data: "c" }]);
        assert.equal((await deployment.device({ user })).online, true);
      });
    }
  }

  test("of many racing connections, one stays", async () => {
    const user = unique("user");
    const streams = await Promise.all(
      range(12).map((i) => deployment.connect(allTransports[i % allTransports.length], { user })),
    );
    await deployment.publish({ user, data: "survivor" });
    const firsts = await Promise.all(streams.map((stream) => stream.next()));
    assert.deepEqual(firsts.map((event) => event.reason ?? event.data).sort(), [
      ...range(11).map(() => "replaced"),
      "survivor",
    ]);
  });

  test("names compare by bytes", async () => {
    const suffix = unique("");
    const users = ["Ren\u00e9", "ren\u00e9", "Rene\u0301", "{Ren\u00e9}"].map((name) => name + suffix);
    await deployment.publish(users.map((user) => ({ user, data: user })));
    for (const user of users) assert.deepEqual(await dataFor({ user }), [user]);
  });

  test("each device has its own mailbox and sequence, connected or not", async () => {
    const user = unique("user");
    await deployment.register({ user, device: "tablet" });
    const phone = await deployment.connect(websocket, { user, device: "phone" });
    await deployment.publish({ user, device: "phone", data: "phone only" });
    const id = await deployment.publish({ user, data: "both" });
    assert.deepEqual((await phone.take(2))[1], { seq: 2, id, data: "both" });
    await phone.ack(2);
    const tablet = await deployment.connect(websocket, { user, device: "tablet" });
    assert.deepEqual(await tablet.rest(), [{ seq: 1, id, data: "both" }]);
  });

  test("device and app narrow a message to the devices that match", async () => {
    const user = unique("user");
    const devices = [
      { user, device: "phone", app: "rider" },
      { user, device: "phone", app: "eats" },
      { user, device: "tablet", app: "rider" },
      { user },
    ];
    for (const device of devices) await deployment.register(device);
    await deployment.publish([
      { user, device: "phone", data: "phones" },
      { users: [user], app: "rider", data: "riders" },
      { user, device: "phone", app: "eats", data: "one" },
      { user, device: "default", app: "default", data: "unnamed" },
    ]);
    assert.deepEqual(await Promise.all(devices.map(dataFor)), [
      ["phones", "riders"],
      ["phones", "one"],
      ["riders"],
      ["unnamed"],
    ]);
  });

  test("a message with no device waits for the first that connects, under a mailbox's rules", async () => {
    const user = unique("user");
    await deployment.publish([
      { user, data: "old", dedup: "k" },
      { user, data: "new", dedup: "k" },
      { user, data: "urgent", priority: "high" },
    ]);
    assert.equal((await deployment.devices(user)).waiting, 2);
    assert.deepEqual(await dataFor({ user, device: "first" }), ["urgent", "new"]);
    assert.equal((await deployment.devices(user)).waiting, 0);
  });

  test("a waiting message passes over devices that do not match", async () => {
    const user = unique("user");
    await deployment.register({ user, app: "eats" });
    await deployment.publish({ user, app: "rider", data: "for the rider app" });
    assert.deepEqual(await dataFor({ user, app: "driver" }), []);
    assert.deepEqual(await dataFor({ user, app: "eats" }), []);
    assert.deepEqual(await dataFor({ user, app: "rider" }), ["for the rider app"]);
  });
});
