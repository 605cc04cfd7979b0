/** Who is signed in to this tab. Their token is in the tab alone, and Sign out in any of their tabs ends it. */

import { load, rereadSoon, save, storageKey } from "./chat-storage.js";

/** @import { Member } from "./chat-api.js" */
/** @typedef {Member & { room: string, isFlagged: boolean }} Kept `room` was open last. `isFlagged` if the storage took the flag. */

const MEMBER_KEY = storageKey("member");

/**
 * In localStorage until Sign out. An event would miss a tab that is asleep or showing another page.
 * @param {string} user
 */
const flagKey = (user) => storageKey("signed in", user);

/** @type {Kept | undefined} */
export let member;

/** @param {Kept | undefined} next */
function keep(next) {
  member = next;
  save("sessionStorage", MEMBER_KEY, next);
}

const hasSignedOut = () => member?.isFlagged && !load("localStorage", flagKey(member.user));

/** Takes up the member of the tab's last page. Answers false if they have signed out since, and are forgotten. */
export function restoreMember() {
  member = load("sessionStorage", MEMBER_KEY);
  if (!hasSignedOut()) return true;
  forgetMember();
  return false;
}

/**
 * The kept member does not set the flag again, which could undo a Sign out that this tab has yet to notice.
 * @param {Member} admitted
 * @param {string} room
 */
export function admit(admitted, room) {
  const { user, token } = admitted;
  keep({ user, token, room, isFlagged: (admitted === member && member.isFlagged) || save("localStorage", flagKey(user), true) });
}

/** @param {string} room */
export function noteRoom(room) {
  if (member) keep({ ...member, room });
}

export const forgetMember = () => keep(undefined);

export function signOutOtherTabs() {
  if (member) save("localStorage", flagKey(member.user), undefined);
}

/** @param {() => void} listener Called when the member signs out in another tab. */
export function onSignOutElsewhere(listener) {
  addEventListener("storage", ({ key, newValue }) => member && key === flagKey(member.user) && newValue === null && listener());
  rereadSoon(() => hasSignedOut() && listener());
}
