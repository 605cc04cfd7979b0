import assert from "node:assert/strict";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import { Inbox } from "./inbox.js";
import { defer } from "./scope.js";
import { within } from "./wait.js";

const schemaPath = (name) => fileURLToPath(new URL(`../../../protocol/${name}.proto`, import.meta.url));

/** The methods of a service, by name. */
export function loadService(path, name) {
  return loadSync(path, { keepCase: true, longs: Number, enums: String, defaults: true, oneofs: true })[name];
}

export const ramen = loadService(schemaPath("ramen"), "ramen.v1.Ramen");
export const health = loadService(schemaPath("health"), "grpc.health.v1.Health");

/** From a message as `POST /ramen/publish` takes it, with its times in seconds. */
export function publicationOf({ user, data, data_base64, priority, ttl, fallback_after, ...fields }) {
  const is_json = data_base64 === undefined;
  return {
    ...fields,
    ...(user && { users: [user] }),
    is_json,
    data: is_json ? Buffer.from(JSON.stringify(data)) : Buffer.from(data_base64, "base64"),
    priority: priority && `PRIORITY_${priority.toUpperCase()}`,
    ttl_seconds: ttl,
    fallback_after_seconds: fallback_after,
  };
}

/** A call of any kind, on a connection of its own. `next` and `take` give the frames, and then `{event: "end"}`. */
export class Call extends Inbox {
  #stream;
  #connection;
  #status;

  /** The `client`'s headers are the metadata, and its `ca` asks for TLS. */
  constructor(client, { path, requestSerialize, responseDeserialize }) {
    super();
    const { headers = {}, ca } = client.options;
    const { "User-Agent": userAgent, ...others } = headers;
    const credentials = ca ? grpc.credentials.createSsl(ca) : grpc.credentials.createInsecure();
    this.#connection = new grpc.Client(`ipv4:${client.grpcAddress()}`, credentials, {
      "grpc.enable_http_proxy": 0,
      "grpc.enable_retries": 0,
      "grpc.per_rpc_retry_buffer_size": 0, // Or it takes a megabyte of writes, whatever flow control says.
      "grpc.use_local_subchannel_pool": 1,
      "grpc.primary_user_agent": userAgent,
      ...(ca && { "grpc.ssl_target_name_override": "localhost" }),
    });
    const metadata = new grpc.Metadata();
    for (const [name, value] of Object.entries(others)) metadata.set(name, value);
    this.#stream = this.#connection.makeBidiStreamRequest(path, requestSerialize, responseDeserialize, metadata);
    defer(() => this.cancel());
    this.#stream.on("data", (frame) => this.onFrame(frame)).on("error", () => {});
    this.#status = new Promise((resolve) => {
      this.#stream.on("status", ({ code, details, metadata: trailers }) => {
        // The stream has been destroyed if the status is an error, but what it holds can still be read.
        for (this.#stream.pause(); this.#stream.readableLength > 0; ) this.#stream.read();
        this.onEnd();
        resolve({ code: grpc.status[code], message: details, name: trailers.get("ramen-error")[0] });
      });
    });
  }

  onFrame(frame) {
    this.push(frame);
  }

  onEnd() {
    this.end({ event: "end" });
  }

  send(...frames) {
    for (const frame of frames) this.#stream.write(frame);
    return this;
  }

  /** Sends at the pace that flow control allows. Resolves with false if the call has ended. */
  async sendWhenAble(frame) {
    if (this.#stream.write(frame)) return true;
    const drained = once(this.#stream, "drain").then(() => true, () => false);
    return within("room to send", drained);
  }

  endInput() {
    this.#stream.end();
    return this;
  }

  /** Stops reading, so that flow control reaches the gateway. */
  pause() {
    this.#stream.pause();
  }

  resume() {
    this.#stream.resume();
  }

  cancel() {
    this.#stream.cancel();
    this.#connection.close();
  }

  /** `{code, message, name}` once it has ended; `name` is the trailer `ramen-error`. */
  status() {
    return within("the call to end", this.#status);
  }

  /** The one frame of a call that must succeed. */
  async answer() {
    const { code, message } = await this.status();
    assert.equal(code, "OK", message);
    return this.next();
  }
}

/** Starts a call, and sends it all its input. */
export function invoke(client, method, ...frames) {
  return new Call(client, method).send(...frames).endInput();
}

/** Checks how a call ends, and that its message names the cause. */
export async function assertEnds(call, code, cause = /\S/) {
  const status = await call.status();
  assert.equal(status.code, code, `it ended with ${status.code}: ${status.message}`);
  assert.match(status.message, cause);
  return status;
}
