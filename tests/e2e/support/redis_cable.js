import { once } from "node:events";
import net from "node:net";
import { defer } from "./scope.js";

/** Carries TCP connections to a Redis, and fails as a network would. */
export class Cable {
  /** While set, bytes in both directions are lost and the connections stay open. */
  losing = false;
  /** The same, but only for what Redis sends to the connections that have subscribed. */
  deaf = false;
  /** A connection that sends Redis something that matches is cut first, and counted in `cuts`. */
  cutAt;
  cuts = 0;
  /** `{ at, during }`: the next connection that sends the text `at` stops just before it, until `during()` resolves. */
  stall;
  #sockets = new Set();

  static async to(redis) {
    const cable = new Cable();
    cable.redis = redis;
    const server = net.createServer((socket) => cable.#carry(socket)).listen(0, "127.0.0.1");
    await once(server, "listening");
    cable.port = server.address().port;
    cable.url = `redis://127.0.0.1:${cable.port}`;
    defer(() => {
      server.close();
      cable.cut();
    });
    return cable;
  }

  cut() {
    for (const socket of this.#sockets) socket.destroy();
  }

  async #pause(from, to, bytes) {
    const { at, during } = this.stall;
    this.stall = undefined;
    from.pause();
    to.write(bytes.subarray(0, bytes.indexOf(at)));
    await during();
    to.write(bytes.subarray(bytes.indexOf(at)));
    from.resume();
  }

  #carry(near) {
    const far = net.connect(this.redis.port, "127.0.0.1");
    let hasSubscribed = false;
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      let paused;
      this.#sockets.add(from.setNoDelay());
      from.on("error", () => {});
      from.on("close", () => {
        this.#sockets.delete(from);
        // What was sent before the end still arrives.
        if (paused) paused.then(() => to.end());
        else to.destroy();
      });
      from.on("data", (bytes) => {
        hasSubscribed ||= from === near && bytes.includes("SSUBSCRIBE");
        if (from === far && hasSubscribed && this.deaf) return;
        if (from === near && this.cutAt?.test(bytes.toString("latin1"))) {
          this.cuts++;
          from.destroy();
        } else if (from === near && this.stall && bytes.includes(this.stall.at)) {
          paused = this.#pause(from, to, bytes);
        } else if (!this.losing) {
          to.write(bytes);
        }
      });
    }
  }
}
