import http from "node:http";
import { Redis, serveOn } from "../../e2e/support/redis.js";
import { listen } from "./proxy.js";

/**
 * A round-robin proxy before `gateways`, a list that may change. Each path has its own turn, so that successive answers to
 * it alternate whatever else the page asks for.
 */
export async function startBalancer(gateways) {
  const turns = new Map();
  const server = http.createServer((request, response) => {
    const { url: path, method, headers } = request;
    turns.set(path, (turns.get(path) ?? 0) + 1);
    const { port } = gateways[turns.get(path) % gateways.length];
    const outgoing = http.request({ host: "127.0.0.1", port, path, method, headers, agent: false });
    outgoing.on("error", () => (response.headersSent ? response.destroy() : response.writeHead(502).end()));
    outgoing.on("response", (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)));
    request.pipe(outgoing);
  });
  return { url: await listen(server), gateways, answers: (path) => turns.get(path) ?? 0 };
}

/** Two gateways on one Redis, each as `{gateway, client}`, behind a balancer. */
export async function startCluster(flags) {
  const redis = await Redis.start();
  const [a, b] = [await serveOn(redis, flags), await serveOn(redis, flags)];
  return { redis, a, b, balancer: await startBalancer([a.gateway, b.gateway]) };
}
