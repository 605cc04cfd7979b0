import assert from "node:assert/strict";
import { assertError } from "../support/http.js";
import { test } from "../support/scope.js";
import { overSetups } from "../support/setups.js";
import { sse, websocket } from "../support/transports.js";
import { pluck, range } from "../support/values.js";
import { untilEqual } from "../support/wait.js";

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

overSetups("the gateways' status", [], (deployment) => {
  test("every gateway lists all, and their figures add up", async () => {
    const streams = [await deployment.connect(sse, { user: "alice" }), await deployment.connect(websocket, { user: "bob" })];
    for (const data of range(3)) await deployment.publish({ users: ["alice", "bob"], data });
    for (const stream of streams) await stream.take(3);
    await deployment.ack({ user: "bob" }, 2);

    const answering = new Set();
    for (const client of deployment.clients) {
      const read = async () => {
        const { complete, store, gateways } = await client.gateways();
        const total = (group, name) => sum(gateways.map((each) => each[group][name]));
        return {
          complete,
          devices: store.devices,
          states: pluck(gateways, "state"),
          problems: gateways.flatMap((each) => each.problems),
          streams: [total("connections", "sse"), total("connections", "websocket")],
          counts: ["published", "sent", "acked", "failed"].map((name) => total("counts", name)),
          timed: sum(gateways.flatMap((each) => pluck(each.send_seconds, 1))),
        };
      };
      const states = range(deployment.gatewayCount).map(() => "ready");
      const expected = { complete: true, devices: 2, states, problems: [], streams: [1, 1], counts: [3, 6, 2, 0], timed: 6 };
      await untilEqual("the totals", read, expected);
      const own = (await client.gateways()).gateways.filter((each) => each.answering);
      assert.deepEqual(own.map(({ name }) => name.split(":").at(-1)), [new URL(client.url()).port]);
      answering.add(own[0].id);
    }
    assert.equal(answering.size, deployment.gatewayCount);
    assert.equal((await deployment.gateways()).shared, deployment.gatewayCount > 1);
  });
});

overSetups("the busiest topics", [], (deployment) => {
  test("they are summed over all gateways, with chat and volatile messages, and without refusals", async () => {
    const data = "x".repeat(1000);
    for (const i of range(6)) await deployment.publish([{ topic: "match/7", data }, { user: "alice", data }, { topic: `quiet/${i}`, data }]);
    for (const each of range(4)) await deployment.publish({ topic: "cursor", volatile: true, data: each });
    for (const client_id of ["1", "2", "3", "3"]) await deployment.post("lobby", "alice", "hello", { client_id });
    assertError(await deployment.tryPublish([{ topic: "match/7", data }, { topic: "match/7" }]), 400);

    const expected = [["match/7", 6], ["cursor", 4], ["chat/lobby", 3], ...range(6).map((i) => [`quiet/${i}`, 1])];
    for (const client of deployment.clients) {
      await untilEqual("the topics", async () => (await client.busiestTopics()).map(({ topic, messages }) => [topic, messages]), expected);
      const [{ bytes }] = await client.busiestTopics();
      assert.ok(bytes > 6000 && bytes < 7000, `${bytes} bytes`);
    }
    await deployment.publish(range(500).map((i) => ({ topic: `noise/${i}`, data: 1 })));
    await untilEqual("the number listed", async () => (await deployment.busiestTopics()).length, 20);
    assert.equal((await deployment.busiestTopics())[0].topic, "match/7");
  });
});
