/** The chat page: signing in and out, and where its address leads. */

import { refusedWith } from "./api.js";
import { showInAddress, takeAddress } from "./chat-address.js";
import { ChatApi } from "./chat-api.js";
import { hideJoinForm, showJoinForm, watchJoinForm } from "./chat-join.js";
import { admit, forgetMember, member, noteRoom, onSignOutElsewhere, restoreMember, signOutOtherTabs } from "./chat-member.js";
import { load, save, storageKey } from "./chat-storage.js";
import { Visit } from "./chat-visit.js";
import { CUT_OFF, whyNotSignedIn } from "./chat-words.js";
import { Backoff, RamenError, tokenUser } from "./ramen.js";

/** @import { Member } from "./chat-api.js" */

/** In sessionStorage: a token that the gateway has yet to answer for. */
const OFFERED_KEY = storageKey("offered");
const DEFAULT_ROOM = "lobby";

/** @type {Visit | undefined} */
let visit;
/** Of the sign-in that is under way. */
let attempt = new AbortController();

/** Ends the visit, or the attempt at one. */
function stop() {
  attempt.abort();
  visit?.close();
  visit = undefined;
}

/**
 * @param {Member} admitted
 * @param {string} room
 */
function enter(admitted, room) {
  attempt.abort();
  hideJoinForm();
  showInAddress(room, "replaceState");
  visit ??= new Visit(admitted, { onRoom: noteRoom, onSignOut: signOutEverywhere, onSignInAgain: signInAgain });
  visit.open(room);
}

/**
 * Anyone can type a name or make up a token, so a user's texts are shown only once the gateway has let them in.
 * @param {Member} offered With no name and no token, this finds out which of them the gateway wants.
 * @param {string} room Empty for any of theirs.
 * @param {boolean} [byForm]
 */
async function signIn(offered, room, byForm = false) {
  stop();
  const { signal } = (attempt = new AbortController());
  const { user, token } = offered;
  if (user && user !== member?.user) forgetMember();
  save("sessionStorage", OFFERED_KEY, token || undefined);
  for (let backoff = new Backoff(), tries = 0; !signal.aborted; tries++) {
    const answer = await new ChatApi(offered).rooms().catch(RamenError.wrap);
    if (signal.aborted) return;
    const form = { room, needsToken: token !== "", token, signedIn: member?.user };
    if (answer instanceof RamenError && !answer.permanent) {
      if (tries === 0) showJoinForm({ ...form, problem: whyNotSignedIn(answer) });
      await backoff.wait(answer.retryAfterMs);
      continue;
    }
    save("sessionStorage", OFFERED_KEY, undefined);
    if (answer instanceof RamenError) {
      const wantsName = answer.code === "missing_user";
      const problem = wantsName ? "Enter your name." : whyNotSignedIn(answer);
      const isFirstSight = !byForm && (wantsName || answer.code === "missing_credential");
      const spent = refusedWith(answer, 401) ? { needsToken: true, token: "" } : {};
      return showJoinForm({ ...form, ...spent, problem: isFirstSight ? "" : problem });
    }
    room ||= answer[0]?.room ?? DEFAULT_ROOM;
    admit(offered, room);
    return enter(offered, room);
  }
}

function signInAgain() {
  stop();
  showJoinForm({ room: takeAddress().room, needsToken: true, signedIn: member?.user });
}

function signOut() {
  stop();
  const needsToken = Boolean(member?.token);
  forgetMember();
  save("sessionStorage", OFFERED_KEY, undefined);
  history.replaceState(null, "", location.pathname);
  hideJoinForm();
  showJoinForm({ room: "", needsToken });
}

function signOutEverywhere() {
  signOutOtherTabs();
  signOut();
}

function followAddress() {
  const address = takeAddress();
  const token = address.token || load("sessionStorage", OFFERED_KEY);
  const { room } = address;
  hideJoinForm();
  if (address.isCutOff) {
    stop();
    showJoinForm({ room, needsToken: true, problem: CUT_OFF, signedIn: member?.user });
  } else if (token) void signIn(member && token === member.token ? member : { user: tokenUser(token) ?? "", token }, room);
  else if (member && room) enter(member, room);
  else void signIn(member ?? { user: "", token: "" }, room);
}

/** Goes on from the tab's last page. A Sign out since then also ends a sign-in that was under way. */
function resume() {
  if (!restoreMember()) save("sessionStorage", OFFERED_KEY, undefined);
  followAddress();
}

watchJoinForm({
  onJoin: (offered, room) => signIn(offered, room, true),
  onBack() {
    save("sessionStorage", OFFERED_KEY, undefined);
    if (member) enter(member, member.room);
  },
});
// Back and Forward, and also a link that differs only by its token, which does not load the page again.
addEventListener("popstate", followAddress);
onSignOutElsewhere(signOut);
// A page that the browser keeps for Back must not come back signed in after a later page has signed out.
addEventListener("pagehide", () => {
  stop();
  hideJoinForm();
});
addEventListener("pageshow", ({ persisted }) => persisted && resume());
resume();
