import assert from "node:assert/strict";
import { allTransports } from "../support/grpc_stream.js";
import { assertError } from "../support/http.js";
import { outline } from "../support/outline.js";
import { revokedEnding } from "../support/revocations.js";
import { test } from "../support/scope.js";
import { overKeyedSetups } from "../support/setups.js";
import { signedIn } from "../support/tokens.js";
import { websocket } from "../support/transports.js";
import { pluck, unique } from "../support/values.js";

overKeyedSetups("signing out", [], (deployment, backend) => {
  const namesOf = async (user) => pluck((await backend.devices(user)).devices, "device");

  for (const transport of allTransports) {
    test(`${transport.name}: a client forgets its own device through any gateway, and the user's others carry on`, async () => {
      for (const client of deployment.clients) {
        const [user, topic] = [unique("user"), unique("topic")];
        const query = signedIn(user, { topics: [topic] });
        const phone = { ...query, device: "phone", app: "rider" };
        const stream = await deployment.clients[0].connect(transport, { ...phone, topic });
        const tablet = await deployment.connect(websocket, { ...query, device: "tablet", topic });
        await backend.publish({ topic, data: "before" });
        await stream.next();

        assert.deepEqual(await client.signOut(phone), { deleted: true });
        assert.deepEqual(await stream.take(2), revokedEnding);
        assert.deepEqual(await namesOf(user), ["tablet"]);
        assert.deepEqual(await client.signOut(phone), { deleted: false });
        await backend.publish({ topic, data: "after" });
        assert.deepEqual(outline(await tablet.rest(backend)), ["before", "after"]);
        assert.deepEqual(await (await deployment.connect(transport, phone)).rest(backend), []);
      }
    });
  }

  test("a token cannot sign another user out, but an API key can", async () => {
    const user = unique("user");
    await backend.register({ user });
    assert.deepEqual(await deployment.signOut({ ...signedIn(unique("user")), user }), { deleted: false });
    assertError(await deployment.trySignOut({ user }), 401);
    assertError(await backend.trySignOut({}), 400, /user/);
    assert.deepEqual(await namesOf(user), ["default"]);
    assert.deepEqual(await backend.signOut({ user }), { deleted: true });
    assert.deepEqual(await namesOf(user), []);
  });
});
