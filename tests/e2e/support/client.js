import { expectStatus, request, withQuery } from "./http.js";
import { Member } from "./member.js";
import { websocket } from "./transports.js";

/** The gateway's routes. Methods that begin with `try` give the whole answer; the others insist on success. */
export class Client {
  /** `url` is called for each request, and `grpcAddress` for each call. `options` go to `node:http` and `ws`. */
  constructor(url, options = {}, grpcAddress) {
    this.grpcAddress = grpcAddress;
    this.url = url;
    this.options = options;
  }

  /** A client that also sends these headers. */
  with(headers) {
    const options = { ...this.options, headers: { ...this.options.headers, ...headers } };
    return new Client(this.url, options, this.grpcAddress);
  }

  request(method, path, { query, body } = {}) {
    return request(this.url() + withQuery(path, query), { ...this.options, method, body });
  }

  get(path, query) {
    return this.request("GET", path, { query });
  }

  tryPublish(body) {
    return this.request("POST", "/ramen/publish", { body });
  }

  /** Gives the id, or the ids of an array. */
  async publish(body) {
    const { id, ids } = expectStatus(await this.tryPublish(body), 202);
    return id ?? ids;
  }

  async connect(transport, query) {
    const stream = new transport.Stream(this, query);
    await stream.open();
    return stream;
  }

  /** Makes a device known, and leaves it offline. */
  async register(query) {
    await (await this.connect(websocket, query)).disconnect();
  }

  /** Gives the count of messages still pending. */
  async ack(identity, seq) {
    return expectStatus(await this.request("POST", "/ramen/ack", { query: { ...identity, seq } }), 200).pending;
  }

  trySubscriptions(method, identity, topic) {
    return this.request(method, "/ramen/subscriptions", { query: { ...identity, topic } });
  }

  async subscriptions(method, identity, topic) {
    return expectStatus(await this.trySubscriptions(method, identity, topic), 200).topics;
  }

  /** `recipient` is `{user}` or `{topic}`. */
  tryWithdraw(id, recipient) {
    return this.request("DELETE", `/ramen/messages/${id}`, { query: recipient });
  }

  async withdraw(id, recipient) {
    return expectStatus(await this.tryWithdraw(id, recipient), 200);
  }

  tryFate(id, recipient) {
    return this.get(`/ramen/messages/${id}`, recipient);
  }

  async fate(id, recipient) {
    return expectStatus(await this.tryFate(id, recipient), 200);
  }

  /** `{messages, next, known_since}` */
  async fates(query) {
    return expectStatus(await this.get("/ramen/messages", query), 200);
  }

  tryRetained(topic, query) {
    return this.get("/ramen/messages", { topic, ...query });
  }

  /** `{messages, more, gap}` */
  async retained(topic, query) {
    return expectStatus(await this.tryRetained(topic, query), 200);
  }

  tryGrants(method, user, topic) {
    return this.request(method, `${userPath(user)}/topics`, { query: { topic } });
  }

  async grants(method, user, topic) {
    return expectStatus(await this.tryGrants(method, user, topic), 200).topics;
  }

  tryRevoke(user, body) {
    return this.request("POST", `${userPath(user)}/revoke`, { body });
  }

  async revoke(user, body) {
    return expectStatus(await this.tryRevoke(user, body), 200);
  }

  async erase(user) {
    return expectStatus(await this.request("DELETE", userPath(user)), 200);
  }

  trySignOut(identity) {
    return this.request("DELETE", "/ramen/device", { query: identity });
  }

  async signOut(identity) {
    return expectStatus(await this.trySignOut(identity), 200);
  }

  /** The new token is this client's credential, or the `token` in `identity`. */
  tryRenew(identity) {
    return this.request("POST", "/ramen/token", { query: identity });
  }

  tryPost(room, user, body) {
    return this.request("POST", `/chat/${encodeURIComponent(room)}/message`, { query: { user }, body });
  }

  /** Gives the inner object. */
  async post(room, user, content, fields = {}) {
    return expectStatus(await this.tryPost(room, user, { content, ...fields }), 201).message;
  }

  tryHistory(room, query) {
    return this.get(`/chat/${encodeURIComponent(room)}/messages`, query);
  }

  async history(room, query) {
    return expectStatus(await this.tryHistory(room, query), 200).messages;
  }

  async join(room, query) {
    const member = new Member();
    await member.open(this, room, query);
    return member;
  }

  /** `{waiting, devices}` */
  async devices(user) {
    return expectStatus(await this.get(devicesPath(user)), 200);
  }

  /** The operator's entry for one device, if it is known. */
  async device({ user, device = "default", app = "default" }) {
    return (await this.devices(user)).devices.find((each) => each.device === device && each.app === app);
  }

  /** `{pending, undelivered}` */
  async mailbox(identity) {
    return expectStatus(await this.get(`${await this.#devicePath(identity)}/messages`), 200);
  }

  async forget(identity) {
    return expectStatus(await this.request("DELETE", await this.#devicePath(identity)), 200);
  }

  /** `{complete, store, gateways}` */
  async gateways() {
    return expectStatus(await this.get("/ramen/gateways"), 200);
  }

  async busiestTopics() {
    return expectStatus(await this.get("/ramen/topics"), 200).topics;
  }

  /** The value of a series, such as `ramen_connections{transport="sse"}`; 0 if there is none. */
  async metric(series) {
    const answer = await this.get("/metrics");
    expectStatus(answer, 200);
    const line = answer.text.split("\n").find((each) => each.startsWith(`${series} `));
    return line ? Number(line.slice(series.length)) : 0;
  }

  async #devicePath(identity) {
    return `${devicesPath(identity.user)}/${(await this.device(identity)).id}`;
  }
}

function userPath(user) {
  return `/ramen/users/${encodeURIComponent(user)}`;
}

function devicesPath(user) {
  return `${userPath(user)}/devices`;
}
