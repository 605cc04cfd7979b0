import { hasGrpc } from "./gateway.js";
import { Call, publicationOf, ramen } from "./grpc.js";
import { makeAnswer } from "./http.js";
import { DuplexStream } from "./streams.js";
import { transports } from "./transports.js";
import { Refusal } from "./websocket.js";

const httpStatuses = { INVALID_ARGUMENT: 400, UNAUTHENTICATED: 401, PERMISSION_DENIED: 403 };

/** A frame as WebSocket has it, where an empty `granted` or `ref` is left out and no expiry is null. */
function eventOf(frame) {
  const { granted, ref, ...fields } = frame[frame.frame];
  if (fields.expires_at === 0) fields.expires_at = null;
  return { event: frame.frame, ...fields, ...(ref && { ref }), ...(granted?.length > 0 && { granted }) };
}

class GrpcStream extends DuplexStream {
  call;
  heartbeats = 0;

  async open() {
    const { topic, token, ephemeral, ...fields } = this.query;
    const topics = topic === undefined ? undefined : { topics: [topic].flat().filter(Boolean) };
    this.call = new Call(token ? this.client.with({ Authorization: `Bearer ${token}` }) : this.client, ramen.Receive);
    this.call.onFrame = (frame) => this.#onFrame(frame);
    this.call.onEnd = () => [this, this.replies].forEach((inbox) => inbox.end({ event: "end" }));
    this.call.send({ open: { ...fields, topics, ephemeral: Boolean(ephemeral) } });
    if ((await this.replies.next()).opened) return;
    const { code, name, message } = await this.call.status();
    // Like the other transports, it is turned away with a `bye` for a passing condition, or by a rival.
    if (["UNAVAILABLE", "ABORTED"].includes(code) && name) return;
    if (!httpStatuses[code]) throw new Error(`the call ended with ${code}: ${message}`);
    const body = JSON.stringify({ error: { code: name, message } });
    throw new Refusal(makeAnswer(httpStatuses[code], { "content-type": "application/json" }, body));
  }

  close() {
    this.call.cancel();
  }

  send(frame) {
    this.call.send(frame);
  }

  sendPublish(message, ref) {
    this.send({ publish: { ref, message: publicationOf(message) } });
  }

  topicsIn(reply) {
    return reply.topics?.topics;
  }

  asEvent(reply) {
    return reply.frame ? eventOf(reply) : reply;
  }

  #onFrame(frame) {
    if (frame.message) this.#onMessage(frame.message);
    else if (frame.hello || frame.gap || frame.withdrawn || frame.bye) this.receive(eventOf(frame));
    else if (frame.heartbeat) this.heartbeats++;
    else this.replies.push(frame);
  }

  #onMessage({ data, is_json, ...fields }) {
    const present = Object.fromEntries(Object.entries(fields).filter(([, value]) => value));
    const payload = is_json ? `"data":${data}` : `"data_base64":"${data.toString("base64")}"`;
    this.receive({ ...present, ...JSON.parse(`{${payload}}`) }, payload);
  }
}

export const grpc = { name: "grpc", Stream: GrpcStream };

/** Every way for a device to receive. */
export const allTransports = hasGrpc ? [...transports, grpc] : transports;
