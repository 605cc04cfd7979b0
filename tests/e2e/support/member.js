import { once } from "node:events";
import { withQuery } from "./http.js";
import { Inbox } from "./inbox.js";
import { within } from "./wait.js";
import { openWebSocket } from "./websocket.js";

/** A chat room's WebSocket. `next` gives each frame's JSON, and then `{event: "end", code, reason}`. */
export class Member extends Inbox {
  socket;
  binaryFrames = 0;

  async open(client, room, query) {
    const url = client.url() + withQuery(`/chat/${encodeURIComponent(room)}/ws`, query);
    this.socket = await openWebSocket(url, client.options, (socket) => {
      socket.on("message", (bytes, isBinary) => {
        if (isBinary) this.binaryFrames++;
        this.push(JSON.parse(bytes));
      });
      socket.on("close", (code, reason) => this.end({ event: "end", code, reason: String(reason) }));
    });
  }

  send(frame) {
    this.socket.send(typeof frame === "string" ? frame : JSON.stringify(frame));
  }

  /** The inner objects of the next `count` frames. */
  async messages(count) {
    return (await this.take(count)).map((frame) => frame.message ?? frame);
  }

  /** The next frame that is not about presence. */
  async nextOfRoom() {
    for (;;) {
      const frame = await this.next();
      if (!frame.presence) return frame;
    }
  }

  /** The frames that come ahead of this message, which is taken too. */
  async framesBefore({ message_id }) {
    const frames = [];
    for (let frame; (frame = await this.next()).message?.message_id !== message_id; frames.push(frame))
      if (frame.event === "end")
        throw new Error(`the socket ended after ${JSON.stringify([...frames, frame].slice(-3))}`);
    return frames;
  }

  /** Waits until the gateway has read all that has been sent. */
  async flush() {
    this.socket.ping();
    await within("a pong", once(this.socket, "pong"));
  }

  async leave() {
    this.socket.close();
    await within("the socket to close", once(this.socket, "close"));
  }
}
