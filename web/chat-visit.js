/** The page while one member is signed in: their texts, outbox and rooms, and the room that is open. */

import { roomLink, roomName, showInAddress } from "./chat-address.js";
import { ChatApi } from "./chat-api.js";
import { ask } from "./chat-ask.js";
import { openConversation } from "./chat-conversation.js";
import { Outbox } from "./chat-outbox.js";
import { Rooms } from "./chat-rooms.js";
import { Texts } from "./chat-texts.js";
import { counted, isolated } from "./chat-words.js";
import { byId, copyOnClick, element, onSubmit } from "./dom.js";

/** @import { Member } from "./chat-api.js" */

const DISCARD = "Discard and sign out";

const chat = byId("chat", HTMLElement);
const drawer = byId("side", HTMLElement);
const title = byId("room-title", HTMLElement);
const me = byId("me", HTMLElement);
const otherRoom = byId("other-room", HTMLInputElement);
const shareDialog = byId("share-dialog", HTMLDialogElement);
const shareLink = byId("share-link", HTMLInputElement);

/** @type {Visit | undefined} */
let present;

export class Visit {
  #closed = new AbortController();
  #roomClosed = new AbortController();
  #room = "";
  #onRoom;

  /**
   * @param {Member} member
   * @param {{ onRoom: (room: string) => void, onSignOut: () => void, onSignInAgain: () => void }} listener
   */
  constructor(member, { onRoom, onSignOut, onSignInAgain }) {
    const { signal } = this.#closed;
    this.#onRoom = onRoom;
    this.signInAgain = onSignInAgain;
    this.api = new ChatApi(member);
    this.texts = new Texts(member.user, signal);
    this.outbox = new Outbox(this.api, this.texts, signal);
    this.rooms = new Rooms(this.api, this.texts, (room) => this.goTo(room), signal);
    byId("sign-out", HTMLElement).addEventListener("click", async () => (await this.#maySignOut()) && onSignOut(), { signal });
    me.textContent = member.user;
    chat.hidden = false;
    present = this;
  }

  /**
   * Opens a room as a new entry in the tab's history.
   * @param {string} room
   */
  goTo(room) {
    if (room === this.#room) return void drawer.togglePopover(false);
    showInAddress(room, "pushState");
    this.open(room);
  }

  /** @param {string} room */
  open(room) {
    this.#roomClosed.abort();
    this.#roomClosed = new AbortController();
    drawer.togglePopover(false);
    shareDialog.close();
    title.textContent = this.#room = room;
    shareLink.value = roomLink(room);
    this.#onRoom(room);
    this.rooms.setCurrent(room);
    openConversation(room, this, this.#roomClosed.signal);
  }

  /** Leaves nothing of the member in the page. */
  close() {
    this.#roomClosed.abort();
    this.#closed.abort();
    drawer.togglePopover(false);
    shareDialog.close();
    title.textContent = me.textContent = otherRoom.value = shareLink.value = "";
    chat.hidden = true;
    present = undefined;
  }

  /** Unsent text is neither lost nor left behind without asking. */
  async #maySignOut() {
    const texts = this.texts.list();
    if (texts.length === 0) return true;
    const drafts = texts.filter(({ status }) => status === "draft").length;
    const kinds = [texts.length > drafts && counted(texts.length - drafts, "unsent message"), drafts > 0 && counted(drafts, "draft")];
    const rooms = new Intl.ListFormat("en").format(new Set(texts.map(({ room }) => isolated(room))));
    const kept = this.texts.atRisk ? "stays only until this tab is closed or reloaded" : "stays in this browser, for when you sign in here again";
    const details = [
      element("p", {}, `You have ${kinds.filter(Boolean).join(" and ")} in ${rooms}.`),
      element("p", { className: "hint" }, `What you keep ${kept}. Discard it if other people use this device.`),
    ];
    const choice = await ask("Sign out?", details, ["Keep and sign out", DISCARD], this.#closed.signal);
    if (choice === DISCARD) for (const { id } of this.texts.list()) this.texts.remove(id);
    return choice !== "";
  }
}

onSubmit(byId("open-room", HTMLFormElement), () => {
  const room = roomName(otherRoom.value);
  otherRoom.value = "";
  if (room) present?.goTo(room);
  else otherRoom.focus();
});
byId("share", HTMLButtonElement).addEventListener("click", () => {
  shareDialog.showModal();
  shareLink.select();
});
byId("share-close", HTMLButtonElement).addEventListener("click", () => shareDialog.close());
copyOnClick(byId("share-copy", HTMLButtonElement), () => shareLink.value);
