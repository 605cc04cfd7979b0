import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { arrive, listenTo, nextChange, offline, online, presenceAt, untilPresent } from "../support/presence.js";
import { overSetups } from "../support/setups.js";
import { together } from "../support/together.js";
import { websocket } from "../support/transports.js";
import { unique } from "../support/values.js";

overSetups("leaving", ["--presence", "doc", "--presence", "chat"], (deployment) => {
  /** A new room, with a listener on the last gateway, and a user's device on the first. */
  async function occupiedRoom(query) {
    const room = unique("room");
    const topic = `chat/${room}`;
    const listener = await listenTo(deployment.clients.at(-1), topic);
    const stream = await arrive(deployment.clients[0], topic, listener, query);
    return { room, topic, listener, stream, user: stream.identity.user };
  }

  /** Another user comes and goes, which takes a whole grace. Nothing else may be heard, and `user` must remain. */
  async function assertStays({ topic, listener, user }) {
    const passer = await arrive(deployment.clients[0], topic, listener);
    passer.close();
    assert.deepEqual(await nextChange(listener), offline(passer.identity.user));
    await untilPresent(deployment.clients, topic, [user]);
    await arrive(deployment, topic, listener);
  }

  async function assertLeaves({ topic, listener, user }) {
    assert.deepEqual(await nextChange(listener), offline(user));
    await untilPresent(deployment.clients, topic, []);
  }

  together("the grace of 5 s", (test) => {
    for (const transport of allTransports) {
      test(`${transport.name}: a user who disconnects is listed during the grace, then leaves, and can return`, async () => {
        const scene = await occupiedRoom({ transport });
        const { topic, listener, stream, user } = scene;
        await untilPresent(deployment.clients, topic, [user]);
        await stream.disconnect();
        assert.deepEqual(await presenceAt(deployment, topic), { count: 1, users: [user] });
        await assertLeaves(scene);
        await arrive(deployment, topic, listener, { transport, user });
      });

      for (const [where, index] of [
        ["the same gateway", 0],
        ["any gateway", -1],
      ]) {
        test(`${transport.name}: a reconnect to ${where} shows nothing`, async () => {
          const scene = await occupiedRoom({ transport });
          await scene.stream.disconnect();
          await deployment.clients.at(index).connect(transport, { user: scene.user });
          await assertStays(scene);
        });
      }
    }

    test("a connection that replaces its rival shows nothing", async () => {
      const scene = await occupiedRoom();
      await deployment.clients.at(-1).connect(websocket, { user: scene.user });
      await assertStays(scene);
    });

    test("a user stays while any device does", async () => {
      const scene = await occupiedRoom();
      await deployment.clients.at(-1).connect(websocket, { user: scene.user, device: "other", topic: scene.topic });
      await scene.stream.disconnect();
      await assertStays(scene);
    });

    test("a user stays who has only a socket in the room left, and reopens that", async () => {
      const scene = await occupiedRoom();
      const member = await deployment.clients[0].join(scene.room, { user: scene.user });
      await scene.stream.disconnect();
      await member.leave();
      await deployment.clients.at(-1).join(scene.room, { user: scene.user });
      await assertStays(scene);
    });

    test("a user stays who unsubscribes from a topic that is also granted", async () => {
      const scene = await occupiedRoom();
      await deployment.grants("PUT", scene.user, scene.topic);
      await scene.stream.nextReply();
      await scene.stream.unsubscribe(scene.topic);
      await assertStays(scene);
    });

    test("a user who was on every gateway leaves once", async () => {
      const scene = await occupiedRoom();
      const member = await deployment.clients.at(-1).join(scene.room, { user: scene.user });
      await Promise.all([scene.stream.disconnect(), member.leave()]);
      await assertLeaves(scene);
      await arrive(deployment, scene.topic, scene.listener);
    });

    for (const [how, act] of Object.entries({
      unsubscribing: ({ stream, topic }) => stream.unsubscribe(topic),
      "subscribing to a wider topic, which absorbs it": ({ stream }) => stream.subscribe("*"),
      "reconnecting with other topics": ({ user }) => deployment.connect(websocket, { user, topic: "doc/other" }),
      "having it taken back": ({ user, topic }) => deployment.grants("DELETE", user, topic),
      "signing out": ({ stream }) => deployment.signOut(stream.identity),
      "being erased": ({ user }) => deployment.erase(user),
    })) {
      test(`a user leaves by ${how}`, async () => {
        const scene = await occupiedRoom();
        await act(scene);
        await assertLeaves(scene);
      });
    }

    test("leaving one topic leaves the user at another", async () => {
      const scene = await occupiedRoom();
      const kept = unique("doc/d");
      await scene.stream.subscribe(kept);
      await scene.stream.unsubscribe(scene.topic);
      await assertLeaves(scene);
      await untilPresent(deployment.clients, kept, [scene.user]);
    });

    test("a socket's leaving is told to listeners and to sockets with events=1, and to no other socket", async () => {
      const [user, room] = [unique("user"), unique("room")];
      const [topic, plain] = [`chat/${room}`, await deployment.join(room)];
      const [listener, watcher] = [await listenTo(deployment, topic), await deployment.join(room, { events: 1 })];
      const member = await deployment.join(room, { user });
      assert.deepEqual(await nextChange(listener), online(user));
      member.socket.terminate();
      await assertLeaves({ topic, listener, user });
      assert.deepEqual(
        await watcher.take(2),
        [true, false].map((is) => ({ presence: { username: user, online: is } })),
      );
      assert.deepEqual(await plain.framesBefore(await deployment.post(room, "john", "hello")), []);
    });
  });
});
