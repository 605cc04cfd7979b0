import { pluck } from "../../e2e/support/values.js";
import { until, untilEqual } from "../../e2e/support/wait.js";

/** The type of the messages that `App.catchUp` sends, which a scenario never sees. */
const MARKER = "marker";

/** An app that uses the client under test through its adapter, and notes all that it is told. */
export class App {
  /** Each message's data, each gap as `{gap: reason}` and each withdrawal as `{withdrawn: id}`, once for each call of a handler. */
  started = [];
  /** Those of them whose handler has returned. */
  handled = [];
  /** The handled messages in full, as the adapter gave them. */
  messages = [];
  states = [];
  /** The code of each cause that came with a state. */
  causes = [];
  errors = [];
  /** Each `topics` event. */
  topicLists = [];
  tokenCalls = 0;
  #markers = new Set();
  /** What takes the events of a further message handler or of a presence watcher, by the `ref` that added it. */
  #added = new Map();
  #adapter;
  #client;
  #backend;
  #handle;
  #token;

  constructor(adapter, backend) {
    this.#adapter = adapter;
    this.#backend = backend;
    this.#client = adapter.listen((event) => this.#take(event));
  }

  /**
   * @param {object} options The client's.
   * @param {Function} [options.handle] Given each value of `started`. The handler lasts as long as it does, and throws if it does.
   * @param {string | Function} [options.token] A function is given the count of its calls, from 1.
   */
  async create({ handle = () => {}, token, ...options }) {
    this.#handle = handle;
    this.#token = token;
    await this.call("create", { options: { ...options, ...(typeof token === "function" ? { tokenFunction: true } : { token }) } });
    await this.call("onMessage");
  }

  get errorCodes() {
    return pluck(this.errors, "code");
  }

  call(name, fields) {
    return this.#adapter.call(this.#client, name, fields);
  }

  connect() {
    return this.call("connect");
  }

  close() {
    return this.call("close");
  }

  signOut() {
    return this.call("signOut");
  }

  status() {
    return this.call("status");
  }

  subscribe(topic, replay) {
    return this.call("subscribe", { topic, replay });
  }

  unsubscribe(topic) {
    return this.call("unsubscribe", { topic });
  }

  /** The payload is `data`, or else `json` or `base64`. */
  publish({ data, ...fields }) {
    return this.call("publish", { message: { json: JSON.stringify(data), ...fields } });
  }

  /** Adds a message handler after the first, and gives the list that it adds each message's data to. */
  async addHandler(handle = () => {}) {
    const seen = [];
    const added = this.call("onMessage");
    this.#added.set(added.ref, async ({ message }) => {
      seen.push(dataOf(message));
      await handle(dataOf(message));
    });
    await added;
    return seen;
  }

  /** Gives `{lists, shows, stop}`: each list so far, a wait for the latest to be these users, and the watcher's end. */
  async watchPresence(topic) {
    const lists = [];
    const added = this.call("watchPresence", { topic });
    this.#added.set(added.ref, ({ users }) => lists.push(users));
    await added;
    const shows = (...users) => untilEqual(`the users on ${topic}`, () => lists.at(-1), users);
    return { lists, shows, stop: () => this.call("unwatchPresence", { watcher: added.ref }) };
  }

  /** Asks the client itself, since its events may be waiting behind a handler. */
  reaches(state) {
    return until(() => `the state ${state}${this.#story}`, async () => (await this.status()).state === state);
  }

  async reconnect() {
    await this.close();
    await this.connect();
    await this.reaches("open");
  }

  /** Everything handled, once `last` has been. */
  async through(last) {
    await this.#untilIn(this.handled, last);
    return this.handled;
  }

  /** Waits until a handler has been called with `value`. */
  starts(value) {
    return this.#untilIn(this.started, value);
  }

  /** Waits until a connection has ended with this cause. */
  loses(cause, times = 1) {
    return until(() => `the cause ${cause}${this.#story}`, () => this.causes.filter((each) => each === cause).length >= times);
  }

  /** The first error with this code, once there is one. */
  reports(code) {
    return until(() => `the error ${code}${this.#story}`, () => this.errors.find((error) => error.code === code));
  }

  /**
   * Everything handled, once the client is done with all that has been published so far. The sign is a volatile
   * message, which comes after stored ones and moves no number.
   */
  async catchUp(user = "alice") {
    const sent = [];
    let sentAtMs = -Infinity;
    await until(() => `a volatile message${this.#story}`, async () => {
      if (sent.some((id) => this.#markers.has(id))) return true;
      if (performance.now() - sentAtMs < 250) return false;
      sentAtMs = performance.now();
      sent.push(await this.#backend.publish({ user, type: MARKER, data: null, volatile: true }));
    });
    return this.handled;
  }

  get #story() {
    const { states, causes, errors } = this;
    return `, after ${JSON.stringify({ handled: this.handled.slice(-10), states, causes, errors }).slice(0, 3000)}`;
  }

  #untilIn(list, value) {
    const text = JSON.stringify(value);
    return until(() => text.slice(0, 100) + this.#story, () => list.some((each) => JSON.stringify(each) === text));
  }

  async #run(value, message) {
    this.started.push(value);
    await this.#handle(value);
    this.handled.push(value);
    if (message) this.messages.push(message);
  }

  #take(event) {
    if (event.message?.type === MARKER) return void this.#markers.add(event.message.id);
    if (this.#added.has(event.ref)) return this.#added.get(event.ref)(event);
    switch (event.event) {
      case "message":
        return this.#run(dataOf(event.message), event.message);
      case "gap":
        return this.#run({ gap: event.reason });
      case "withdrawn":
        return this.#run({ withdrawn: event.id });
      case "token":
        return this.#token(++this.tokenCalls);
      case "state":
        if (event.cause) this.causes.push(event.cause);
        return this.states.push(event.state);
      case "error":
        return this.errors.push(event.error);
      case "topics":
        return this.topicLists.push({ topics: event.topics, granted: event.granted });
    }
  }
}

function dataOf({ json, base64 }) {
  return json === undefined ? { base64 } : JSON.parse(json);
}
