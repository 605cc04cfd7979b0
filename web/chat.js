/** The chat page: joining and leaving, the composer, and the link to share. */

import { gatewayUrl } from "./api.js";
import { Log } from "./chat-log.js";
import { Outbox } from "./chat-outbox.js";
import { Room } from "./chat-room.js";
import { byId, copyOnClick, onSubmit } from "./dom.js";
import { tokenUser } from "./ramen.js";

/** @import { RamenError } from "./ramen.js" */

const STATE_LABELS = { connecting: "Connecting…", open: "Connected", waiting: "Reconnecting…" };

const joinForm = byId("join", HTMLFormElement);
const nameInput = byId("name", HTMLInputElement);
const roomInput = byId("room", HTMLInputElement);
const tokenInput = byId("token", HTMLInputElement);
const tokenField = byId("token-field", HTMLElement);
const joinProblem = byId("join-problem", HTMLElement);
const chat = byId("chat", HTMLElement);
const contentInput = byId("content", HTMLTextAreaElement);
const shareDialog = byId("share-dialog", HTMLDialogElement);
const shareLink = byId("share-link", HTMLInputElement);

const log = new Log();
/** @type {{ room: Room, outbox: Outbox } | undefined} */
let joined;
/** Who wrote what is in the composer. */
let author = "";

/** @param {keyof typeof STATE_LABELS} state */
function showState(state) {
  const label = byId("state", HTMLElement);
  label.dataset.state = state;
  label.textContent = STATE_LABELS[state];
}

/** @param {string} text */
function setContent(text) {
  contentInput.value = text;
  fitComposer();
}

function fitComposer() {
  contentInput.style.height = "auto";
  if (contentInput.value) contentInput.style.height = `${contentInput.scrollHeight + 2}px`;
}

/** @param {string[]} texts Unsent, to go before whatever is being written. */
function takeBack(...texts) {
  setContent([...texts, contentInput.value].filter(Boolean).join("\n"));
  contentInput.focus();
}

/** A JWT names its own user; an API key does not. */
function fitNameToToken() {
  const user = tokenUser(tokenInput.value.trim());
  nameInput.readOnly = user !== undefined;
  if (user !== undefined) nameInput.value = user;
}

function join() {
  const token = tokenInput.value.trim();
  const member = { room: roomInput.value.trim(), user: tokenUser(token) ?? nameInput.value.trim(), token };
  if (!member.user || !member.room) return showJoinForm("A name and a room are both needed.");
  if (member.room.includes("/")) return showJoinForm("A room's name cannot hold a slash.");

  if (member.user !== author) setContent("");
  author = member.user;
  sessionStorage.setItem("chat", JSON.stringify(member));
  shareLink.value = new URL(`?${new URLSearchParams({ room: member.room })}`, gatewayUrl).href;
  history.replaceState(null, "", shareLink.value);
  document.title = `${member.room} · Ramen Chat`;
  byId("room-title", HTMLElement).textContent = member.room;
  byId("me", HTMLElement).textContent = `as ${member.user}`;
  joinForm.hidden = true;
  chat.hidden = false;
  showState("connecting");

  const room = new Room(member, {
    onHistory(page) {
      log.reset(page, member.user, (before) => room.page(before));
      outbox.forgetPosted();
    },
    onMessage(message) {
      log.append(message);
      if (message.username === member.user) outbox.arrived(message);
    },
    onState(state) {
      showState(state);
      if (state === "open") outbox.retryNow();
    },
    onRefused: leave,
  });
  const outbox = new Outbox(room, (id) => log.has(id), takeBack);
  joined = { room, outbox };
  log.clear();
  fitComposer();
  contentInput.focus();
}

function closeRoom() {
  joined?.room.close();
  takeBack(...(joined?.outbox.close() ?? []));
  joined = undefined;
}

/** @param {RamenError} [refusal] */
function leave(refusal) {
  closeRoom();
  sessionStorage.removeItem("chat");
  document.title = "Ramen Chat";
  if (refusal?.status !== 401) return showJoinForm(refusal ? `Cannot join: ${refusal.message}` : "");
  tokenField.hidden = false;
  showJoinForm(tokenInput.value ? `The token was refused: ${refusal.message}` : "This gateway needs a token.");
  tokenInput.focus();
  tokenInput.select();
}

/** @param {string} problem */
function showJoinForm(problem) {
  chat.hidden = true;
  joinForm.hidden = false;
  joinProblem.textContent = problem;
  (nameInput.value.trim() ? roomInput : nameInput).focus();
}

function send() {
  const content = contentInput.value.trim();
  contentInput.focus();
  if (!content) return;
  joined?.outbox.send(content);
  setContent("");
  log.follow();
}

/** Reads the URL and what this tab kept. A token leaves the address bar at once, so that it is not passed on. */
function start() {
  const kept = JSON.parse(sessionStorage.getItem("chat") ?? "{}");
  const linkedRoom = new URLSearchParams(location.search).get("room");
  // A plus in an API key is not a space.
  const linkedToken = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  history.replaceState(null, "", location.pathname + location.search);
  nameInput.value = kept.user ?? "";
  roomInput.value = linkedRoom ?? kept.room ?? "lobby";
  tokenInput.value = linkedToken ?? kept.token ?? "";
  tokenField.hidden = !tokenInput.value;
  fitNameToToken();
  if (linkedRoom && nameInput.value) join();
  else showJoinForm("");
}

onSubmit(joinForm, join);
onSubmit(byId("composer", HTMLFormElement), send);
tokenInput.addEventListener("input", fitNameToToken);
contentInput.addEventListener("input", fitComposer);
contentInput.addEventListener("keydown", (event) => {
  // Enter that ends an IME composition is the IME's. Safari marks it only by the key code 229.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  send();
});
byId("leave", HTMLButtonElement).addEventListener("click", () => leave());
byId("share", HTMLButtonElement).addEventListener("click", () => {
  shareDialog.showModal();
  shareLink.select();
});
byId("share-close", HTMLButtonElement).addEventListener("click", () => shareDialog.close());
copyOnClick(byId("share-copy", HTMLButtonElement), () => shareLink.value);
// A link that differs only by its token does not load the page again.
addEventListener("hashchange", () => {
  closeRoom();
  start();
});
start();
