import { Agent } from "node:http";
import { before } from "node:test";
import { Client } from "./client.js";
import { hasGrpc } from "./gateway.js";
import { Redis } from "./redis.js";
import { RedisCluster } from "./redis_cluster.js";
import { defer, suite } from "./scope.js";
import { serve } from "./serve.js";
import { apiKey, bearer, keyFlags } from "./tokens.js";

async function start(store, threads, flags) {
  return (await serve(["--store", store, "--threads", threads, ...flags], { grpc: hasGrpc })).gateway;
}

function singleGateway(store, threads) {
  return async (flags) => [await start(store, threads, flags)];
}

async function twoGatewaysOnRedis(flags) {
  const { url } = await Redis.start();
  return [await start(url, 1, flags), await start(url, 2, flags)];
}

async function twoGatewaysOnRedisCluster(flags) {
  const { nodes } = await RedisCluster.start({ replicas: false });
  return [await start(nodes[0].url, 1, flags), await start(nodes[1].url, 2, flags)];
}

/** Where the contract must hold. Each takes flags, and starts gateways that serve as one. */
const setups = {
  "memory-4": singleGateway("memory", 4),
  "sqlite-1": singleGateway("ramen.db", 1),
  "sqlite-4": singleGateway("ramen.db", 4),
  redis: twoGatewaysOnRedis,
  "redis-cluster": twoGatewaysOnRedisCluster,
};

/** A client that spreads its requests over the gateways of one setup. */
class Deployment extends Client {
  #gateways;
  #turn = 0;

  constructor() {
    const next = () => this.#gateways[this.#turn++ % this.#gateways.length];
    super(() => next().url, { agent: new Agent({ keepAlive: true }) }, () => next().grpcAddress);
  }

  get gatewayCount() {
    return this.#gateways.length;
  }

  /** A client for each gateway. */
  get clients() {
    return this.#gateways.map((gateway) => new Client(() => gateway.url, this.options, () => gateway.grpcAddress));
  }

  async start(setup, flags) {
    this.#gateways = await setups[setup](flags);
    defer(() => this.options.agent.destroy());
  }
}

function chosenSetups() {
  const known = Object.keys(setups);
  const chosen = process.env.RAMEN_TEST_SETUPS?.match(/[^,\s]+/g) ?? known;
  const unknown = chosen.find((name) => !known.includes(name));
  if (unknown) throw new Error(`RAMEN_TEST_SETUPS names ${unknown}; the setups are ${known.join(", ")}`);
  return chosen;
}

/** Declares a suite for each setup. `declare(deployment)` adds tests, which share that deployment. */
export function overSetups(title, flags, declare) {
  for (const setup of chosenSetups()) {
    suite(`${title} on ${setup}`, () => {
      const deployment = new Deployment();
      before(() => deployment.start(setup, flags));
      declare(deployment);
    });
  }
}

/** The same with access control. `declare(deployment, backend)` also gets a client that has the API key. */
export function overKeyedSetups(title, flags, declare) {
  overSetups(title, [...keyFlags, ...flags], (deployment) => declare(deployment, deployment.with(bearer(apiKey))));
}
