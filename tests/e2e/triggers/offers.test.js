import assert from "node:assert/strict";
import { Backend } from "../support/backend.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { websocket } from "../support/transports.js";
import { triggerFlags } from "../support/triggers.js";
import { unique } from "../support/values.js";

const backend = await Backend.startForFile();
const users = "{data.to}";
const timeout = "5m";

const rules = {
  offer: { users, type: "offer", once: true, ttl: "2h" },
  urgent: { users, type: "urgent", fallback_after: "1s" },
  sms: { on: "$events/unacked", where: { "data.type": "urgent" }, webhook: `${backend.url}/sms`, timeout },
  escalate: { on: "$events/unacked", where: { "data.type": "page" }, users: "{data.data.deputy}", type: "escalated" },
};

overSetups("rules for messages that want an answer", triggerFlags(rules), (deployment) => {
  test("a push with once is withdrawn from the other devices when one acknowledges", async () => {
    const user = unique("user");
    const [phone, tablet] = await Promise.all(
      ["phone", "tablet"].map((device) => deployment.connect(websocket, { user, device })),
    );
    await deployment.publish({ topic: "offer", data: { to: user } });
    const [{ id }, { seq }] = [await tablet.next(), await phone.next()];
    await phone.ack(seq);
    assert.deepEqual(await tablet.next(), { seq: 2, event: "withdrawn", message_id: id });
  });

  test("a push with fallback_after that no one acknowledges reaches a webhook with its payload", async () => {
    const user = unique("user");
    const stream = await deployment.connect(websocket, { user });
    await deployment.publish({ topic: "urgent", data: { to: user } });
    const { id, ack } = await stream.next();
    assert.equal(ack, true);
    const call = await backend.next();
    call.answer(204);
    const { type, topic, data } = JSON.parse(call.body);
    assert.deepEqual([call.url, type, topic], ["/sms", "unacked", "$events/unacked"]);
    assert.deepEqual(data, { message_id: id, type: "urgent", user, data: { to: user } });
  });

  test("a rule can pass an unacknowledged message to someone whom its payload names", async () => {
    const [user, deputy] = [unique("user"), unique("deputy")];
    const stream = await deployment.connect(websocket, { user: deputy });
    const id = await deployment.publish({ user, type: "page", data: { deputy }, fallback_after: 1 });
    const { type, data } = await stream.next();
    assert.deepEqual([type, data.message_id, data.user], ["escalated", id, user]);
  });
});
