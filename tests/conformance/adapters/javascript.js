// Lets the conformance suite drive the JavaScript client. docs/writing-a-client.md has the protocol.
import { createInterface } from "node:readline";
import WebSocket from "ws";
import { fileStorage } from "../../../web/node/file-storage.js";
import { RamenClient } from "../../../web/ramen.js";

const clients = new Map();
/** What stops each presence watcher, by the `ref` of the call that began it. */
const watchers = new Map();
/** What takes the answer to each question. */
const questions = new Map();
let lastQuestion = 0;

function write(line) {
  process.stdout.write(`${JSON.stringify(line)}\n`);
}

/** Writes an event, and waits for the suite's answer. */
async function ask(event) {
  const { value, fail } = await new Promise((resolve) => {
    questions.set(++lastQuestion, resolve);
    write({ ...event, ask: lastQuestion });
  });
  if (fail) throw new Error("the suite made this fail");
  return value;
}

function describeError({ code = "invalid_argument", status, topic, message }) {
  return { code, status, topic, message };
}

function describeMessage({ id, seq, type, topic, from, volatile, dataJson, data_base64, publishedAt }) {
  return { id, seq, type, topic, from, volatile, json: dataJson, base64: data_base64, publishedAt: publishedAt?.getTime() };
}

function create(client, { tokenFunction, storage, ...options }) {
  if (tokenFunction) options.token = () => ask({ client, event: "token" });
  const ramen = new RamenClient({ ...options, WebSocket, storage: storage && fileStorage(storage) });
  ramen.on("gap", ({ reason }) => ask({ client, event: "gap", reason }));
  ramen.on("withdrawn", ({ message_id: id }) => ask({ client, event: "withdrawn", id }));
  ramen.on("state", (state, cause) => write({ client, event: "state", state, cause: cause?.code }));
  ramen.on("error", (error) => write({ client, event: "error", error: describeError(error) }));
  ramen.on("topics", ({ topics, granted }) => write({ client, event: "topics", topics, granted }));
  clients.set(client, ramen);
}

const calls = {
  create: (_, { client, options }) => create(client, options),
  onMessage: (ramen, { client, ref }) => void ramen.on("message", (message) => ask({ client, event: "message", ref, message: describeMessage(message) })),
  connect: (ramen) => ramen.connect(),
  close: (ramen) => ramen.close(),
  signOut: (ramen) => ramen.signOut(),
  status: ({ state, transport, device, topics, granted }) => ({ state, transport, device, topics, granted }),
  subscribe: (ramen, { topic, replay }) => ramen.subscribe(topic, { replay }),
  unsubscribe: (ramen, { topic }) => ramen.unsubscribe(topic),
  publish: (ramen, { message: { json, base64, ...fields } }) => ramen.publish({ ...fields, ...(base64 ? { data_base64: base64 } : { dataJson: json }) }),
  presence: (ramen, { topic }) => ramen.presence(topic),
  watchPresence: (ramen, { client, ref, topic }) => void watchers.set(ref, ramen.watchPresence(topic, (users) => write({ client, event: "presence", ref, users }))),
  unwatchPresence: (_, { watcher }) => void watchers.get(watcher)(),
};

async function take(line) {
  if (line.answer) {
    questions.get(line.answer)(line);
    return questions.delete(line.answer);
  }
  try {
    write({ ref: line.ref, result: await calls[line.call](clients.get(line.client), line) });
  } catch (error) {
    write({ ref: line.ref, error: describeError(error) });
  }
}

write({ abilities: [] });
createInterface({ input: process.stdin })
  .on("line", (text) => take(JSON.parse(text)))
  .on("close", () => process.exit());
