import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { call, freePort, host } from "../http.js";
import { startPinned } from "../process.js";
import { whenStarted } from "./server.js";

/**
 * @param {number} port
 * @param {string} [redis] The URL of one to keep channels in.
 */
const configuration = (port, redis) => `
load_module /usr/lib/nginx/modules/ngx_nchan_module.so;
daemon off;
pid nginx.pid;
error_log stderr warn;
worker_processes 1;
events { worker_connections 16384; }

http {
  access_log off;
  keepalive_requests 1000000000;
  # The built-in paths can be written only by root.
  ${["client_body", "fastcgi", "proxy", "scgi", "uwsgi"].map((kind) => `${kind}_temp_path ${kind};`).join(" ")}

  ${redis ? `upstream store { nchan_redis_server ${redis}; }` : ""}

  server {
    listen ${host}:${port};
    location ~ ^/pub/(.+)$ {
      nchan_publisher;
      nchan_channel_id $1;
      ${redis ? "nchan_redis_pass store;" : ""}
    }
    location ~ ^/sub/(.+)$ {
      nchan_subscriber eventsource websocket;
      nchan_channel_id $1;
      ${redis ? "nchan_redis_pass store;" : ""}
    }
    location = /worker-pid { return 200 $pid; }
  }
}
`;

/**
 * @param {string} [redis]
 * @returns {import("./server.js").Server}
 */
export const nchanWith = (redis) => ({
  name: "Nchan",
  dialect: "channels",
  transports: ["sse", "websocket"],
  async start(settings, directory) {
    const port = await freePort();
    writeFileSync(join(directory, "nginx.conf"), configuration(port, redis));
    const child = startPinned(settings.cores.server, ["/usr/sbin/nginx", "-p", directory, "-c", "nginx.conf"]);
    const worker = Number(await whenStarted(child, () => call(port, "GET", "/worker-pid")));
    return { port, pids: [worker], child };
  },
});

export const nchan = nchanWith();

export function nchanVersion() {
  const version = (/** @type {string} */ name) =>
    execFileSync("dpkg-query", ["--show", "--showformat=${source:Upstream-Version}", name], { encoding: "utf8" });
  return `Nchan ${version("libnginx-mod-nchan")} on nginx ${version("nginx")}`;
}
